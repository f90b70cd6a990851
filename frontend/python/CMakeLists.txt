# Leaves a package that can be imported in BUILD/python.
find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
    return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/gopt)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/gopt
     gopt/*.py gopt/*.pyi gopt/py.typed)
foreach(name ${files})
    cmake_path(GET name PARENT_PATH folder)
    file(MAKE_DIRECTORY ${package}/${folder})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/gopt/${name} ${package}/${name} SYMBOLIC)
endforeach()

# The target gopt-python-NAME is the module gopt._NAME, for Python 3.11 and all later ones.
function(gopt_extension name library)
    set(target gopt-python-${name})
    add_library(${target} MODULE ${ARGN})
    set_target_properties(${target} PROPERTIES PREFIX _ OUTPUT_NAME ${name} SUFFIX .abi3.so
                          LIBRARY_OUTPUT_DIRECTORY ${package})
    target_compile_definitions(${target} PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
    target_link_libraries(${target} PRIVATE Python::Module ${library})
    target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
endfunction()

gopt_extension(runtime gopt-runtime-static ndarray.c runner.c runtime.c)
gopt_extension(libgopt libgopt libgopt.c)

# The cache's keys have a digest of the compiler's sources, since not every build has its own version.
set(patterns)
foreach(folder backend common dialects frontend/driver frontend/onnx ir lowering runtime utils/gopt-gen)
    foreach(kind c cpp h inc ops proto re rules y)
        list(APPEND patterns ${PROJECT_SOURCE_DIR}/${folder}/*.${kind})
    endforeach()
endforeach()
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${patterns})
set(stem ${CMAKE_CURRENT_BINARY_DIR}/sources)
file(CONFIGURE OUTPUT ${stem}.txt CONTENT "${sources}")
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
add_custom_command(OUTPUT ${stem}.c
                   COMMAND ${CMAKE_COMMAND} -DSTEM=${stem} -P ${CMAKE_CURRENT_SOURCE_DIR}/Digest.cmake
                   DEPENDS ${sources} ${stem}.txt Digest.cmake
                   WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)
target_sources(gopt-python-runtime PRIVATE ${stem}.c)

# For utils/bench/overhead.py.
gopt_extension(timed gopt-runtime-static ndarray.c runner.c runtime.c ${stem}.c
               ${PROJECT_SOURCE_DIR}/utils/bench/timed_api.c)
set_target_properties(gopt-python-timed PROPERTIES EXCLUDE_FROM_ALL ON
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_link_options(gopt-python-timed PRIVATE
                    LINKER:--wrap=gopt_session_plan,--wrap=gopt_session_run)
