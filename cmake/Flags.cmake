# Compiler flags and output folders shared by every target.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# A warning that only a newer tool gives must not stop a user's build.
if(GOPT_DEVELOP)
    set(GOPT_WERROR -Werror)
endif()

add_compile_definitions(_GNU_SOURCE GOPT_VERSION="${PROJECT_VERSION}")
# Contraction is off so that constant folding gives the same bits with every C compiler.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes ${GOPT_WERROR}
                    -ffp-contract=off)

if(GOPT_SANITIZE)
    add_compile_options(-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
elseif(NOT CMAKE_BUILD_TYPE)
    # Assertions stay on: a wrong result is worse than a stop.
    add_compile_options(-O2 -g1)
endif()

if(GOPT_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()
