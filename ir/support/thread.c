/* Only the pages that a thread touches take memory. */
#include "ir/support/thread.h"

enum { STACK_BYTES = 16 << 20 }; /* the limits on nesting need less than half */

bool thread_start(pthread_t *thread, void *(*work)(void *argument), void *argument)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool has_started = pthread_create(thread, &attributes, work, argument) == 0;
    pthread_attr_destroy(&attributes);
    return has_started;
}
