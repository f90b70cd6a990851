# Builds against an installed gopt: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(compile-and-run LANGUAGES C)

find_package(gopt REQUIRED)
add_executable(compile-and-run compile_and_run.c)
target_link_libraries(compile-and-run PRIVATE gopt::gopt gopt::runtime)
