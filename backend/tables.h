/* Describes a program to the runtime. */
#ifndef GOPT_BACKEND_TABLES_H
#define GOPT_BACKEND_TABLES_H

#include "backend/program.h"
#include "backend/unit.h"
#include "runtime/format/tables.h"

/* Call it after translation, which collects the fault messages. The program owns the lists. */
EngineTables tables_describe(Program *program);

/* `units` are those of the GPU for all the variants, once assembled. They are borrowed. */
EngineGpu tables_describe_gpu(Program *const *variants, int variant_count, Unit *const *units,
                              int count);

/* `image` is borrowed. */
EngineCode tables_describe_code(const Target *target, const Text *image);

#endif
