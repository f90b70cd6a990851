# The fuzz targets, as test/bin/fuzz-NAME. Without GOPT_FUZZ they only replay the files given.

if(GOPT_FUZZ)
    add_library(fuzz-support OBJECT input_file.c)
    target_link_options(fuzz-support INTERFACE -fsanitize=fuzzer)
else()
    add_library(fuzz-support OBJECT input_file.c replay.c)
endif()

# gopt_fuzz_target(NAME libraries...)
function(gopt_fuzz_target name)
    add_executable(fuzz-${name} ${name}.c)
    set_target_properties(fuzz-${name} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
    target_compile_options(fuzz-${name} PRIVATE -UNDEBUG)
    target_link_libraries(fuzz-${name} PRIVATE fuzz-support ${ARGN})
    if(GOPT_FUZZ)
        target_sources(fuzz-${name} PRIVATE fences.c)
        target_link_libraries(fuzz-${name} PRIVATE gopt-support)
        target_link_options(fuzz-${name} PRIVATE
                            LINKER:--wrap=arena_alloc,--wrap=arena_copy,--wrap=mmap,--wrap=munmap
                            LINKER:--undefined=arena_alloc)
    endif()
endfunction()

add_library(fuzz-modules STATIC modules.c)
target_compile_options(fuzz-modules PRIVATE -UNDEBUG)
target_link_libraries(fuzz-modules PUBLIC gopt-graph gopt-text)

gopt_fuzz_target(onnx fuzz-modules gopt-onnx)
gopt_fuzz_target(ir fuzz-modules)
gopt_fuzz_target(rules fuzz-modules)
gopt_fuzz_target(npy gopt-cli)
gopt_fuzz_target(engine gopt-gate)
target_link_options(fuzz-engine PRIVATE LINKER:--wrap=loaded_code_open)
