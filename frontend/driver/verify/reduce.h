/* Cuts a small module that shows a fault out of the one in which it was found. */
#ifndef GOPT_FRONTEND_DRIVER_VERIFY_REDUCE_H
#define GOPT_FRONTEND_DRIVER_VERIFY_REDUCE_H

#include "frontend/driver/verify/bisect.h"

typedef struct Reproducer {
    Module *module;
    Case sample; /* without outputs if random inputs show the fault */
} Reproducer;

/* `wrong` is the case that the culprit spoils, and `mended` the options that avoid it. The result
 * has no module if no part, nor the whole, shows the fault by itself. It reports nothing. */
Reproducer reduce(const Suspect *suspect, PassOptions mended, const Culprit *culprit,
                  const Case *wrong);

#endif
