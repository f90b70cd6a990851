/* The compiler's threads have stacks of one size, whatever the process would give them. */
#ifndef GOPT_IR_SUPPORT_THREAD_H
#define GOPT_IR_SUPPORT_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* False if the system has no room for another. */
bool thread_start(pthread_t *thread, void *(*work)(void *argument), void *argument);

#endif
