find_package(Threads REQUIRED)
gopt_layer(gopt-support SOURCES arena.c diag.c diag_print.c job.c map.c text.c
           USES Threads::Threads)
