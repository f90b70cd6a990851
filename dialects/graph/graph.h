/* The graph dialect: ONNX's operators on tensors, in one normal form whatever the opset. */
#ifndef GOPT_DIALECTS_GRAPH_GRAPH_H
#define GOPT_DIALECTS_GRAPH_GRAPH_H

#include "dialects/graph/graph_ops.h"
#include "ir/pass.h"

/* Its `infer` normalizes an operator's attributes and reads the types off its definition. It adds
 * nothing to the function, so a rule may try a replacement and drop it. The types hold in any run
 * that passes the definition's guards, which graph-to-tile adds for the operators that remain. */
extern const Dialect graph_dialect;

/* Registers the graph dialect and all those below it. */
void register_dialects(Context *ctx);

/* Replaces `op` by constants if its operands are such, within docs/limits.md. Nothing may use
 * the sizes that it defines. Returns false after a diagnostic; `*folded` says whether it did. */
bool graph_fold(Arena *arena, Op *op, bool *folded);

/* infer-shapes also folds the small tensors that shapes are computed from. */
extern const Pass pass_infer_shapes, pass_fold_constants;
/* Replaces each If and Loop that is typed throughout by a flow.if or flow.repeat. */
bool outline_control(PassContext *pass, Op *func);
extern const Pass pass_outline_control;
/* Replaces the operators that are not ONNX's own by those that define them. */
extern const Pass pass_standardize;
/* The same for those that it left to the loaded rules, and those that such rules brought in. */
extern const Pass pass_open_loaded;
/* Replaces every operator by its definition. */
extern const Pass pass_graph_to_tile;

#endif
