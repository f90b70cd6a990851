# The HTML report's template, with its style and script, as a list of bytes.
foreach(kind html css js)
    file(READ page/page.${kind} ${kind})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.${kind})
endforeach()
string(REPLACE "@STYLE@" "${css}" html "${html}")
string(REPLACE "@SCRIPT@" "${js}" html "${html}")
string(HEX "${html}" bytes)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
file(CONFIGURE OUTPUT page.inc CONTENT "${bytes}")

file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
gopt_layer(gopt-driver SOURCES ${sources}
           USES gopt-onnx gopt-backend gopt-lowering gopt-text gopt-arrays)

# LLVM keeps a pointer to a handler in the library, which therefore is never unloaded.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map)
add_library(libgopt SHARED $<TARGET_OBJECTS:gopt-driver>)
set_target_properties(libgopt PROPERTIES OUTPUT_NAME gopt LINKER_LANGUAGE C LINK_DEPENDS ${exports})
target_link_libraries(libgopt PRIVATE gopt-driver)
target_link_options(libgopt PRIVATE LINKER:--version-script=${exports},--wrap=__assert_fail
                                    LINKER:-z,nodelete)
target_include_directories(libgopt INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
configure_file(gopt.h ${PROJECT_BINARY_DIR}/include/gopt.h COPYONLY)

add_executable(gopt main.c)
target_link_libraries(gopt PRIVATE libgopt)
