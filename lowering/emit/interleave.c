/* Arithmetic that follows from the sum is done once, on joined vectors: that on floats, and after a
 * sum of i32 that on integers too. All else is done for each vector, and values are joined or
 * parted where the two meet. */
#include "lowering/emit/interleave.h"

enum { LONG_CHAIN = 8 };

static Value *pick_lanes(Builder *b, Value *x, Value *y, int first, int count)
{
    int64_t lanes[MAX_LANES];
    for (int i = 0; i < count; i++)
        lanes[i] = first + i;
    return loop_shuffle(b, x, y, (Ints){count, lanes});
}

Value *join_vectors(Builder *b, Value *const *vectors, int count)
{
    if (count == 1)
        return vectors[0];
    Value *low = join_vectors(b, vectors, count / 2);
    Value *high = join_vectors(b, vectors + count / 2, count / 2);
    return pick_lanes(b, low, high, 0, 2 * low->type->lanes);
}

Value *part_of_vector(Builder *b, Value *joined, int number, int count)
{
    int lanes = joined->type->lanes / count;
    return count == 1 ? joined : pick_lanes(b, joined, joined, number * lanes, lanes);
}

int epilogue_chains(const Op *anchor)
{
    const Region *region = kernel_result_region(anchor);
    return elem_in(value_elem(&region->args[0]), ELEMS_FLOAT | 1 << ELEM_I32) &&
                   region_work(region) >= LONG_CHAIN
               ? MOST_CHAINS
               : 1;
}

typedef struct Chains {
    const Emitter *e;
    const Pending *vectors;
    int count;
    ElemSet joinable;
    Map each[MOST_CHAINS], joined;
} Chains;

static Value *as_joined(Chains *c, Value *value)
{
    Value *joined = map_get(&c->joined, value), *parts[MOST_CHAINS] = {0};
    if (joined)
        return joined;
    for (int i = 0; i < c->count; i++)
        parts[i] = loop_splat(c->e->b, value_mapped(&c->each[i], value), c->vectors[i].lanes.count);
    return join_vectors(c->e->b, parts, c->count);
}

static void make_parts(Chains *c, Value *value)
{
    Value *joined = value ? map_get(&c->joined, value) : NULL;
    for (int i = 0; joined && i < c->count; i++)
        if (!map_get(&c->each[i], value))
            map_put(&c->each[i], value, part_of_vector(c->e->b, joined, i, c->count));
}

static bool continues_chain(const Chains *c, const Op *op)
{
    bool follows = false;
    for (int i = 0; i < op->operand_count; i++)
        follows |= map_get(&c->joined, op_operand(op, i)) != NULL;
    return follows && !strcmp(op->def->dialect, arith_ops.dialect) &&
           elem_in(value_elem(op_operand(op, 0)), c->joinable) &&
           elem_in(value_elem(op_result(op)), c->joinable);
}

static void emit_op(Chains *c, const Op *op)
{
    Value *byte;
    const Attr *table = byte_table(op, &byte);
    if (table) {
        map_put(&c->joined, op_result(op), loop_translate(c->e->b, as_joined(c, byte), table));
        return;
    }
    if (!continues_chain(c, op)) {
        for (const Op *inner = op; inner; inner = op_walk(inner, op))
            for (int i = 0; i < inner->operand_count; i++)
                make_parts(c, op_operand(inner, i));
        for (int i = 0; i < c->count; i++)
            vectorize_op(c->e, op, &c->each[i], c->vectors[i].lanes);
        return;
    }
    Value *operands[3] = {0};
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = as_joined(c, op_operand(op, i));
    const Type *type = type_vector(op->ctx, value_elem(op_result(op)), operands[0]->type->lanes);
    map_put(&c->joined, op_result(op),
            build_value(c->e->b, op->def->code, type, (Values){op->operand_count, operands},
                        attr_entries(op->attrs)));
}

static void run_together(const Emitter *e, const Op *anchor, const Pending *vectors, int count)
{
    const Region *region = kernel_result_region(anchor);
    ElemSet joinable = ELEMS_FLOAT | ELEMS_NARROW_FLOAT;
    if (value_elem(&region->args[0]) == ELEM_I32)
        joinable |= 1 << ELEM_I32 | ELEMS_BYTE;
    Chains c = {e, vectors, count, joinable, .joined.arena = e->scratch};
    for (int i = 0; i < count; i++) {
        c.each[i].arena = e->scratch;
        map_indices(&c.each[i], region, vectors[i].at);
        map_put(&c.each[i], &region->args[0], vectors[i].sum);
    }
    map_put(&c.joined, &region->args[0], as_joined(&c, &region->args[0]));
    for (const Op *op = region->first; op != region->last; op = op->next)
        emit_op(&c, op);
    make_parts(&c, region_result(region));
    for (int i = 0; i < count; i++)
        vectorize_store(e, op_result(anchor), vectors[i].at,
                        value_mapped(&c.each[i], region_result(region)), vectors[i].lanes);
}

void interleave_epilogues(const Emitter *e, const Op *anchor, const Pending *vectors, int count)
{
    int chains = vectors->lanes.count > 1 ? epilogue_chains(anchor) : 1;
    for (; count > 0; vectors += chains, count -= chains) {
        while (chains > count || chains * vectors->lanes.count > MAX_LANES)
            chains /= 2;
        if (chains > 1)
            run_together(e, anchor, vectors, chains);
        else
            vectorize_epilogue(e, anchor, vectors->at, vectors->sum, vectors->lanes);
    }
}
