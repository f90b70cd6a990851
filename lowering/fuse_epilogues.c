/* Moves the element-by-element work that follows an anchor into its epilogue, where the sums are
 * still in registers. No operator is special: a bias, a residual and any activation are all just
 * generates that read each of the anchor's elements once.
 *
 * A chain grows from the anchor through its readers, in program order. It can be cut wherever only
 * its last member is read from outside, so the two uses of x in x * sigmoid(x) are no obstacle. A
 * member may see the anchor through a reshape or a transpose; the epilogue keeps the anchor's own
 * index, and the last member is left as a movement. */
#include "lowering/fuse.h"
#include "lowering/passes.h"

#include "ir/cleanup.h"
#include "ir/remark.h"
#include "ir/steps.h"

enum { MOST_MEMBERS = 32, MOST_EPILOGUE_WORK = 120, MOST_INDEX_WEIGHT = 60 };

typedef struct Member {
    Op *op;
    Index own;    /* its index, in terms of the anchor's */
    Index anchor; /* the anchor's index, in terms of its own */
} Member;

typedef struct Chain {
    PassContext *pass;
    const Map *positions; /* of the function's operations */
    Member members[MOST_MEMBERS];
    int count;
} Chain;

static int find_member(const Chain *chain, const Op *op)
{
    for (int m = 0; m < chain->count; m++)
        if (chain->members[m].op == op)
            return m;
    return -1;
}

static Index substitute(const Chain *chain, Index index, const Op *kernel, Index at)
{
    Map bindings = {.arena = chain->pass->scratch};
    map_indices(&bindings, kernel_result_region(kernel), at);
    return shape_substitute(index, &bindings);
}

/* Solves `at = wanted` for the reader's indices, if `at` merely lists them in some order. */
static bool invert_permutation(Index symbols, Index at, Shape shape, Index wanted, Index *solution)
{
    int found = 0, needed = 0;
    for (int d = 0; d < at.rank; d++)
        needed += !dim_is(shape.at[d], 1);
    for (int s = 0; s < symbols.rank; s++) {
        int d = 0;
        while (d < at.rank && at.at[d] != symbols.at[s])
            d++;
        if (dim_is(symbols.at[s]->extent, 1))
            continue;
        if (d == at.rank || !dim_provably_equal(symbols.at[s]->extent, shape.at[d]))
            return false;
        solution->at[s] = wanted.at[d];
        found++;
    }
    return found == needed;
}

/* The same if the reader's indices, in some order, are the digits of the position in `shape`. */
static bool invert_reshape(Context *ctx, Index symbols, Index at, Shape shape, Index wanted,
                           Index *solution)
{
    Dim left = index_linearize(ctx, at, shape), unit = dim_const(ctx, 1);
    Dim position = index_linearize(ctx, wanted, shape), count = shape_count(ctx, shape);
    Dim own_count = shape_count(ctx, shape_of_indices(symbols));
    if (!dim_provably_equal(own_count, count) || dim_is(count, 0))
        return false;
    while (!dim_is(left, 0)) {
        int s = 0;
        while (s < symbols.rank && dim_stride(left, symbols.at[s]) != unit)
            s++;
        if (s == symbols.rank)
            return false;
        Dim extent = symbols.at[s]->extent;
        left = dim_sub(left, dim_mul(symbols.at[s], unit));
        unit = dim_mul(unit, extent);
        solution->at[s] = dim_is(left, 0) ? position : dim_mod(position, extent);
        position = dim_div(position, extent);
    }
    return dim_provably_equal(unit, count);
}

/* Works out how `reader`'s elements correspond to the anchor's, from one load of a member. */
static bool correspond(const Chain *chain, const Op *load, const Member *source, Member *reader)
{
    Context *ctx = load->ctx;
    Index symbols = reader->op->regions[0].indices, at = op_index(load, "at");
    Shape shape = value_shape(op_operand(load, 0));
    reader->own = index_new(ctx, symbols.rank);
    if (!invert_permutation(symbols, at, shape, source->own, &reader->own) &&
        !invert_reshape(ctx, symbols, at, shape, source->own, &reader->own))
        return false;
    reader->anchor = substitute(chain, source->anchor, source->op, at);
    int weight = 0;
    for (int d = 0; d < reader->own.rank; d++)
        weight += reader->own.at[d]->weight;
    return weight <= MOST_INDEX_WEIGHT;
}

/* NULL if it has joined, and otherwise why not. */
static const char *try_to_join(Chain *chain, Op *reader)
{
    if (!op_is(reader, TILE_GENERATE) || !is_open_kernel(reader))
        return "it is a kernel of its own";
    if (op_count_nested(reader, TILE_REDUCE))
        return "it reduces over many elements";
    Member joined = {.op = reader};
    bool placed = false;
    FOR_NESTED_OPS(load, reader) {
        int m = op_is(load, TILE_LOAD) ? find_member(chain, op_operand(load, 0)->op) : -1;
        if (m < 0)
            continue;
        const Member *source = &chain->members[m];
        if (op_parent(load) != reader)
            return "it reads the result inside a branch";
        if (placed ? !shape_provably_equal(
                         substitute(chain, op_index(load, "at"), reader, joined.own), source->own)
                   : !correspond(chain, load, source, &joined))
            return "it does not read each element exactly once";
        placed = true;
    }
    chain->members[chain->count++] = joined;
    return NULL;
}

static int position_of(const Chain *chain, const Op *op)
{
    return *(const int *)map_get(chain->positions, op);
}

/* The earliest operation outside the chain that reads one of its first `count` members. */
static Op *first_outside_reader(const Chain *chain, int count)
{
    Op *first = NULL;
    for (int m = 0; m < count; m++) {
        FOR_USES(use, op_result(chain->members[m].op)) {
            Op *reader = enclosing_kernel(use->user);
            if (find_member(chain, reader) < 0 &&
                (!first || position_of(chain, reader) < position_of(chain, first)))
                first = reader;
        }
    }
    return first;
}

/* Says why the first work that was left out of `length` members is so. `stop` could not join, for
 * the reason `why`. That an anchor or an output ends a chain needs no saying. */
static void remark_on_end(const Chain *chain, int length, const Op *stop, const char *why)
{
    int m = length;
    while (m < chain->count && region_only_moves(&chain->members[m].op->regions[0]))
        m++;
    const Op *anchor = chain->members[0].op, *left = m < chain->count ? chain->members[m].op : stop;
    if (!op_is(left, TILE_GENERATE) || region_only_moves(&left->regions[0]))
        return;
    const Op *other = left == stop ? NULL : first_outside_reader(chain, m);
    if (op_is(other, BUILTIN_RETURN))
        why = "its operand is also an output";
    else if (other && strcmp(op_place(other), op_place(left)) != 0)
        why = arena_printf(chain->pass->scratch, "its operand has a second user, %s",
                           op_place(other));
    remark_at(anchor->ctx, REMARK_MISSED, pass_fuse_epilogues.name,
              loc_merge(&anchor->ctx->arena, left->loc, anchor->loc),
              "%s not fused into the epilogue of %s: %s", op_place(left), op_place(anchor), why);
}

/* Grows the chain as far as it goes, then cuts it back to the last place where it could end. */
static void grow(Chain *chain)
{
    static const char too_long[] = "the epilogue would grow too long";
    int length = 1, work = region_work(kernel_result_region(chain->members[0].op));
    const char *why = NULL;
    Op *reader = NULL;
    while (!why && (reader = first_outside_reader(chain, chain->count))) {
        why = chain->count == MOST_MEMBERS ? too_long : try_to_join(chain, reader);
        if (!why && (work += region_work(&reader->regions[0])) > MOST_EPILOGUE_WORK)
            why = too_long;
        if (!why && !first_outside_reader(chain, chain->count - 1) &&
            !region_only_moves(&reader->regions[0]))
            length = chain->count;
    }
    if (why && remark_wanted(chain->pass->ctx, REMARK_MISSED, pass_fuse_epilogues.name))
        remark_on_end(chain, length, reader, why);
    chain->count = length;
}

/* Appends the members' bodies to the epilogue, with their loads of one another made direct. */
static Value *extend_epilogue(const Chain *chain, Region *epilogue)
{
    Value *elements[MOST_MEMBERS] = {region_result(epilogue)};
    Builder b = builder_before(&chain->pass->module->arena, epilogue->last);
    for (int m = 1; m < chain->count; m++) {
        const Member *member = &chain->members[m];
        elements[m] = region_inline(&b, &member->op->regions[0], member->own, NO_VALUES);
        FOR_OPS(load, epilogue) {
            int source = op_is(load, TILE_LOAD) ? find_member(chain, op_operand(load, 0)->op) : -1;
            if (source < 0)
                continue;
            if (elements[m] == op_result(load))
                elements[m] = elements[source];
            op_replace(load, elements[source]);
        }
    }
    return elements[chain->count - 1];
}

static void absorb(const Chain *chain)
{
    Context *ctx = chain->pass->ctx;
    Arena *arena = &chain->pass->module->arena;
    Op *anchor = chain->members[0].op;
    const Member *last = &chain->members[chain->count - 1];
    Region *epilogue = kernel_result_region(anchor);
    Value *element = extend_epilogue(chain, epilogue), *result = op_result(anchor);
    op_set_operand(epilogue->last, 0, element);
    const Type *type = type_tensor(ctx, value_elem(element), value_shape(result));
    result->type = type_with_layout(ctx, type, result->type->layout);
    result->name = NULL;
    /* The other operands of the members may be computed after the anchor was. */
    op_move(anchor, anchor->parent, last->op);
    kernel_simplify(arena, anchor);

    region_clear(&last->op->regions[0]);
    Builder b = builder_at_end(ctx, arena, &last->op->regions[0], last->op->loc);
    region_end(&b, VALUES(tile_load(&b, result, last->anchor)));
    for (int m = 1; m < chain->count; m++)
        anchor->loc = loc_merge(&ctx->arena, anchor->loc, chain->members[m].op->loc);
    last->op->loc = NULL; /* its nodes are the anchor's now */
    for (int m = chain->count - 2; m > 0; m--)
        op_erase(chain->members[m].op);
}

static bool run(PassContext *pass, Op *func)
{
    Map positions = {.arena = pass->scratch};
    OpList anchors = {0};
    int position = 0;
    FOR_OPS(op, &func->regions[0]) {
        position++;
        map_put(&positions, op, arena_copy(pass->scratch, &position, sizeof position));
        if (op_has_trait(op, TRAIT_ANCHOR) && is_open_kernel(op))
            VEC_PUSH(pass->scratch, &anchors, op);
    }
    for (int i = 0; i < anchors.count; i++) {
        Op *anchor = anchors.at[i];
        Index index = region_index(kernel_result_region(anchor));
        Chain chain = {pass, &positions, {{anchor, index, index}}, 1};
        grow(&chain);
        if (chain.count == 1 || !change_allowed(pass, anchor))
            continue;
        Op *last = chain.members[chain.count - 1].op;
        for (int m = 1; m < chain.count; m++)
            REMARK(REMARK_DONE, pass_fuse_epilogues.name, chain.members[m].op,
                   "%s fused into the epilogue of %s", op_place(chain.members[m].op),
                   op_place(anchor));
        absorb(&chain);
        map_put(&positions, anchor, map_get(&positions, last));
        fuse_movement(pass, last);
    }
    remove_dead_code(func);
    return true;
}

const Pass pass_fuse_epilogues = {"fuse-epilogues",
                                  "Move the pointwise work after an anchor into its epilogue",
                                  AT_TILE, .run = run};
