/* What a profile says of each kernel. */
#ifndef GOPT_LOWERING_LABEL_H
#define GOPT_LOWERING_LABEL_H

#include "ir/ir.h"

/* Describes `kernel`, which has a schedule, on the parallel loops from `first` on. */
void label_launches(const Op *kernel, Op *first);

#endif
