/* The clock by which everything is timed. */
#ifndef GOPT_COMMON_CLOCK_H
#define GOPT_COMMON_CLOCK_H

#include <stdint.h>

/* Nanoseconds of CLOCK_MONOTONIC. */
int64_t now_ns(void);

#endif
