# The fuzz targets, as test/bin/fuzz-NAME. Without GOPT_FUZZ they only replay the files given.

add_library(fuzz-support OBJECT input_file.c)
add_library(fuzz-fences OBJECT fences.c)
add_library(fuzz-mutator OBJECT protobuf_mutator.c)
target_link_libraries(fuzz-fences PUBLIC gopt-support)
target_link_libraries(fuzz-mutator PUBLIC gopt-support)
target_link_options(fuzz-fences INTERFACE -fsanitize=fuzzer LINKER:--undefined=arena_alloc
                    LINKER:--wrap=arena_alloc,--wrap=arena_copy,--wrap=mmap,--wrap=munmap)
if(NOT GOPT_FUZZ)
    target_sources(fuzz-support PRIVATE replay.c)
endif()

# gopt_fuzz_target(NAME libraries...)
function(gopt_fuzz_target name)
    add_executable(fuzz-${name} ${name}.c)
    set_target_properties(fuzz-${name} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
    target_compile_options(fuzz-${name} PRIVATE -UNDEBUG)
    target_link_libraries(fuzz-${name} PRIVATE fuzz-support ${ARGN})
    if(GOPT_FUZZ)
        target_link_libraries(fuzz-${name} PRIVATE fuzz-fences)
    endif()
endfunction()

add_library(fuzz-modules STATIC modules.c)
target_compile_options(fuzz-modules PRIVATE -UNDEBUG)
target_link_libraries(fuzz-modules PUBLIC gopt-graph gopt-text)

gopt_fuzz_target(onnx fuzz-modules gopt-onnx)
if(GOPT_FUZZ)
    target_link_libraries(fuzz-onnx PRIVATE fuzz-mutator)
endif()
gopt_fuzz_target(ir fuzz-modules)
gopt_fuzz_target(rules fuzz-modules)
gopt_fuzz_target(npy gopt-cli)
gopt_fuzz_target(engine gopt-gate)
target_link_options(fuzz-engine PRIVATE LINKER:--wrap=loaded_code_open)
