/* The choice of what to write where, once all the flags have been read. */
#ifndef GOPT_FRONTEND_DRIVER_OUTPUTS_H
#define GOPT_FRONTEND_DRIVER_OUTPUTS_H

#include "frontend/driver/command_line.h"

/* What -emit calls it, or NULL. */
const char *product_stage(Product product);

/* Settles the product, and the paths of the output and of what -verify may write. */
bool outputs_choose(CommandLine *line, Arena *arena, ErrorText *error);

#endif
