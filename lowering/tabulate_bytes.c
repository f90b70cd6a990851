/* A byte has 256 values, so whatever pointwise work leads from one byte to another is a table. A
 * quantized model's activations are such work, however many nodes spell them. */
#include "lowering/passes.h"

#include "ir/steps.h"
#include "lowering/emit/packing.h"

enum { LEAST_WORK = 24, MOST_WORK = 2000 };

/* A generate whose element follows from the element of `source` at the same index. */
typedef struct Function {
    Value *source;
    int work; /* on the way from there */
} Function;

static bool adopt_source(const Op *load, const Map *functions, Function *f)
{
    Value *tensor = op_operand(load, 0);
    const Op *reader = op_parent(load);
    const Function *earlier = map_get(functions, tensor);
    Value *source = earlier ? earlier->source : tensor;
    if (!elem_in(value_elem(source), ELEMS_BYTE) || value_constant(source) ||
        (f->source && f->source != source) ||
        !shape_provably_equal(value_shape(tensor), value_shape(op_result(reader))) ||
        !shape_provably_equal(op_index(load, "at"), region_index(&reader->regions[0])))
        return false;
    f->source = source;
    f->work += earlier ? earlier->work : 0;
    return true;
}

static bool find_function(const Op *generate, const Map *functions, Function *f)
{
    *f = (Function){.work = region_work(&generate->regions[0])};
    FOR_OPS(op, &generate->regions[0]) {
        if (op->region_count || op_is(op, ARITH_INDEX) || op_is(op, ARITH_CHECK) ||
            op_has_trait(op, TRAIT_STATEFUL) ||
            (op_is(op, TILE_LOAD) && !adopt_source(op, functions, f)))
            return false;
    }
    return f->source && f->work <= MOST_WORK;
}

/* The element of `tensor`, given those that `known` has. */
static Value *build_element(Builder *b, const Value *tensor, Map *known)
{
    if (map_get(known, tensor))
        return map_get(known, tensor);
    const Region *body = &tensor->op->regions[0];
    for (const Op *op = body->first; op != body->last; op = op->next) {
        if (op_is(op, TILE_LOAD))
            map_put(known, op_result(op), build_element(b, op_operand(op, 0), known));
        else
            op_clone(b, op, known);
    }
    map_put(known, tensor, value_mapped(known, region_result(body)));
    return map_get(known, tensor);
}

static bool tabulate(PassContext *pass, Op *generate, Value *source)
{
    Builder b = pass_builder(pass, generate);
    Dim entries = dim_const(b.ctx, BYTE_VALUES);
    Packing packing;
    Index at = packing_begin(&packing, &b, SHAPE(entries));
    Map known = {.arena = pass->scratch};
    map_put(&known, source,
            arith_cast(&packing.b, arith_index(&packing.b, at.at[0]), value_elem(source)));
    const Attr *data =
        packing_data(&packing, build_element(&packing.b, op_result(generate), &known));
    if (!data)
        return false;
    Value *table = build_constant(&b, data);
    Region *body = &generate->regions[0];
    b = pass_builder(pass, body->last);
    Value *byte = arith_bitcast(&b, tile_load(&b, source, region_index(body)), ELEM_U8);
    Space entry = lookup_inside_begin(&b, arith_cast(&b, byte, ELEM_I64), entries);
    op_set_operand(body->last, 0, lookup_end(&b, entry, tile_load(&b, table, entry.index)));
    kernel_simplify(b.arena, generate);
    return true;
}

/* Gives the generate the nodes of those that it stands for now. */
static Loc merge_places(const Value *tensor, const Value *source, Map *seen, Loc loc)
{
    if (tensor == source || map_get(seen, tensor))
        return loc;
    map_put(seen, tensor, seen);
    FOR_OPS(load, &tensor->op->regions[0])
        if (op_is(load, TILE_LOAD))
            loc = merge_places(op_operand(load, 0), source, seen, loc);
    return loc_merge(&tensor->op->ctx->arena, loc, tensor->op->loc);
}

static bool run(PassContext *pass, Op *func)
{
    Map functions = {.arena = pass->scratch};
    Function f;
    FOR_OPS(op, &func->regions[0])
        if (op_is(op, TILE_GENERATE) && is_open_kernel(op) && find_function(op, &functions, &f))
            map_put(&functions, op_result(op), arena_copy(pass->scratch, &f, sizeof f));
    /* Going backwards, the steps of a longer function are dead by the time that they are met. */
    FOR_OPS_REVERSE(op, &func->regions[0]) {
        const Function *found = op->result_count ? map_get(&functions, op_result(op)) : NULL;
        if (found && op_is_unused(op)) {
            op_erase(op);
        } else if (found && elem_in(value_elem(op_result(op)), ELEMS_BYTE) &&
                   found->work >= LEAST_WORK && change_allowed(pass, op)) {
            op->loc =
                merge_places(op_result(op), found->source, &(Map){.arena = pass->scratch}, NULL);
            if (!tabulate(pass, op, found->source))
                return false;
        }
    }
    return true;
}

const Pass pass_tabulate_bytes = {"tabulate-bytes",
                                  "Look up long pointwise functions from one byte to another",
                                  AT_TILE, .run = run};
