/* From the loop level to machine code. The translation is one to one, and takes no decisions.
 *
 * The module holds one function, whose parallel loops have been outlined, buffers planned and math
 * expanded; anything else is a diagnostic. Each function returns false after a diagnostic. */
#ifndef GOPT_BACKEND_BACKEND_H
#define GOPT_BACKEND_BACKEND_H

#include "backend/ranges.h"
#include "ir/builtin.h"
#include "runtime/format/codec.h"
#include "runtime/format/layout.h"

/* An engine has code for the target of each module that is added. They must be lowered from one
 * graph, and a GPU's must be the only one. Adding the last puts the file in place; until then, and
 * on failure, `path` is left as it was. Free the build in either case. */
typedef struct EngineBuild EngineBuild;

EngineBuild *backend_engine_begin(const char *path);
bool backend_engine_add(EngineBuild *engine, const Module *module, bool is_last);
void backend_engine_free(EngineBuild *engine);

/* Adding in two steps lets a target have several variants, each of which serves the calls whose
 * sizes lie in its ranges. One with constants for those sizes goes before the others, and a call
 * that none serves fails with `refusal`. The first has every symbol, and all have the same inputs
 * and outputs. The modules must last until they are linked. */
bool backend_engine_stage(EngineBuild *engine, const Module *module, SizeRanges ranges);
bool backend_engine_link(EngineBuild *engine, const char *refusal, bool is_last);
/* Of all that has been staged or added. */
int64_t backend_engine_weight_bytes(const EngineBuild *engine);

/* Starts a section, to be filled through codec.h before the last module is added. The engine closes
 * the stream. */
FILE *backend_engine_annex(EngineBuild *engine, EngineSectionKind kind);

/* Appends an object file whose symbols start with the identifier `prefix`, and its C header. */
bool backend_make_object(const Module *module, const char *prefix, Text *object, Text *header);

/* Append the optimized LLVM IR, or the assembly, of the whole module. For a GPU it is that of the
 * GPU's kernels alone, and the assembly is PTX. */
bool backend_print_llvm(const Module *module, Text *out);
bool backend_print_assembly(const Module *module, Text *out);

/* "19.1.7", say. */
const char *backend_llvm_version(void);

#endif
