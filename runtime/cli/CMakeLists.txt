gopt_layer(gopt-cli SOURCES flags.c key_file.c npy.c USES gopt-format)
