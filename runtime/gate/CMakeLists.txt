add_executable(gopt-engine align.c contents.c diff.c fusion.c inspect.c interface.c kernels.c main.c
               ranges.c verify.c ../run/report.c)
target_link_libraries(gopt-engine PRIVATE gopt-arrays)
target_compile_definitions(gopt-engine PRIVATE PROGRAM="gopt-engine")
