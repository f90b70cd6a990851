/* Gathers what a compilation says, for the caller or onto its streams. The memory is not the
 * job's, since it outlives that, and must serve to say that the job ran out. */
#ifndef GOPT_FRONTEND_DRIVER_LIBRARY_RESULT_H
#define GOPT_FRONTEND_DRIVER_LIBRARY_RESULT_H

#include "frontend/driver/gopt.h"

#include <stdbool.h>

/* Either stream may be NULL, and the result then keeps that text. NULL if there is no memory. */
GoptResult *result_create(FILE *output, FILE *log);
FILE *result_output_stream(const GoptResult *result);
FILE *result_log_stream(const GoptResult *result);

/* Copies it. */
void result_add(GoptResult *result, GoptDiagnostic diagnostic);
/* An error that has no place but the program. */
void result_add_failure(GoptResult *result, const char *message);

/* Ends the writing. False if something was lost for lack of memory. */
bool result_close(GoptResult *result);

#endif
