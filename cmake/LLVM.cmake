# Finds LLVM through llvm-config, and the linker of the same version. Gives the target llvm-c,
# GOPT_LLVM_VERSION and GOPT_LINKER. It is a part of Dependencies.cmake.

function(ask_llvm_config variable)
    execute_process(COMMAND ${GOPT_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(answer)
    set(${variable} ${answer} PARENT_SCOPE)
endfunction()

set(llvm_major 19)
find_program(GOPT_LLVM_CONFIG
             NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config-22 llvm-config)
if(GOPT_LLVM_CONFIG)
    ask_llvm_config(GOPT_LLVM_VERSION --version)
    if(GOPT_LLVM_VERSION VERSION_LESS llvm_major)
        message(STATUS "${GOPT_LLVM_CONFIG} is LLVM ${GOPT_LLVM_VERSION}, which is too old")
        unset(GOPT_LLVM_CONFIG CACHE)
    else()
        string(REGEX MATCH "^[0-9]+" llvm_major ${GOPT_LLVM_VERSION})
        ask_llvm_config(llvm_programs --bindir)
        ask_llvm_config(llvm_headers --includedir)
        ask_llvm_config(llvm_libraries --libdir)
    endif()
endif()

if(SKBUILD)
    set(GOPT_LINKER gopt-link)
else()
    if(GOPT_LLVM_CONFIG)
        find_program(GOPT_LINKER NAMES ld.lld-${llvm_major} ld.lld HINTS ${llvm_programs})
    endif()
    gopt_require(GOPT_LINKER lld-${llvm_major})
endif()

if(GOPT_STATIC_LLVM)
    # llvm-config would add Z3 and libxml2, which these parts of LLVM never call.
    find_library(GOPT_ZLIB z)
    gopt_require(GOPT_ZLIB zlib1g-dev)
    find_library(GOPT_ZSTD libzstd.a)
    gopt_require(GOPT_ZSTD libzstd-dev)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libstdc++.a
                    OUTPUT_VARIABLE cxx_library OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(NOT EXISTS "${cxx_library}")
        list(APPEND missing g++)
    endif()
endif()

# Debian ships llvm-config apart from the headers.
if(NOT EXISTS "${llvm_headers}/llvm-c/Core.h")
    list(APPEND missing llvm-${llvm_major}-dev)
    return()
endif()

set(llvm_targets X86 AArch64 NVPTX)
if(SKBUILD)
    # What lld adds, of the parts that this version has.
    ask_llvm_config(llvm_linker_parts --components)
    list(FILTER llvm_linker_parts INCLUDE REGEX "^(lto|dtlto|option)$")
endif()
if(GOPT_STATIC_LLVM)
    ask_llvm_config(llvm_library --link-static --libfiles ${llvm_targets} passes
                    ${llvm_linker_parts})
    list(FILTER llvm_library INCLUDE REGEX /libLLVM)
    list(APPEND llvm_library ${GOPT_ZLIB} ${GOPT_ZSTD} -l:libstdc++.a m)
else()
    ask_llvm_config(llvm_library --link-shared --libfiles)
endif()

add_library(llvm-c INTERFACE IMPORTED GLOBAL)
target_include_directories(llvm-c INTERFACE ${llvm_headers})
target_link_libraries(llvm-c INTERFACE ${llvm_library})
