/* Builds graph operators whose types are inferred later. */
#ifndef GOPT_DIALECTS_GRAPH_SEQUENCES_UNTYPED_H
#define GOPT_DIALECTS_GRAPH_SEQUENCES_UNTYPED_H

#include "dialects/graph/control.h"
#include "dialects/graph/graph.h"

static inline Values values_of(ValueList list)
{
    return (Values){list.count, list.at};
}

static inline Op *untyped_op(Builder *b, int code, Values operands, NamedAttrs attrs, int results)
{
    return build_untyped(b, registry_op(b->ctx, code), operands, attrs, results);
}

static inline Value *untyped(Builder *b, int code, Values operands, NamedAttrs attrs)
{
    return op_result(untyped_op(b, code, operands, attrs, 1));
}

static inline Value *scalar_constant(Builder *b, Elem elem, int64_t value)
{
    return build_constant(
        b, attr_splat(b->ctx, type_tensor(b->ctx, elem, (Shape){0}), (Scalar){.i = value}));
}

/* `x` with a new first axis. */
static inline Value *as_row(Builder *b, Value *x)
{
    return untyped(b, GRAPH_UNSQUEEZE, VALUES(x),
                   ATTRS({"axes", attr_ints(b->ctx, (Ints){1, (int64_t[]){0}})}));
}

/* Adds a Loop, and moves the builder into its region, which region_end leaves. */
static inline Op *untyped_loop(Builder *b, Values operands, NamedAttrs attrs, int results)
{
    Op *loop = untyped_op(b, GRAPH_LOOP, operands, attrs, results);
    region_add_args(b, &loop->regions[0], ROUND_CARRIED + loop_carried_count(loop));
    region_begin(b, &loop->regions[0], (Shape){0});
    return loop;
}

#endif
