/* What the files of this folder share. */
#ifndef GOPT_DIALECTS_GRAPH_SIMPLIFY_SIMPLIFY_H
#define GOPT_DIALECTS_GRAPH_SIMPLIFY_SIMPLIFY_H

#include "dialects/graph/definitions/sizes.h"
#include "dialects/graph/graph.h"
#include "dialects/graph/simplify/file_opset.h"
#include "dialects/graph/simplify/passes.h"
#include "ir/rules/rewrite.h"

/* weights.c */

/* Whether folding `op`, whose operands may not be constants, would be good for a file. */
bool suits_file(const PassOptions *options, const Op *op);
/* Whether a constant is to be written as a ConstantOfShape. */
bool is_large_splat(const PassOptions *options, const Attr *tensor);
/* Gives large constants of equal contents one attribute, so that cse merges them. */
bool merge_equal_weights(PassContext *pass, Op *func);

/* reshapes.c */

/* An operator with constant operands that does what a Reshape by a graph.Dims does. */
typedef struct Respelling {
    int count; /* of steps */
    struct {
        int code, length;
        int64_t list[MAX_RANK];
    } steps[2];
} Respelling;

/* It has no steps if there is none, or `op` is no such Reshape. An Expand is respelled too. */
Respelling find_respelling(const Op *op, int64_t opset);
Value *build_respelling(Builder *b, const Respelling *respelling, Value *x);

/* sink.c */

/* Moves operators to the other side of the Transposes around them, wherever more of those will then
 * cancel than are added. The canonical rules do the cancelling. */
bool sink_transposes(PassContext *pass, Op *func, bool *changed);

/* -disable knows a part of these passes by the pass or the rule that does the same elsewhere. */
static inline bool wants_part(const PassOptions *options, const char *name)
{
    return !name_list_has(options->disabled, name);
}

#endif
