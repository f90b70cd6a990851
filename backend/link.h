/* Links objects into the shared object that an engine holds. */
#ifndef GOPT_BACKEND_LINK_H
#define GOPT_BACKEND_LINK_H

#include "backend/unit.h"

/* Takes units that were compiled to objects, and appends the linked image. The linker is the ld.lld
 * that gopt was built with, or the wheel's own beside libgopt, unless the environment variable
 * GOPT_LINKER names another. Returns false after a diagnostic. */
bool link_units(Diag *diag, Unit *const *units, int count, Text *image);

#endif
