/* Fourier transforms of any length, in n log n steps.
 *
 * A power of two is transformed in place by radix-2 butterflies. Any other length, and one that
 * only the run knows, becomes a circular convolution with a chirp (Bluestein), which is padded to a
 * power of two. Going there by decimation in frequency and back by decimation in time needs no
 * reordering. Signals are interleaved in blocks, so that a vector transforms several at once. */
#include "dialects/graph/definitions/steps.h"

#include <math.h>

enum { LONGEST_PLAIN_SUM = 16, BLOCK_SIGNALS = 16 };
/* The axes of the memory that is transformed in place. */
enum { BLOCK, PLACE, PART, LANE };

typedef struct Complex {
    Value *part[2];
} Complex;

static Complex combine(Builder *b, int code, Complex x, Complex y)
{
    for (int p = 0; p < 2; p++)
        x.part[p] = arith_binary(b, code, x.part[p], y.part[p]);
    return x;
}

static Complex conjugate(Builder *b, Complex x)
{
    return (Complex){{x.part[0], arith_unary(b, ARITH_NEG, x.part[1])}};
}

static Complex times(Builder *b, Complex x, Complex y)
{
    Complex straight = combine(b, ARITH_MUL, x, y);
    Complex crossed = combine(b, ARITH_MUL, x, (Complex){{y.part[1], y.part[0]}});
    Value *real = arith_binary(b, ARITH_SUB, straight.part[0], straight.part[1]);
    return (Complex){{real, arith_binary(b, ARITH_ADD, crossed.part[0], crossed.part[1])}};
}

static Value *part_of(Builder *b, Complex x, Dim part)
{
    return arith_select(b, with_number(b, ARITH_EQ, arith_index(b, part), 0), x.part[0], x.part[1]);
}

/* The parts lie along the axis after `axis`, along which `position` counts unless it is NULL. */
static Complex load_complex(Builder *b, Value *x, Index at, int axis, Value *position)
{
    Complex z;
    for (int p = 0; p < 2; p++) {
        at.at[axis + 1] = dim_const(b->ctx, p);
        z.part[p] = position ? load_along(b, x, at, axis, position) : tile_load(b, x, at);
    }
    return z;
}

static Complex table_entry(Builder *b, Value *table, Dim position)
{
    return load_complex(b, table, SHAPE(position, position), 0, NULL);
}

/* One part of exp(-2 pi i * numerator / period), from two i64. */
static Value *root_of_unity(Builder *b, Value *numerator, Value *period, Dim part, Elem elem)
{
    Value *turns = arith_cast(b, arith_binary(b, ARITH_REM, numerator, period), ELEM_F64);
    turns = arith_binary(b, ARITH_DIV, turns, arith_cast(b, period, ELEM_F64));
    turns = arith_binary(b, ARITH_ADD, turns, scale_by(b, size_as(b, part, ELEM_F64), 0.25));
    return arith_cast(b, arith_unary(b, ARITH_COS, scale_by(b, turns, 2 * M_PI)), elem);
}

typedef struct Plan {
    Value *signals; /* [count, length, 2] */
    Dim count, length;
    Dim reach, room; /* the padded length is the last power of two up to `reach`, and fits `room` */
    Elem elem;
    Value *twiddles;
} Plan;

static Value *stage_count(Builder *b, const Plan *plan)
{
    return floor_log2(b, arith_index(b, plan->reach));
}

static Value *power_of_two(Builder *b, Value *exponent)
{
    return arith_binary(b, ARITH_SHL, integer(b, 1), exponent);
}

static Value *roots_table(Builder *b, const Plan *plan, Dim count, bool of_padded)
{
    Space y = generate_begin(b, SHAPE(count, dim_const(b->ctx, 2)));
    Value *period =
        of_padded ? power_of_two(b, stage_count(b, plan)) : arith_index(b, plan->length);
    Value *k = arith_index(b, y.index.at[0]);
    return generate_end(b, y, root_of_unity(b, k, period, y.index.at[1], plan->elem));
}

static Value *plain_sums(Builder *b, const Plan *plan)
{
    Value *roots = roots_table(b, plan, plan->length, false);
    Space y = generate_begin(b, value_shape(plan->signals));
    Space j = reduce_begin(b, REDUCE_ADD, SHAPE(plan->length));
    Complex x = load_complex(b, plan->signals, with_axis(y.index, 1, j.index.at[0]), 1, NULL);
    Dim power = dim_mod(dim_mul(j.index.at[0], y.index.at[1]), plan->length);
    Value *term = part_of(b, times(b, x, table_entry(b, roots, power)), y.index.at[2]);
    return generate_end(b, y, reduce_end(b, j, term));
}

static Complex read_complex(Builder *b, Index task, Value *place)
{
    Complex z;
    for (int p = 0; p < 2; p++)
        z.part[p] = read_along(b, with_axis(task, PART, dim_const(b->ctx, p)), PLACE, place);
    return z;
}

static void write_complex(Builder *b, Complex z, Index task, Value *place)
{
    for (int p = 0; p < 2; p++)
        write_along(b, z.part[p], with_axis(task, PART, dim_const(b->ctx, p)), PLACE, place);
}

/* Butterfly `number` of the stage whose pairs lie 2^`level` apart. */
static void butterfly(Builder *b, const Plan *plan, Index task, Value *level, Dim number, bool back)
{
    Value *half = power_of_two(b, level);
    Value *low = with_size(b, ARITH_AND, with_number(b, ARITH_SUB, half, 1), number);
    Value *top = arith_binary(b, ARITH_SUB, arith_index(b, dim_mulc(number, 2)), low);
    Value *bottom = arith_binary(b, ARITH_ADD, top, half);
    Value *spread = arith_binary(b, ARITH_SUB, stage_count(b, plan), level);
    Value *power = arith_binary(b, ARITH_SHL, low, with_number(b, ARITH_SUB, spread, 1));
    Complex twiddle = load_complex(b, plan->twiddles, index_new(b->ctx, 2), 0, power);
    Complex x = read_complex(b, task, top), y = read_complex(b, task, bottom);
    y = back ? times(b, y, conjugate(b, twiddle)) : y;
    write_complex(b, combine(b, ARITH_ADD, x, y), task, top);
    Complex difference = combine(b, ARITH_SUB, x, y);
    write_complex(b, back ? difference : times(b, difference, twiddle), task, bottom);
}

/* To frequencies whose bits are reversed, or `back` from them without dividing by the length. */
static void butterflies(Builder *b, const Plan *plan, Index task, bool back)
{
    Value *count = stage_count(b, plan);
    Value *pairs = with_number(b, ARITH_SHR, power_of_two(b, count), 1);
    Loop stages = repeat_begin(b, count, plan->room, NO_VALUES);
    Value *level = back ? arith_index(b, stages.index)
                        : with_size(b, ARITH_SUB, count, dim_addc(stages.index, 1));
    Loop each = repeat_begin(b, pairs, plan->room, NO_VALUES);
    butterfly(b, plan, task, level, each.index, back);
    repeat_end(b, each, NO_VALUES);
    repeat_end(b, stages, NO_VALUES);
}

static Space work_begin(Builder *b, const Plan *plan, Dim count)
{
    return update_begin(b, SHAPE(dim_ceil_divc(count, BLOCK_SIGNALS), plan->room,
                                 dim_const(b->ctx, 2), dim_minc(count, BLOCK_SIGNALS)));
}

static Index work_steps(Builder *b, const Plan *plan, Space work, Value *element)
{
    Shape tasks = rows_along(rows_along(region_extents(b->region), PLACE), PART);
    Index task = update_steps(b, work, element, tasks);
    butterflies(b, plan, task, false);
    return task;
}

static Value *chirp(Builder *b, const Plan *plan, Value *position, Dim part)
{
    Value *square = arith_binary(b, ARITH_MUL, position, position);
    return root_of_unity(b, square, arith_index(b, dim_mulc(plan->length, 2)), part, plan->elem);
}

/* The transform of the conjugate chirp, mirrored about 0, and divided by the padded length. */
static Value *chirp_spectrum(Builder *b, const Plan *plan)
{
    Space work = work_begin(b, plan, dim_const(b->ctx, 1));
    Value *padded = power_of_two(b, stage_count(b, plan));
    Value *distance = with_size(b, ARITH_SUB, padded, work.index.at[PLACE]);
    distance = with_size(b, ARITH_MIN, distance, work.index.at[PLACE]);
    Value *element = chirp(b, plan, distance, work.index.at[PART]);
    element = part_of(b, conjugate(b, (Complex){{element, element}}), work.index.at[PART]);
    work_steps(b, plan, work,
               arith_binary(b, ARITH_DIV, element, arith_cast(b, padded, plan->elem)));
    return update_end(b, work);
}

static void convolve(Builder *b, const Plan *plan, Index task, Value *spectrum)
{
    Loop each = repeat_begin(b, power_of_two(b, stage_count(b, plan)), plan->room, NO_VALUES);
    Value *place = arith_index(b, each.index);
    Complex factor = load_complex(b, spectrum, index_new(b->ctx, task.rank), PLACE, place);
    write_complex(b, times(b, read_complex(b, task, place), factor), task, place);
    repeat_end(b, each, NO_VALUES);
    butterflies(b, plan, task, true);
}

/* Transforms the signals; or, with `chirps`, multiplies them by those and convolves them. */
static Value *transform_in_blocks(Builder *b, const Plan *plan, Value *chirps)
{
    Value *spectrum = chirps ? chirp_spectrum(b, plan) : NULL;
    Space work = work_begin(b, plan, plan->count);
    Index at = work.index;
    Index from = SHAPE(dim_add(dim_mulc(at.at[BLOCK], BLOCK_SIGNALS), at.at[LANE]), at.at[PLACE],
                       at.at[PART]);
    Op *inside = choice_begin(
        b, SHAPE(dim_below(from.at[0], plan->count), dim_below(from.at[1], plan->length)));
    Complex x = load_complex(b, plan->signals, from, 1, NULL);
    x = chirps ? times(b, x, table_entry(b, chirps, at.at[PLACE])) : x;
    choice_else(b, inside, part_of(b, x, at.at[PART]));
    Value *element = choice_end(b, inside, arith_float(b, x.part[0]->type, 0));
    Index task = work_steps(b, plan, work, element);
    if (chirps)
        convolve(b, plan, task, spectrum);
    return update_end(b, work);
}

static Index place_in_work(Index at)
{
    return SHAPE(dim_divc(at.at[0], BLOCK_SIGNALS), at.at[1], at.at[2],
                 dim_modc(at.at[0], BLOCK_SIGNALS));
}

static Value *radix_two(Builder *b, const Plan *plan)
{
    int bits = __builtin_ctzll((uint64_t)plan->length->number);
    Space each = generate_begin(b, SHAPE(plan->length));
    Value *k = arith_index(b, each.index.at[0]), *reversed = integer(b, 0);
    for (int i = 0; i < bits; i++) {
        Value *bit = with_number(b, ARITH_AND, with_number(b, ARITH_SHR, k, i), 1);
        reversed = arith_binary(b, ARITH_OR, with_number(b, ARITH_SHL, reversed, 1), bit);
    }
    Value *places = generate_end(b, each, reversed), *work = transform_in_blocks(b, plan, NULL);
    Space y = generate_begin(b, value_shape(plan->signals));
    Value *place = tile_load(b, places, SHAPE(y.index.at[1]));
    return generate_end(b, y, load_along(b, work, place_in_work(y.index), PLACE, place));
}

static Value *bluestein(Builder *b, const Plan *plan)
{
    Space each = generate_begin(b, SHAPE(plan->length, dim_const(b->ctx, 2)));
    Value *position = arith_index(b, each.index.at[0]);
    Value *chirps = generate_end(b, each, chirp(b, plan, position, each.index.at[1]));
    Value *work = transform_in_blocks(b, plan, chirps);
    Space y = generate_begin(b, value_shape(plan->signals));
    Complex sum = load_complex(b, work, place_in_work(y.index), PLACE, NULL);
    sum = times(b, sum, table_entry(b, chirps, y.index.at[1]));
    return generate_end(b, y, part_of(b, sum, y.index.at[2]));
}

/* The forward transforms of [count, length, 2], in that shape. */
static Value *transform(Builder *b, Value *signals)
{
    Dim n = value_shape(signals).at[1];
    Plan plan = {signals, value_shape(signals).at[0], n, .elem = value_elem(signals)};
    if (n->high <= LONGEST_PLAIN_SUM)
        return plain_sums(b, &plan);
    bool is_power = dim_is_const(n) && !(n->number & (n->number - 1));
    plan.room = plan.reach = is_power ? n : dim_maxc(dim_addc(dim_mulc(n, 4), -3), 1);
    if (dim_is_const(plan.reach))
        plan.room = dim_const(b->ctx, INT64_C(1) << ilogb((double)plan.reach->number));
    plan.twiddles = roots_table(b, &plan, dim_ceil_divc(plan.room, 2), true);
    return is_power ? radix_two(b, &plan) : bluestein(b, &plan);
}

static bool require_signal(Builder *b, const Op *op, Dim length)
{
    Shape x = value_shape(op_operand(op, 0));
    Dim parts = x.at[x.rank - 1];
    const char *problem = arena_printf(b->arena, "the last axis of %s must have 1 or 2 elements",
                                       shape_string(b->ctx, x));
    return require_at_most(b, op, dim_const(b->ctx, 1), parts, "%s", problem) &&
           require_at_most(b, op, parts, dim_const(b->ctx, 2), "%s", problem) &&
           require_at_most(b, op, dim_const(b->ctx, 1), length, "a transform cannot be empty") &&
           require_at_most(b, op, length, dim_const(b->ctx, LARGEST_SIZE),
                           "a transform cannot be longer than %d", LARGEST_SIZE);
}

/* `x`, or its negative where the dimension `odd`, which is 0 or 1, is 1. */
static Value *negated_if(Builder *b, Value *x, Dim odd)
{
    return with_size(b, ARITH_MUL, x, dim_addc(dim_mulc(odd, -2), 1));
}

static bool read_dft(Builder *b, const DFTOp *op, int *axis, Dim *length)
{
    Shape x = value_shape(op->x);
    Ints given = {1, (int64_t[]){-2}};
    if (!require_single(b, op->op, 2) || (op->axis && !read_ints(b, op->op, op->axis, &given)))
        return false;
    int64_t number = given.at[0];
    if (!require_axis(op->op, x.rank, &number))
        return false;
    *axis = (int)number;
    if (*axis == x.rank - 1)
        return op_error(op->op, "the last axis holds the parts of a number, and is not a signal's");
    *length = op->inverse && op->onesided ? dim_mulc(dim_addc(x.at[*axis], -1), 2) : x.at[*axis];
    return (!op->dft_length || read_count(b, op->op, 1, 1, length)) &&
           require_signal(b, op->op, *length);
}

/* The inverse is the conjugate of the transform of the conjugate, over the length. The missing half
 * of a one-sided spectrum is the conjugate of its mirror image. */
Value *expand_dft(Builder *b, const DFTOp *op)
{
    int axis = 0, last = value_rank(op->x) - 1;
    Dim n = NULL, two = dim_const(b->ctx, 2);
    if (!read_dft(b, op, &axis, &n))
        return NULL;
    bool to_real = op->inverse && op->onesided;
    Shape batch = rows_along(rows_along(value_shape(op->x), axis), last);
    Space each = generate_begin(b, SHAPE(shape_count(b->ctx, batch), n, two));
    Dim j = each.index.at[1], flips = op->inverse ? each.index.at[2] : dim_const(b->ctx, 0);
    if (to_real) {
        flips = dim_mul(flips, dim_maxc(dim_minc(dim_sub(n, dim_mulc(j, 2)), 1), 0));
        j = dim_min(j, dim_sub(n, j));
    }
    Index from = with_axis(index_delinearize(each.index.at[0], batch), axis, j);
    Value *element = load_or_zero(b, op->x, with_axis(from, last, each.index.at[2]));
    Value *spectra = transform(b, generate_end(b, each, negated_if(b, element, flips)));

    Shape shape =
        with_axis(batch, axis, op->onesided && !to_real ? dim_addc(dim_divc(n, 2), 1) : n);
    Space y = generate_begin(b, to_real ? shape : with_axis(shape, last, two));
    Dim signal =
        index_linearize(b->ctx, with_zero_axis(with_zero_axis(y.index, axis), last), batch);
    element = tile_load(b, spectra, SHAPE(signal, y.index.at[axis], y.index.at[last]));
    if (op->inverse)
        element = with_size(b, ARITH_DIV, negated_if(b, element, y.index.at[last]), n);
    return generate_end(b, y, arith_cast(b, element, value_elem(op->x)));
}

static bool read_frames(Builder *b, const STFTOp *op, Dim *step, Dim *length)
{
    Shape x = value_shape(op->x);
    if (x.rank != 3 || (op->window && value_rank(op->window) != 1))
        return op_error(op->op,
                        "takes signals of [batch, length, 1 or 2] and a window of one axis");
    *length = op->window ? value_shape(op->window).at[0] : x.at[1];
    Dim given = *length;
    if (!read_count(b, op->op, 1, 1, step) ||
        (op->frame_length && !read_count(b, op->op, 3, 1, &given)) ||
        (op->window && !require_equal(b, op->op, given, *length,
                                      "`frame_length` must be the length of `window`")))
        return false;
    *length = op->window ? simpler_size(given, *length) : given;
    return require_signal(b, op->op, *length) &&
           require_at_most(b, op->op, *length, x.at[1], "a frame is longer than signals of %s",
                           shape_string(b->ctx, x));
}

Value *expand_stft(Builder *b, const STFTOp *op)
{
    Dim step = NULL, n = NULL, two = dim_const(b->ctx, 2);
    if (!read_frames(b, op, &step, &n))
        return NULL;
    Shape x = value_shape(op->x);
    Shape frames = SHAPE(x.at[0], dim_addc(dim_div(dim_maxc(dim_sub(x.at[1], n), 0), step), 1));
    Space each = generate_begin(b, SHAPE(shape_count(b->ctx, frames), n, two));
    Index frame = index_delinearize(each.index.at[0], frames);
    Dim time = dim_add(dim_mul(frame.at[1], step), each.index.at[1]);
    Value *element = load_or_zero(b, op->x, SHAPE(frame.at[0], time, each.index.at[2]));
    if (op->window)
        element = arith_binary(b, ARITH_MUL, element,
                               load_widened(b, op->window, SHAPE(each.index.at[1])));
    Value *spectra = transform(b, generate_end(b, each, element));

    Dim bins = op->onesided ? dim_addc(dim_divc(n, 2), 1) : n;
    Space y = generate_begin(b, shape_concat(frames, SHAPE(bins, two)));
    Dim signal = index_linearize(b->ctx, shape_slice(y.index, 0, 2), frames);
    element = tile_load(b, spectra, SHAPE(signal, y.index.at[2], y.index.at[3]));
    return generate_end(b, y, arith_cast(b, element, value_elem(op->x)));
}
