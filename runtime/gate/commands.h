/* The commands of gopt-engine. Each returns whether it has succeeded. */
#ifndef GOPT_RUNTIME_GATE_COMMANDS_H
#define GOPT_RUNTIME_GATE_COMMANDS_H

#include "runtime/gate/findings.h"

enum { MOST_PLUGINS = 64 };

typedef struct GateOptions {
    const char *engines[2]; /* for diff, the old and the new */
    const char *trust;
    const char *plugins[MOST_PLUGINS + 1]; /* ends with NULL */
    bool json, no_run;
    Gates gates;
} GateOptions;

bool command_inspect(const GateOptions *options);
bool command_verify(const GateOptions *options);
bool command_diff(const GateOptions *options);

#endif
