/* An engine as inspect and diff see it: checked and decoded, with none of its code loaded. */
#ifndef GOPT_RUNTIME_GATE_CONTENTS_H
#define GOPT_RUNTIME_GATE_CONTENTS_H

#include "runtime/format/outline.h"
#include "runtime/format/reader.h"
#include "runtime/gate/memory.h"
#include "runtime/profiles.h"

typedef struct Contents {
    const char *path;
    EngineFile file;
    const char **provenance; /* keys and values in turn */
    int32_t provenance_count;
    int *kept_outputs; /* for each input, the output that a session keeps for it, or -1 */
    Profiles profiles;
    Outline *outlines;
    int outline_count;
} Contents;

/* Reports a failure. Close the contents in either case. */
bool contents_open(Contents *contents, const char *path);
void contents_close(Contents *contents);

/* These write "float32[batch, 3]" and "sm_80, x86-64-v2". */
void contents_print_input(FILE *out, const EngineTables *tables, int number);
void contents_print_output(FILE *out, const EngineTables *tables, int number);
void contents_print_targets(FILE *out, const EngineFile *file);

/* Whether its memory depends on sizes. */
bool outline_is_dynamic(const Outline *outline);

#endif
