/* A stored concatenation becomes a tile.join of its pieces. One that is just another kernel's
 * result is then written in place by that kernel, and any other gets a generate of its own. */
#include "lowering/join.h"

#include "ir/cleanup.h"
#include "ir/defined_sizes.h"
#include "ir/remark.h"
#include "ir/steps.h"
#include "lowering/append.h"
#include "lowering/passes.h"

/* Copying fewer elements takes less time than the further kernels would. */
enum { LEAST_SAVED = 8 << 10, MOST_PIECES = 32 };

bool has_late_sizes(const Op *func)
{
    FOR_OPS(op, &func->regions[0])
        if (op_defined_count(op))
            return true;
    return false;
}

/* Its rows will lie further apart. An anchor's schedule still needs even strides, and a unit one.
 */
static bool tolerates_gaps(const Op *load)
{
    const Op *kernel = enclosing_kernel(load);
    if (!op_is(load, TILE_LOAD) || schedule_kind(kernel) == &schedule_view)
        return false;
    if (!op_has_trait(kernel, TRAIT_ANCHOR))
        return true;
    const Type *type = op_operand(load, 0)->type;
    Index at = op_index(load, "at");
    for (int d = 0; d < at.rank; d++)
        if (dim_division_count(at.at[d]))
            return false;
    return type->shape.at[type->layout.order[at.rank - 1]]->low > 1;
}

/* `user` is the one use that need not be a load that tolerates gaps. */
static bool can_move_into(const Value *piece, const Type *whole, const Use *user)
{
    const Op *source = piece->op;
    bool stores = op_is(source, TILE_GENERATE) || op_has_trait(source, TRAIT_ANCHOR);
    if ((!stores && !op_is(source, TILE_JOIN)) || is_append(source, NULL) ||
        schedule_kind(source) == &schedule_view ||
        type_with_layout(source->ctx, piece->type, whole->layout) != piece->type)
        return false;
    FOR_USES(use, piece)
        if (use != user && !tolerates_gaps(use->user))
            return false;
    return true;
}

bool lies_in_join(const Op *join, int number)
{
    return can_move_into(op_operand(join, number), op_result(join)->type, &join->operands[number]);
}

typedef struct Cuts {
    Index own;
    int axis, count;
    Dim starts[MOST_PIECES + 1];
    const Region *pieces[MOST_PIECES];
} Cuts;

/* The start of the second branch, if the choice cuts an axis in two as a Concat's does; or NULL. */
static Dim cut_of(Cuts *cuts, const Op *choice)
{
    Shape conditions = op_is(choice, TILE_IF) ? op_index(choice, "conditions") : (Shape){0};
    for (int d = 0; conditions.rank == 1 && d < cuts->own.rank; d++) {
        Dim start = dim_addc(dim_add(conditions.at[0], cuts->own.at[d]), 1);
        if (!start->has_index && start->kind != DIM_OVERFLOW &&
            (cuts->axis < 0 || cuts->axis == d)) {
            cuts->axis = d;
            return start;
        }
    }
    return NULL;
}

static bool find_cuts(Cuts *cuts, const Region *region, Dim start)
{
    const Op *choice = region_result(region)->op;
    Dim middle = cut_of(cuts, choice);
    if (middle)
        return find_cuts(cuts, &choice->regions[0], start) &&
               find_cuts(cuts, &choice->regions[1], middle);
    if (cuts->count == MOST_PIECES)
        return false;
    cuts->pieces[cuts->count] = region;
    cuts->starts[cuts->count++] = start;
    return true;
}

static Shape piece_shape(const Cuts *cuts, int number)
{
    Shape shape = shape_of_indices(cuts->own);
    shape.at[cuts->axis] = dim_sub(cuts->starts[number + 1], cuts->starts[number]);
    return shape;
}

/* The load of the tensor that the piece is, or NULL if it is more than that. */
static const Op *plain_piece(const Cuts *cuts, int number, const Op *concat)
{
    const Op *load = region_plain_load(cuts->pieces[number]);
    Value *x = load ? op_operand(load, 0) : NULL;
    if (!x || !shape_provably_equal(value_shape(x), piece_shape(cuts, number)))
        return NULL;
    Index wanted = region_index(&concat->regions[0]), at = op_index(load, "at");
    wanted.at[cuts->axis] = dim_sub(wanted.at[cuts->axis], cuts->starts[number]);
    return shape_provably_equal(at, wanted) ? load : NULL;
}

static Value *build_piece(Builder *b, const Cuts *cuts, int number, const Op *concat)
{
    Space piece = generate_begin(b, piece_shape(cuts, number));
    Index at = piece.index;
    at.at[cuts->axis] = dim_add(at.at[cuts->axis], cuts->starts[number]);
    Value *y = generate_end(b, piece, region_inline(b, &concat->regions[0], at, NO_VALUES));
    y->type = type_with_layout(b->ctx, y->type, op_result(concat)->type->layout);
    kernel_simplify(b->arena, piece.op);
    return y;
}

static void try_joining(PassContext *pass, Op *concat)
{
    Cuts cuts = {concat->regions[0].indices, .axis = -1};
    if (!find_cuts(&cuts, &concat->regions[0], dim_const(pass->ctx, 0)) || cuts.count < 2)
        return;
    cuts.starts[cuts.count] = cuts.own.at[cuts.axis]->extent;
    Value *pieces[MOST_PIECES];
    double saved = 0;
    for (int i = 0; i < cuts.count; i++) {
        if (!dim_provably_at_most(cuts.starts[i], cuts.starts[i + 1]))
            return;
        const Op *load = plain_piece(&cuts, i, concat);
        pieces[i] = load ? op_operand(load, 0) : NULL;
        if (load && can_move_into(pieces[i], op_result(concat)->type, &load->operands[0]))
            saved += (double)dim_estimate(shape_count(pass->ctx, value_shape(pieces[i])));
    }
    if (saved < LEAST_SAVED)
        REMARK(REMARK_MISSED, pass_join_in_place.name, concat,
               "%s is copied: only %.0f of its elements could be written in place",
               op_place(concat), saved);
    if (saved < LEAST_SAVED || !change_allowed(pass, concat))
        return;
    REMARK(REMARK_DONE, pass_join_in_place.name, concat, "the pieces of %s are written in place",
           op_place(concat));
    Builder b = pass_builder(pass, concat);
    for (int i = 0; i < cuts.count; i++)
        pieces[i] = pieces[i] ? pieces[i] : build_piece(&b, &cuts, i, concat);
    op_replace(concat,
               build_value(&b, TILE_JOIN, op_result(concat)->type, (Values){cuts.count, pieces},
                           ATTRS({"axis", attr_int(b.ctx, cuts.axis)})));
}

static bool run(PassContext *pass, Op *func)
{
    const Target *target = module_target(pass->module);
    if (!target || target->arch == ARCH_NVPTX || has_late_sizes(func))
        return target;
    FOR_OPS(op, &func->regions[0])
        if (op_is(op, TILE_GENERATE) && is_open_kernel(op) && !is_appended(op_result(op)))
            try_joining(pass, op);
    return true;
}

const Pass pass_join_in_place = {
    "join-in-place", "Have kernels write the pieces of a concatenation where they belong", AT_TILE,
    .run = run};
