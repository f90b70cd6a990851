/* Whether this machine can run an engine's code. CPU features go by LLVM's names. */
#ifndef GOPT_RUNTIME_FORMAT_HOST_H
#define GOPT_RUNTIME_FORMAT_HOST_H

#include "common/error.h"
#include "runtime/format/tables.h"

/* Returns how many features `code` needs if this machine can run it. Otherwise returns -1, and
 * appends what is missing to `why_not`. */
int engine_host_match(const EngineCode *code, ErrorText *why_not);

#endif
