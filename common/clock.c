/* Reads the monotonic clock, which costs no system call. */
#include "common/clock.h"

#include <time.h>

int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}
