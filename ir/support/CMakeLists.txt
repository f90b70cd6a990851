find_package(Threads REQUIRED)
gopt_layer(gopt-support SOURCES arena.c diag.c diag_print.c job.c job_file.c map.c text.c thread.c
           USES gopt-common Threads::Threads)
