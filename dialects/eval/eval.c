/* Decides what can be evaluated, along which axis, and whether now or when someone reads it. */
#include "dialects/eval/eval.h"

#include "dialects/eval/program.h"

#include <limits.h>
#include <math.h>

enum {
    LEAST_LAZY_BYTES = 16 * 1024,
    /* Reading a lazy blob computes its whole chain again. */
    LONGEST_LAZY_CHAIN = 6,
};

/* A few bytes of a model or of a rule can ask for any amount of work. So a limited kernel is
 * allowed this much, and more for each element that is stored in the constants that it reads. A
 * step is one operation within a sum or a repeat, on a run of the row. */
enum {
    FREE_ELEMENTS = 1 << 26,
    FREE_READS = 1 << 22,
    FREE_STEPS = 1 << 23,
    STEPS_PER_ELEMENT = 32
};

typedef struct Evaluation {
    Arena scratch;
    bool is_limited;
    Excess excess;
    double most_steps, steps_left; /* of the kernel in hand */
} Evaluation;

typedef struct Scope {
    const Op *kernel;
    const Region *region;
    bool closed;
} Scope;

static void check_symbol(void *user, Dim symbol)
{
    Scope *scope = user;
    const Region *region = scope->region;
    while (region != scope->kernel->parent && !index_uses(region->indices, symbol))
        region = region->owner->parent;
    scope->closed &= region != scope->kernel->parent;
}

/* Whether the kernel binds every symbol that `op` uses. */
static bool is_closed(const Op *kernel, const Op *op)
{
    Scope scope = {kernel, op->parent, true};
    attr_visit_symbols(op->attrs, check_symbol, &scope);
    for (int r = 0; r < op->region_count; r++) {
        scope.region = &op->regions[r];
        for (int d = 0; d < scope.region->indices.rank; d++)
            dim_visit_symbols(scope.region->indices.at[d]->extent, check_symbol, &scope);
    }
    return scope.closed;
}

static bool is_known(const Op *kernel, const Value *value)
{
    if (value->type->kind != TYPE_SCALAR)
        return value_constant(value) != NULL;
    if (op_is(value->op, ARITH_CONSTANT))
        return true;
    const Region *region = value_region(value);
    return region->owner && op_ancestor_in(region->owner, kernel->parent) == kernel;
}

bool can_evaluate(const Op *kernel)
{
    if (!is_kernel(kernel) || !is_closed(kernel, kernel))
        return false;
    FOR_NESTED_OPS(op, kernel) {
        if (is_kernel(op) || op_is(op, ARITH_DRAW) || !is_closed(kernel, op))
            return false;
        for (int i = 0; i < op->operand_count; i++)
            if (!is_known(kernel, op_operand(op, i)))
                return false;
    }
    return shape_is_static(value_shape(op_result(kernel)));
}

/* The last axis is often too short, as in a 3x3 filter, or is divided by something. Trying the
 * others pays only for a large result. */
static bool choose_row(const Op *generate, size_t size, int *row)
{
    Shape shape = value_shape(op_result(generate));
    int64_t least_cost = INT64_MAX;
    Arena scratch = {0};
    bool ok = true;
    *row = shape.rank - 1;
    for (int axis = shape.rank - 1; ok && axis >= 0 && size >= LEAST_LAZY_BYTES; axis--) {
        const Program *program = program_compile(&scratch, generate, axis);
        ok = program != NULL;
        if (ok && program->cost < least_cost) {
            least_cost = program->cost;
            *row = axis;
        }
    }
    arena_release(&scratch);
    return ok;
}

static int lazy_depth(const Program *program)
{
    int depth = 0;
    for (int i = 0; i < program->tables.count; i++)
        depth = program->tables.at[i]->depth > depth ? program->tables.at[i]->depth : depth;
    return depth + 1;
}

static bool fill_blob(void *program, void *bytes)
{
    return program_run(program, bytes);
}

static const Attr *compute_splat(const Program *program, const Type *type)
{
    char bytes[sizeof(Scalar)];
    if (!program_run(program, bytes))
        return NULL;
    return attr_splat(program->ctx, type, scalar_load(type->elem, bytes));
}

/* `steps` may be NULL. */
static const Attr *compute_now(const Program *program, const Program *steps, const Type *type,
                               size_t size)
{
    Context *ctx = program->ctx;
    void *bytes = job_try_alloc(size);
    if (!bytes)
        diag_error(&ctx->diag, program->loc, "not enough memory for a constant of %zu bytes", size);
    bool ok = bytes && program_run(program, bytes) && (!steps || program_run(steps, bytes));
    if (ok && size > SMALL_TENSOR_BYTES)
        return attr_tensor(ctx, type, blob_adopt(ctx, bytes, size));
    const Attr *tensor = ok ? attr_tensor_copy(ctx, type, bytes) : NULL;
    job_free(bytes);
    return tensor;
}

static double index_count(const Region *region)
{
    double count = 1;
    for (int d = 0; d < region->indices.rank; d++)
        count *= (double)region->indices.at[d]->extent->high;
    return count;
}

/* For one index of the region. The steps of a repeat are counted as it runs, since data decide how
 * many there are. */
static double steps_within(const Region *region, bool is_in_sum)
{
    double steps = 0;
    FOR_OPS(op, region) {
        bool is_sum = op_is(op, TILE_REDUCE);
        steps += is_in_sum;
        for (int r = 0; r < op->region_count; r++)
            steps += (is_sum ? index_count(&op->regions[r]) : 1) *
                     steps_within(&op->regions[r], is_in_sum || is_sum);
    }
    return steps;
}

/* Earlier results must not raise the allowance without end, or each fold could double the last. So
 * beyond the first few, no more are counted than the given constants have bits. */
static double elements_read(Arena *scratch, const Op *generate)
{
    Map seen = {.arena = scratch};
    double count = 0;
    FOR_NESTED_OPS(op, generate) {
        const Attr *table = op_is(op, TILE_LOAD) ? value_constant(op_operand(op, 0)) : NULL;
        if (table && !map_get(&seen, table->blob)) {
            map_put(&seen, table->blob, table);
            count += (double)table->blob->size / elem_size(table->type->elem);
        }
    }
    return fmin(count, FREE_READS + CHAR_BIT * (double)generate->ctx->given_bytes);
}

static bool is_within_limits(Evaluation *e, const Op *generate, int row, bool is_splat)
{
    const Region *start = &generate->regions[0];
    double elements = is_splat ? 1 : index_count(start);
    double lanes = is_splat || row < 0 ? 1 : (double)start->indices.at[row]->extent->number;
    double steps = elements / fmin(lanes, ROW_LANES) * steps_within(start, false);
    if (op_is(generate, TILE_UPDATE))
        steps += index_count(&generate->regions[UPDATE_STEPS]) *
                 (1 + steps_within(&generate->regions[UPDATE_STEPS], false));
    double read = elements_read(&e->scratch, generate);
    e->most_steps = FREE_STEPS + STEPS_PER_ELEMENT * read;
    e->steps_left = e->most_steps - steps;
    if (elements > FREE_ELEMENTS + read)
        e->excess = (Excess){FREE_ELEMENTS + read, "elements"};
    return !e->excess.unit && e->steps_left >= 0;
}

static const Attr *compute(Evaluation *e, const Op *generate, const Type *type, size_t size)
{
    Context *ctx = generate->ctx;
    Arena *scratch = &e->scratch;
    int row;
    if (!choose_row(generate, size, &row))
        return NULL;
    Program *program = program_compile(scratch, generate, row);
    if (!program)
        return NULL;
    bool is_splat = !program->uses_index && !op_is(generate, TILE_UPDATE);
    if (e->is_limited && !is_within_limits(e, generate, row, is_splat))
        return NULL;
    if (op_is(generate, TILE_UPDATE)) {
        Program *steps = program_compile_steps(scratch, generate);
        if (steps && e->is_limited)
            steps->steps_left = &e->steps_left;
        program->uses_index = true; /* so that every element is written */
        return steps ? compute_now(program, steps, type, size) : NULL;
    }
    if (is_splat)
        return compute_splat(program, type);
    int depth = lazy_depth(program);
    if (size < LEAST_LAZY_BYTES || program->has_check || depth > LONGEST_LAZY_CHAIN)
        return compute_now(program, NULL, type, size);
    Program *kept = program_compile(&ctx->arena, generate, row);
    return attr_tensor(ctx, type, blob_lazy(ctx, size, depth, fill_blob, kept));
}

static const Attr *evaluate_generate(Evaluation *e, const Op *generate)
{
    Context *ctx = generate->ctx;
    const Value *result = op_result(generate);
    const Type *type = type_tensor(ctx, value_elem(result), value_shape(result));
    Dim size = type_bytes(ctx, type);
    if (!dim_is_const(size) || size->number < 0) {
        diag_error(&ctx->diag, generate->loc, "a constant of type %s is too large",
                   type_string(ctx, type));
        return NULL;
    }
    if (dim_is(size, 0))
        return attr_tensor_copy(ctx, type, "");
    return compute(e, generate, type, (size_t)size->number);
}

/* Each stage of the decomposition becomes a constant for those after it. */
static const Attr *evaluate_anchor(Evaluation *e, const Op *anchor)
{
    Region stages = {0};
    Builder b = builder_at_end(anchor->ctx, &e->scratch, &stages, anchor->loc);
    anchor_decompose(&b, anchor);
    const Attr *result = NULL;
    FOR_OPS(stage, &stages) {
        if (!(result = evaluate_generate(e, stage)))
            break;
        b.before = stage;
        value_replace(op_result(stage), build_constant(&b, result));
    }
    region_clear(&stages);
    return result;
}

static const Attr *evaluate_and_release(Evaluation *e, const Op *kernel)
{
    size_t given_bytes = kernel->ctx->given_bytes;
    const Attr *result = op_has_trait(kernel, TRAIT_ANCHOR) ? evaluate_anchor(e, kernel)
                                                            : evaluate_generate(e, kernel);
    kernel->ctx->given_bytes = given_bytes;
    arena_release(&e->scratch);
    return result;
}

const Attr *evaluate(const Op *kernel)
{
    return evaluate_and_release(&(Evaluation){0}, kernel);
}

const Attr *evaluate_within_limits(const Op *kernel, Excess *excess)
{
    Evaluation e = {.is_limited = true};
    const Attr *result = evaluate_and_release(&e, kernel);
    *excess = e.steps_left < 0 && !e.excess.unit ? (Excess){e.most_steps, "steps"} : e.excess;
    return result;
}
