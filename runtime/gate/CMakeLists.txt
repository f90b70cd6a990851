add_library(gopt-gate STATIC align.c contents.c diff.c fields.c fusion.c inspect.c interface.c
            kernels.c memory.c ranges.c verify.c ../cli/report.c)
target_link_libraries(gopt-gate PUBLIC gopt-arrays)
target_compile_definitions(gopt-gate PUBLIC PROGRAM="gopt-engine")

add_executable(gopt-engine main.c)
target_link_libraries(gopt-engine PRIVATE gopt-gate)
