# Finds all that this build needs, and names in one message the packages of whatever is missing.
# Set GOPT_LLVM_CONFIG to choose among several versions of LLVM.

set(missing "")
macro(gopt_require variable package)
    if(NOT ${variable})
        list(APPEND missing ${package})
    endif()
endmacro()

find_path(GOPT_XXHASH xxhash.h)
gopt_require(GOPT_XXHASH libxxhash-dev)

if(NOT GOPT_RUNTIME_ONLY)
    find_package(BISON 3.6)
    gopt_require(BISON_FOUND bison)
    find_program(GOPT_RE2C re2c)
    gopt_require(GOPT_RE2C re2c)
    find_program(GOPT_PROTOC_C protoc-c)
    gopt_require(GOPT_PROTOC_C protobuf-c-compiler)
    if(SKBUILD)
        find_library(GOPT_PROTOBUF_C libprotobuf-c.a)
    else()
        find_library(GOPT_PROTOBUF_C protobuf-c)
    endif()
    gopt_require(GOPT_PROTOBUF_C libprotobuf-c-dev)
    include(${CMAKE_CURRENT_LIST_DIR}/LLVM.cmake)
endif()

# A wheel holds all that it needs but the C library and zlib. See cmake/Wheel.cmake.
if(SKBUILD)
    include(CheckLanguage)
    check_language(CXX)
    gopt_require(CMAKE_CXX_COMPILER g++)
    find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
    gopt_require(Python_FOUND python3-dev)
    foreach(part ELF Common)
        find_library(GOPT_LLD_${part} liblld${part}.a PATHS ${llvm_libraries} NO_DEFAULT_PATH)
    endforeach()
    gopt_require(GOPT_LLD_ELF liblld-${llvm_major}-dev)
endif()

if(missing)
    list(REMOVE_DUPLICATES missing)
    list(JOIN missing " " missing)
    message(FATAL_ERROR "gopt cannot be built without some more packages. On Debian or Ubuntu:\n"
                        "  sudo apt install ${missing}")
endif()
