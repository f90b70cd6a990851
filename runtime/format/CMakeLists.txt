gopt_layer(gopt-format SOURCES checksum.c codec.c element.c host.c outline.c reader.c writer.c
           USES gopt-common)

# The ABI is the only other part of the runtime that the compiler may see.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/runtime/abi.h
     ${PROJECT_BINARY_DIR}/layers/gopt-format/SOURCE/runtime/abi.h SYMBOLIC)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_sources(gopt-format PRIVATE checksum_avx2.c)
    set_source_files_properties(checksum_avx2.c PROPERTIES COMPILE_OPTIONS -mavx2)
endif()
