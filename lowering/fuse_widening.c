/* Moves the widening of narrow weights (dialects/graph/widening.h) into the kernels that read them,
 * so that no wide copy is ever stored. A product's schedule packs the codes as it likes. A table
 * that is looked up is packed here, since a tensor takes a byte for each element however narrow.
 *
 * Quantized activations are likewise widened by each of their readers. */
#include "lowering/emit/packing.h"
#include "lowering/fuse.h"
#include "lowering/passes.h"

#include "ir/cleanup.h"

enum { WHOLE_VECTOR = 16 }; /* of floats, on any target */

static bool lies_in_lookup(const Op *load)
{
    for (const Op *outer = op_parent(load); !is_function(outer); outer = op_parent(outer))
        if (op_is(outer, TILE_LOOKUP))
            return true;
    return false;
}

static bool is_plain_generate(const Op *op)
{
    if (!op_is(op, TILE_GENERATE))
        return false;
    FOR_NESTED_OPS(inner, op)
        if (inner->region_count || op_has_trait(inner, TRAIT_STATEFUL | TRAIT_DEAR))
            return false;
    return is_open_kernel(op);
}

static bool widens_constants(const Op *op)
{
    if (!is_plain_generate(op) || !operand_is_constant(&op->regions[0]) ||
        !elem_in(value_elem(op_result(op)), ELEMS_FLOAT))
        return false;
    FOR_NESTED_OPS(load, op)
        if (op_is(load, TILE_LOAD) && elem_size(value_elem(op_result(load))) <= 2)
            return true;
    return false;
}

/* Whether the reader takes it as weights, as a table, or on their way to either. */
static bool reads_weights(const Op *load)
{
    const Op *reader = enclosing_kernel(load);
    if (!op_is(load, TILE_LOAD) || !is_open_kernel(reader))
        return false;
    if (op_is(reader, TILE_CONTRACT) || op_is(reader, TILE_CONV))
        return kernel_region_number(reader, load) == ANCHOR_WEIGHTS;
    if (!is_plain_generate(reader))
        return lies_in_lookup(load);
    FOR_NESTED_OPS(other, reader)
        if (op_is(other, TILE_LOAD) && !value_constant(op_operand(other, 0)) &&
            !widens_constants(op_operand(other, 0)->op))
            return false;
    return true;
}

/* Whether it makes floats from bytes at as little cost as DequantizeLinear has. */
static bool widens_bytes(const Op *op)
{
    enum { MOST_WORK = 10 };
    if (!is_plain_generate(op) || !elem_in(value_elem(op_result(op)), ELEMS_FLOAT) ||
        region_work(&op->regions[0]) > MOST_WORK)
        return false;
    int sources = 0;
    FOR_NESTED_OPS(load, op) {
        const Value *tensor = op_is(load, TILE_LOAD) ? op_operand(load, 0) : NULL;
        if (!tensor || value_constant(tensor) || !value_rank(tensor))
            continue;
        if (!elem_in(value_elem(tensor), ELEMS_BYTE) || sources++)
            return false;
    }
    return sources;
}

static bool reads_in_generate(const Op *load)
{
    const Op *reader = enclosing_kernel(load);
    return op_is(reader, TILE_GENERATE) && is_open_kernel(reader);
}

/* Element i of a row lies in byte `i % length`, so that neighbours still make one vector load. */
static const Attr *pack_rows(Builder *b, Value *table, Dim length)
{
    Shape shape = value_shape(table), packed = shape;
    int last = shape.rank - 1, bits = elem_bits(value_elem(table));
    packed.at[last] = length;
    Packing packing;
    Index at = packing_begin(&packing, b, packed);
    Builder *p = &packing.b;
    const Type *type = type_scalar(b->ctx, ELEM_U8);
    Value *byte = arith_int(p, type, 0);
    for (int shift = 0; shift < 8; shift += bits, at.at[last] = dim_add(at.at[last], length)) {
        Op *inside = choice_begin(p, SHAPE(dim_below(at.at[last], shape.at[last])));
        choice_else(p, inside, arith_bitcast(p, tile_load(p, table, at), ELEM_U8));
        Value *code = choice_end(p, inside, arith_int(p, type, 0));
        code = arith_binary(p, ARITH_AND, code, arith_int(p, type, (1 << bits) - 1));
        code = arith_binary(p, ARITH_SHL, code, arith_int(p, type, shift));
        byte = arith_binary(p, ARITH_OR, byte, code);
    }
    return packing_data(&packing, byte);
}

static void unpack(PassContext *pass, Op *load, Value *packed)
{
    Builder b = pass_builder(pass, load);
    Elem elem = value_elem(op_result(load));
    Index at = op_index(load, "at");
    Dim place = at.at[at.rank - 1], length = value_shape(packed).at[at.rank - 1];
    at.at[at.rank - 1] = dim_mod(place, length);
    Value *byte = tile_load(&b, packed, at);
    Value *shift = arith_index(&b, dim_mulc(dim_div(place, length), elem_bits(elem)));
    byte = arith_binary(&b, ARITH_SHR, byte, arith_cast(&b, shift, ELEM_U8));
    byte = arith_binary(&b, ARITH_AND, byte, arith_int(&b, byte->type, (1 << elem_bits(elem)) - 1));
    op_replace(load, arith_bitcast(&b, byte, elem));
}

static bool pack_table(PassContext *pass, Op *constant)
{
    Value *table = op_result(constant), *packed = NULL;
    int codes = 8 / elem_bits(value_elem(table));
    if (codes < 2 || !elem_in(value_elem(table), ELEMS_NARROW) || !value_rank(table))
        return true;
    Dim row = value_shape(table).at[value_rank(table) - 1];
    Dim length = dim_mulc(dim_ceil_divc(row, (int64_t)codes * WHOLE_VECTOR), WHOLE_VECTOR);
    OpList loads = users_of(table, pass->scratch);
    for (int i = 0; i < loads.count && length->number < row->number; i++) {
        if (!op_is(loads.at[i], TILE_LOAD) || !lies_in_lookup(loads.at[i]))
            continue;
        if (!packed) {
            Builder b = pass_builder(pass, constant);
            const Attr *bytes = pack_rows(&b, table, length);
            if (!bytes)
                return false;
            packed = build_constant(&b, bytes);
        }
        unpack(pass, loads.at[i], packed);
    }
    return true;
}

static bool run(PassContext *pass, Op *func)
{
    FOR_OPS(op, &func->regions[0]) {
        bool weights = widens_constants(op);
        if (!weights && !widens_bytes(op))
            continue;
        OpList users = users_of(op_result(op), pass->scratch), loads = {0};
        for (int i = 0; i < users.count; i++)
            if ((weights ? reads_weights(users.at[i]) : reads_in_generate(users.at[i])) &&
                inlining_stays_small(op, users.at[i]))
                VEC_PUSH(pass->scratch, &loads, users.at[i]);
        fuse_into(pass, pass_fuse_widening.name, op, loads);
    }
    FOR_OPS(op, &func->regions[0])
        if (op_is(op, BUILTIN_CONSTANT) && !pack_table(pass, op))
            return false;
    remove_dead_code(func);
    return true;
}

const Pass pass_fuse_widening = {
    "fuse-widening", "Widen narrow weights, tables and bytes in the kernels that read them",
    AT_TILE, .run = run};
