# The little that the compiler and the runtime share. It needs only the C library.
gopt_layer(gopt-common SOURCES clock.c error.c nearest.c order.c sha256.c small_float.c
  staged_file.c targets.c utf8.c)
