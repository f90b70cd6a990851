# Generates bin/gopt-lit, which runs the tests under test/ on this build, and builds the C tests.

find_path(GOPT_LLVM_TOOLS FileCheck REQUIRED
          HINTS /usr/lib/llvm-19/bin /usr/lib/llvm-20/bin /usr/lib/llvm-21/bin /usr/lib/llvm-22/bin
          PATH_SUFFIXES bin PATHS ENV PATH)

configure_file(gopt-lit.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/gopt-lit @ONLY
               FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                WORLD_READ WORLD_EXECUTE)

# Each NAME_test.c becomes the program NAME_test, which the file's own RUN line calls.
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.c)
foreach(source ${unit_tests})
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    set_target_properties(${name} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
    target_include_directories(${name} PRIVATE Inputs)
    # Tests check with `assert`, whatever the build type.
    target_compile_options(${name} PRIVATE -UNDEBUG)
    if(source MATCHES "^runtime/")
        set(layers gopt-runtime-static gopt-cli gopt-format)
    elseif(source MATCHES "^frontend/")
        set(layers gopt-driver llvm-c)
    else()
        set(layers gopt-graph gopt-tile gopt-loop gopt-text gopt-ir)
    endif()
    target_link_libraries(${name} PRIVATE ${layers} m)
endforeach()
target_link_options(abandon_test PRIVATE LINKER:--wrap=malloc,--wrap=realloc,--wrap=__assert_fail)
target_link_options(allocation_test PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=reallocarray)

# Lets the runtime be tested without the compiler.
add_executable(write-engine runtime/Inputs/write_engine.c)
set_target_properties(write-engine PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
target_link_libraries(write-engine PRIVATE gopt-format)
