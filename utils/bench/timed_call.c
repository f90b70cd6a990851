/* One call through the C API, for overhead.py. It times itself, so that ctypes adds nothing. */
#include <gopt-runtime.h>

#include <time.h>

/* All inputs are int64 [1, length]. Gives nanoseconds, or -1 for a failure. */
long timed_call(GoptSession *session, int count, const void *const *inputs, long length);
long timed_call(GoptSession *session, int count, const void *const *inputs, long length)
{
    struct timespec start, end;
    const void *output;
    int failed = 0;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < count; i++)
        failed |=
            gopt_session_set_input(session, i, GOPT_INT64, 2, (int64_t[]){1, length}, inputs[i]);
    failed |= gopt_session_run(session);
    failed |= gopt_session_get_output(session, 0, NULL, NULL, NULL, &output);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return failed ? -1 : (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec;
}
