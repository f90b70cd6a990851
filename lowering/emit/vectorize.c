/* A value stays a scalar for as long as it is the same in every lane, and is splatted where it
 * meets a vector. A branch whose condition differs between lanes runs both sides under masks. */
#include "lowering/emit/vectorize.h"

#include "dialects/tile/update.h"

/* A symbol that a lookup has bound to a vector. */
typedef struct Varying {
    Dim symbol;
    Value *value;
    const struct Varying *outer;
} Varying;

typedef struct Scope {
    const Emitter *e;
    Builder *b;
    Map *mapping;
    Lanes lanes;
    const Varying *varying;
    bool may_be_idle; /* no lane need be active, so even a scalar access has to heed the mask */
    uint64_t chosen;  /* if the compiler knows the mask, a bit for each active lane; else 0 */
} Scope;

static Value *emit_body(const Scope *s, const Region *region);

static bool uses_looked_up(const Scope *s, Dim d)
{
    for (const Varying *v = s->varying; v; v = v->outer)
        if (dim_uses(d, v->symbol))
            return true;
    return false;
}

static bool varies(const Scope *s, Dim d)
{
    return s->lanes.symbol && (dim_uses(d, s->lanes.symbol) || uses_looked_up(s, d));
}

static Value *widen(const Scope *s, Value *x)
{
    return loop_splat(s->b, x, s->lanes.count);
}

static Value *vector_of_symbol(const Scope *s, Dim symbol)
{
    for (const Varying *v = s->varying; v; v = v->outer)
        if (v->symbol == symbol)
            return v->value;
    const Type *type = type_vector(s->b->ctx, ELEM_I64, s->lanes.count);
    return build_value(s->b, LOOP_IOTA, type, NO_VALUES, NO_ATTRS);
}

/* arith.div truncates, while dimensions round down. */
static Value *floor_divide(Builder *b, Dim d, Value *x, Value *divisor)
{
    bool remainder = d->kind == DIM_MOD;
    if (dim_provably_nonnegative(d->terms[0].part))
        return arith_binary(b, remainder ? ARITH_REM : ARITH_DIV, x, divisor);
    Value *raised = arith_binary(b, ARITH_ADD, arith_binary(b, ARITH_REM, x, divisor), divisor);
    Value *left = arith_binary(b, ARITH_REM, raised, divisor);
    return remainder ? left
                     : arith_binary(b, ARITH_DIV, arith_binary(b, ARITH_SUB, x, left), divisor);
}

static Value *vector_of_dim(const Scope *s, Dim d)
{
    Builder *b = s->b;
    if (!varies(s, d))
        return widen(s, arith_index(b, d));
    if (d->kind == DIM_INDEX)
        return vector_of_symbol(s, d);
    Value *total = NULL;
    for (int i = 0; i < d->count; i++) {
        Value *part = vector_of_dim(s, d->terms[i].part);
        if (d->terms[i].factor != 1)
            part = arith_binary(b, ARITH_MUL, part, arith_int(b, part->type, d->terms[i].factor));
        if (!total)
            total = part;
        else if (d->kind == DIM_FLOORDIV || d->kind == DIM_MOD)
            total = floor_divide(b, d, total, part);
        else if (d->kind == DIM_MIN || d->kind == DIM_MAX)
            total = arith_binary(b, d->kind == DIM_MIN ? ARITH_MIN : ARITH_MAX, total, part);
        else
            total = arith_binary(b, d->kind == DIM_SUM ? ARITH_ADD : ARITH_MUL, total, part);
    }
    if (total && d->kind == DIM_SUM && d->number)
        total = arith_binary(b, ARITH_ADD, total, arith_int(b, total->type, d->number));
    return total;
}

/* How the lanes of an access lie: from `at` on, or at `at + offsets` if those are not NULL. */
typedef struct Address {
    Dim at;
    Value *offsets;
} Address;

static Address vector_address(const Scope *s, Dim offset)
{
    Dim zero = dim_const(s->b->ctx, 0);
    Dim stride = uses_looked_up(s, offset) ? NULL : dim_stride(offset, s->lanes.symbol);
    if (!stride)
        return (Address){zero, vector_of_dim(s, offset)};
    Dim first = dim_replace(offset, s->lanes.symbol, zero);
    if (dim_is(stride, 1))
        return (Address){first, NULL};
    return (Address){first, vector_of_dim(s, dim_mul(stride, s->lanes.symbol))};
}

static Index index_of(const Scope *s, const Op *access)
{
    return shape_substitute(op_index(access, "at"), s->mapping);
}

/* A bit for each active lane, or 0 if only the run can tell which those are. */
static uint64_t known_lanes(const Scope *s)
{
    return s->lanes.mask ? s->chosen : UINT64_MAX >> (MAX_LANES - s->lanes.count);
}

static Dim in_lane(const Scope *s, Dim d, int lane)
{
    return dim_replace(d, s->lanes.symbol, dim_const(s->b->ctx, lane));
}

/* A gather whose lanes lie close together in a fixed pattern, as those of a strided slice or a
 * channel shuffle do, is a load of all that they span and a shuffle. Gives NULL for any other. */
static Value *load_pattern(const Scope *s, Value *buffer, Dim offset)
{
    enum { MOST_SPANNED_VECTORS = 4 };
    uint64_t active = known_lanes(s);
    if (!active || s->e->memory != MEMORY_HOST || uses_looked_up(s, offset))
        return NULL;
    Dim first = in_lane(s, offset, __builtin_ctzll(active));
    int64_t picks[MAX_LANES] = {0}, low = 0, high = 0;
    for (int lane = 0; lane < s->lanes.count; lane++) {
        Dim distance = dim_sub(active >> lane & 1 ? in_lane(s, offset, lane) : first, first);
        if (!dim_is_const(distance) || distance->number <= -MAX_LANES ||
            distance->number >= MAX_LANES)
            return NULL;
        picks[lane] = distance->number;
        low = picks[lane] < low ? picks[lane] : low;
        high = picks[lane] > high ? picks[lane] : high;
    }
    int span = (int)(high - low + 1);
    if (span == 1 || span > MAX_LANES || span > MOST_SPANNED_VECTORS * s->lanes.count)
        return NULL;
    for (int lane = 0; lane < s->lanes.count; lane++)
        picks[lane] -= low;
    Value *spanned = loop_load(s->b, buffer, dim_addc(first, low), span, NULL);
    return loop_shuffle(s->b, spanned, spanned, (Ints){s->lanes.count, picks});
}

static Value *emit_load(const Scope *s, const Value *tensor, Index at)
{
    Value *buffer = map_get(s->e->buffers, tensor);
    Dim offset = type_offset(s->b->ctx, tensor->type, at);
    if (!varies(s, offset) && !s->may_be_idle)
        return loop_load(s->b, buffer, offset, 1, NULL);
    Address address = vector_address(s, offset);
    if (!address.offsets)
        return loop_load(s->b, buffer, address.at, s->lanes.count, s->lanes.mask);
    Value *shuffled = load_pattern(s, buffer, offset);
    if (shuffled)
        return shuffled;
    return build_value(
        s->b, LOOP_GATHER, type_vector(s->b->ctx, value_elem(tensor), s->lanes.count),
        VALUES(buffer, address.offsets, s->lanes.mask), ATTRS({"at", attr_dim(address.at)}));
}

static Value *emit_store(const Scope *s, const Value *tensor, Index at, Value *x)
{
    const Emitter *e = s->e;
    Lanes lanes = s->lanes;
    Value *buffer = map_get(e->buffers, tensor);
    Address address = {type_offset(e->b->ctx, tensor->type, at), NULL};
    if (lanes.symbol)
        address = vector_address(s, address.at);
    x = widen(s, x);
    if (address.offsets)
        build_op(e->b, LOOP_SCATTER, NULL, VALUES(x, buffer, address.offsets, lanes.mask),
                 ATTRS({"at", attr_dim(address.at)}));
    else
        loop_store(e->b, x, buffer, address.at, lanes.mask);
    return x;
}

void vectorize_store(const Emitter *e, const Value *tensor, Index at, Value *x, Lanes lanes)
{
    emit_store(&(Scope){e, e->b, .lanes = lanes}, tensor, at, x);
}

static Value *restrict_mask(Builder *b, Value *mask, Value *condition)
{
    return mask ? arith_binary(b, ARITH_AND, mask, condition) : condition;
}

static Value *emit_masked(const Scope *s, const Region *region, Value *condition, uint64_t chosen)
{
    Scope inner = *s;
    inner.chosen = chosen;
    inner.lanes.mask = restrict_mask(s->b, s->lanes.mask, condition);
    inner.may_be_idle = true;
    return widen(s, emit_body(&inner, region));
}

/* Sorts the active lanes by whether the conditions hold in them, if the compiler can tell. */
static bool sort_lanes(const Scope *s, Shape conditions, uint64_t sides[2])
{
    uint64_t active = known_lanes(s);
    for (int lane = 0; lane < s->lanes.count; lane++) {
        if (!(active >> lane & 1))
            continue;
        Shape own = conditions;
        for (int i = 0; i < own.rank; i++)
            own.at[i] = in_lane(s, own.at[i], lane);
        bool possible = conditions_simplify(&own);
        if (possible && own.rank)
            return false;
        sides[!possible] |= UINT64_C(1) << lane;
    }
    return true;
}

static Value *emit_by_lane(const Scope *s, const Op *choice, Shape conditions)
{
    Value *holds = NULL;
    for (int i = 0; i < conditions.rank; i++) {
        Value *x = vector_of_dim(s, conditions.at[i]);
        Value *zero = arith_int(s->b, x->type, 0);
        holds = restrict_mask(s->b, holds, arith_binary(s->b, ARITH_LE, zero, x));
    }
    uint64_t sides[2] = {0};
    if (!sort_lanes(s, conditions, sides))
        sides[0] = sides[1] = 0;
    Value *first = emit_masked(s, &choice->regions[0], holds, sides[0]);
    Value *second =
        emit_masked(s, &choice->regions[1], arith_unary(s->b, ARITH_NOT, holds), sides[1]);
    return arith_select(s->b, holds, first, second);
}

static Value *emit_choice(const Scope *s, const Op *choice)
{
    Shape conditions = shape_substitute(op_index(choice, "conditions"), s->mapping);
    bool possible = conditions_simplify(&conditions), by_lane = false;
    if (!possible || !conditions.rank)
        return emit_body(s, &choice->regions[!possible]);
    for (int i = 0; i < conditions.rank; i++) {
        /* c >= 0 just when c / n >= 0, and the quotient loses the lane if the edge is aligned. */
        Dim coarse = dim_divc(conditions.at[i], s->lanes.count);
        if (varies(s, conditions.at[i]) && !varies(s, coarse))
            conditions.at[i] = coarse;
        by_lane |= varies(s, conditions.at[i]);
    }
    if (by_lane)
        return emit_by_lane(s, choice, conditions);
    Op *branch = if_begin(s->b, conditions, 1);
    if_else(s->b, branch, VALUES(widen(s, emit_body(s, &choice->regions[0]))));
    return if_end(s->b, branch, VALUES(widen(s, emit_body(s, &choice->regions[1]))));
}

static Value *emit_lookup(const Scope *s, const Op *lookup)
{
    const Region *body = &lookup->regions[0];
    Value *x = value_mapped(s->mapping, op_operand(lookup, 0));
    Dim extent = body->indices.at[0]->extent;
    if (x->type->lanes == 1) {
        Loop let = let_begin(s->b, x, extent, 1);
        map_indices(s->mapping, body, SHAPE(let.index));
        return for_end(s->b, let, VALUES(emit_body(s, body)));
    }
    Value *byte;
    const Attr *table = s->e->memory == MEMORY_HOST ? byte_table(lookup, &byte) : NULL;
    if (table)
        return loop_translate(s->b, value_mapped(s->mapping, byte), table);
    Varying varying = {dim_fresh_index(extent), x, s->varying};
    Scope inner = *s;
    inner.varying = &varying;
    map_indices(s->mapping, body, SHAPE(varying.symbol));
    return emit_body(&inner, body);
}

int reduce_vector_axis(const Op *reduce)
{
    Index symbols = reduce->regions[0].indices;
    FOR_NESTED_OPS(load, reduce)
        for (int d = symbols.rank - 1; op_is(load, TILE_LOAD) && d >= 0; d--)
            if (symbols.at[d]->high > 2 && stride_estimate(load_offset(load), symbols.at[d]) == 1)
                return d;
    return -1;
}

Value *multiply_add(Builder *b, Value *x, Value *y, Value *sum)
{
    if (elem_is_float(value_elem(sum)))
        return arith_fma(b, x, y, sum);
    return arith_binary(b, ARITH_ADD, arith_binary(b, ARITH_MUL, x, y), sum);
}

/* Halves the vector until one lane is left. */
Value *combine_lanes(Builder *b, ReduceKind kind, Value *x)
{
    int64_t numbers[MAX_LANES];
    for (int lane = 0; lane < MAX_LANES; lane++)
        numbers[lane] = lane;
    for (int half = x->type->lanes / 2; half > 0; half /= 2) {
        Value *low = loop_shuffle(b, x, x, (Ints){half, numbers});
        Value *high = loop_shuffle(b, x, x, (Ints){half, numbers + half});
        x = reduce_step(b, kind, low, high);
    }
    return x;
}

/* The innermost loop of a reduction that has the lanes to itself. */
static Value *reduce_strips(const Scope *s, const Op *reduce, Index at, int axis, Value *so_far)
{
    const Region *body = &reduce->regions[0];
    Strip strip = strip_over(s->b, body->indices.at[axis]->extent, so_far->type->lanes);
    for (strip.carried = so_far; strip_next(&strip);) {
        Scope inner = *s;
        inner.lanes = strip.lanes;
        at.at[axis] = lanes_index(strip.lanes, strip.start);
        map_indices(s->mapping, body, at);
        Value *element = widen(&inner, emit_body(&inner, body));
        Value *next = reduce_step(s->b, reduce_kind(reduce), strip.carried, element);
        strip.carried =
            strip.lanes.mask ? arith_select(s->b, strip.lanes.mask, next, strip.carried) : next;
    }
    return strip.carried;
}

static Value *emit_reduce(const Scope *s, const Op *reduce)
{
    const Region *body = &reduce->regions[0];
    ReduceKind kind = reduce_kind(reduce);
    Elem elem = value_elem(op_result(reduce));
    int axis = s->lanes.count == 1 && s->e->reduce_lanes > 1 ? reduce_vector_axis(reduce) : -1;
    Shape extents = region_extents(body);
    if (axis >= 0)
        extents.at[axis] = dim_const(s->b->ctx, 1);

    const Type *type = type_vector(s->b->ctx, elem, axis < 0 ? s->lanes.count : s->e->reduce_lanes);
    Value *so_far = arith_constant(s->b, type, reduce_identity(kind, elem));
    Nest nest = nest_begin(s->b, extents, &so_far, 1);
    if (axis >= 0) {
        so_far = reduce_strips(s, reduce, nest.index, axis, so_far);
    } else {
        map_indices(s->mapping, body, nest.index);
        so_far = reduce_step(s->b, kind, so_far, widen(s, emit_body(s, body)));
    }
    nest_end(s->b, &nest, &so_far, 1);
    return axis < 0 ? so_far : combine_lanes(s->b, kind, so_far);
}

static Value *emit_arith(const Scope *s, const Op *op)
{
    Value *operands[3] = {0};
    bool checks = op_is(op, ARITH_CHECK);
    int lanes = checks && s->may_be_idle ? s->lanes.count : 1;
    for (int i = 0; i < op->operand_count; i++) {
        operands[i] = value_mapped(s->mapping, op_operand(op, i));
        lanes = operands[i]->type->lanes > lanes ? operands[i]->type->lanes : lanes;
    }
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = loop_splat(s->b, operands[i], lanes);
    const Type *type = type_vector(s->b->ctx, value_elem(op_result(op)), lanes);
    if (checks && lanes > 1 && s->lanes.mask) /* an idle lane must not fail the run */
        operands[0] = arith_select(s->b, s->lanes.mask, operands[0], arith_int(s->b, type, 0));
    return build_value(s->b, op->def->code, type, (Values){op->operand_count, operands},
                       attr_entries(attr_substitute(s->b->ctx, op->attrs, s->mapping)));
}

static Value *emit_value(const Scope *s, const Op *op)
{
    switch (op->def->code) {
    case TILE_LOAD: return emit_load(s, op_operand(op, 0), index_of(s, op));
    case TILE_READ: return emit_load(s, op_result(enclosing_update(op)), index_of(s, op));
    case TILE_WRITE:
        return emit_store(s, op_result(enclosing_update(op)), index_of(s, op),
                          value_mapped(s->mapping, op_operand(op, 0)));
    case TILE_IF: return emit_choice(s, op);
    case TILE_LOOKUP: return emit_lookup(s, op);
    case TILE_REDUCE: return emit_reduce(s, op);
    case ARITH_INDEX: {
        Dim value = dim_substitute(op_dim(op, "value"), s->mapping);
        return varies(s, value) ? vector_of_dim(s, value) : arith_index(s->b, value);
    }
    default: return emit_arith(s, op);
    }
}

static void emit_ops(const Scope *s, const Region *region);

/* A lane whose `count` has run out is idle, and keeps what it carries. */
static Values emit_rounds(const Scope *s, const Op *repeat, Dim rounds, Value *count)
{
    Builder *b = s->b;
    const Region *body = &repeat->regions[0];
    Value **carried = ARENA_NEW(s->e->scratch, Value *, body->arg_count);
    for (int i = 0; i < body->arg_count; i++)
        carried[i] = widen(s, value_mapped(s->mapping, op_operand(repeat, i + 1)));
    Loop loop = for_begin(b, rounds, (Values){body->arg_count, carried});
    Scope inner = *s;
    Value *going = NULL;
    if (count->type->lanes > 1) {
        going = arith_binary(b, ARITH_LT, widen(s, arith_index(b, loop.index)), count);
        inner.lanes.mask = restrict_mask(b, s->lanes.mask, going);
        inner.chosen = 0;
        inner.may_be_idle = true;
    }
    map_indices(s->mapping, body, SHAPE(loop.index));
    for (int i = 0; i < body->arg_count; i++)
        map_put(s->mapping, &body->args[i], &loop.carried[i]);
    emit_ops(&inner, body);
    for (int i = 0; i < body->arg_count; i++) {
        Value *next = widen(s, value_mapped(s->mapping, op_operand(body->last, i)));
        carried[i] = going ? arith_select(b, going, next, &loop.carried[i]) : next;
    }
    for_end(b, loop, (Values){body->arg_count, carried});
    return op_results(loop.op, s->e->scratch);
}

/* Goes on for as long as any active lane has rounds left. */
static void emit_repeat(const Scope *s, const Op *repeat)
{
    Builder *b = s->b;
    Dim most = repeat->regions[0].indices.at[0]->extent;
    Value *count = value_mapped(s->mapping, op_operand(repeat, 0));
    if (count->type->lanes > 1 && s->lanes.mask)
        count = arith_select(b, s->lanes.mask, count, arith_int(b, count->type, 0));
    Value *rounds = combine_lanes(b, REDUCE_MAX, count);
    rounds = arith_binary(b, ARITH_MIN, rounds, arith_index(b, most));
    rounds = arith_binary(b, ARITH_MAX, rounds, arith_int(b, rounds->type, 0));
    Loop let = let_begin(b, rounds, dim_addc(dim_maxc(most, 0), 1), repeat->result_count);
    Value *last = for_end(b, let, emit_rounds(s, repeat, let.index, count));
    for (int i = 0; i < repeat->result_count; i++)
        map_put(s->mapping, &repeat->results[i], &last[i]);
}

static void emit_ops(const Scope *s, const Region *region)
{
    for (const Op *op = region->first; op != region->last; op = op->next) {
        if (op_is(op, TILE_REPEAT))
            emit_repeat(s, op);
        else
            map_put(s->mapping, op_result(op), emit_value(s, op));
    }
}

static Value *emit_body(const Scope *s, const Region *region)
{
    emit_ops(s, region);
    return value_mapped(s->mapping, region_result(region));
}

void vectorize_steps(const Emitter *e, const Region *steps, Index task, Lanes lanes)
{
    Map mapping = {.arena = e->scratch};
    map_indices(&mapping, steps, task);
    emit_ops(&(Scope){e, e->b, &mapping, .lanes = lanes}, steps);
}

void vectorize_op(const Emitter *e, const Op *op, Map *mapping, Lanes lanes)
{
    map_put(mapping, op_result(op), emit_value(&(Scope){e, e->b, mapping, .lanes = lanes}, op));
}

Value *vectorize_body(const Emitter *e, const Region *region, Map *mapping, Lanes lanes)
{
    Scope s = {e, e->b, mapping, .lanes = lanes};
    return widen(&s, emit_body(&s, region));
}

Value *vectorize_region(const Emitter *e, const Region *region, Index at, Value *sum, Lanes lanes)
{
    Map mapping = {.arena = e->scratch};
    map_indices(&mapping, region, at);
    if (sum)
        map_put(&mapping, &region->args[0], sum);
    return vectorize_body(e, region, &mapping, lanes);
}

void vectorize_epilogue(const Emitter *e, const Op *anchor, Index at, Value *sum, Lanes lanes)
{
    Value *element = vectorize_region(e, kernel_result_region(anchor), at, sum, lanes);
    vectorize_store(e, op_result(anchor), at, element, lanes);
}

void prefetch_elements(const Emitter *e, const Op *anchor, Index at)
{
    Context *ctx = anchor->ctx;
    const Value *result = op_result(anchor);
    Map mapping = {.arena = e->scratch};
    map_indices(&mapping, kernel_result_region(anchor), at);
    FOR_OPS(load, kernel_result_region(anchor)) {
        const Value *tensor = op_is(load, TILE_LOAD) ? op_operand(load, 0) : NULL;
        if (tensor &&
            shape_count(ctx, value_shape(tensor)) == shape_count(ctx, value_shape(result)))
            loop_prefetch(e->b, map_get(e->buffers, tensor),
                          dim_recombine(dim_substitute(load_offset(load), &mapping)), 2);
    }
}

/* A total of 0 or NaN is a softmax of NaN. With no keys at all the result is an empty sum. */
Value *attention_normalize(Builder *b, const Op *attention, Value *sum, Value *total)
{
    int lanes = sum->type->lanes;
    Value *one = arith_float(b, total->type, 1), *zero = arith_float(b, sum->type, 0);
    Value *scale = loop_splat(b, arith_binary(b, ARITH_DIV, one, total), lanes);
    Value *result = arith_binary(b, ARITH_MUL, sum, scale);
    if (!op_int(attention, "zero_nan_rows"))
        return loop_pick(b, SHAPE(dim_addc(extent_from_end(attention, ATTENTION_K, 2), -1)), result,
                         zero);
    Value *positive = arith_binary(b, ARITH_LT, arith_float(b, total->type, 0), total);
    return arith_select(b, loop_splat(b, positive, lanes), result, zero);
}
