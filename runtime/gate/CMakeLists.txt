add_library(gopt-gate STATIC align.c contents.c diff.c fusion.c inspect.c interface.c kernels.c
            ranges.c verify.c ../run/report.c)
target_link_libraries(gopt-gate PUBLIC gopt-arrays)
target_compile_definitions(gopt-gate PUBLIC PROGRAM="gopt-engine")

add_executable(gopt-engine main.c)
target_link_libraries(gopt-engine PRIVATE gopt-gate)
