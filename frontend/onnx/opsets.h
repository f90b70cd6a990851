/* Brings a graph into what one opset of ai.onnx can say. docs/export.md describes the result. */
#ifndef GOPT_FRONTEND_ONNX_OPSETS_H
#define GOPT_FRONTEND_ONNX_OPSETS_H

#include "common/nearest.h"
#include "ir/pass.h"

enum {
    OLDEST_TARGET_OPSET = 7, /* that a model can be converted to; it has NumPy's broadcasting */
    NEWEST_OPSET = 29,       /* whose changes upgrade.c, the schemas and the op table account for */
};

/* Notes on the module, for the passes and the writer, which opset to write and which operators to
 * avoid. A version of 0 keeps the model's own. */
void choose_opset(Module *module, int64_t version, int avoided_count, const char *const *avoided);

/* Whether files have an operator with the typed name. All their names are offered to `nearest`. */
bool is_operator_name(NearestName *nearest);

/* Expands, by the rules of the set `expand`, each operator that cannot be written as one node. What
 * it cannot expand stays, since it may yet be folded or turn out to be dead. */
extern const Pass pass_fit_opset;
/* For PassOptions. It admits what can be written as it is, or else shrinks the file. */
bool opset_admits(void *pass, const struct Proposal *proposal);

/* Gives each operation just the operands and attributes of its node, and the module its new opset
 * and IR version. The module no longer verifies. Returns false after a diagnostic. */
bool spell_for_opset(Module *module);
const char *onnx_op_type(const Op *op);

#endif
