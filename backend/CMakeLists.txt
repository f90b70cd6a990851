find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c cpu/*.c emit/*.c gpu/*.c)
gopt_layer(gopt-backend SOURCES ${sources} USES gopt-lowering)
target_link_libraries(gopt-backend PRIVATE gopt-format llvm-c Threads::Threads)
set_source_files_properties(link.c PROPERTIES COMPILE_DEFINITIONS GOPT_LINKER="${GOPT_LINKER}")
target_compile_definitions(gopt-backend PRIVATE GOPT_LLVM_VERSION="${GOPT_LLVM_VERSION}")

# The text that the header of an object file starts with, as a list of bytes.
set(abi ${PROJECT_SOURCE_DIR}/runtime/abi.h)
set(standalone ${PROJECT_SOURCE_DIR}/runtime/standalone.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${abi} ${standalone})
file(READ ${abi} abi)
file(READ ${standalone} standalone)
string(REPLACE "#include \"runtime/abi.h\"\n\n" "" text "${abi}\n${standalone}")
string(HEX "${text}" text)
string(REGEX REPLACE "(..)" "0x\\1," text "${text}")
file(CONFIGURE OUTPUT text/standalone_text.inc CONTENT "${text}\n")
target_include_directories(gopt-backend PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/text)
