/* The packing of narrow weights, and the loads that undo it. */
#include "lowering/cpu/codes.h"

#include "lowering/cpu/cpu.h"

enum { GROUP, STRIP, TAP, STEP, COLUMN };
enum { WORD_BITS = 32, FEWEST_WEIGHTS = 2048, PREFETCH_BYTES = 8 << 10 };
/* What a widened block should take, and what it may if there are many taps. */
enum { WIDE_BYTES = 48 << 10, MOST_WIDE_BYTES = 112 << 10 };

bool codes_find(const ProductView *view, NarrowWeights *found)
{
    Shape weights = shape_concat(SHAPE(view->groups, view->columns, view->depth), view->taps);
    return narrow_weights_find(view, found) &&
           shape_count(view->op->ctx, weights)->number >= FEWEST_WEIGHTS;
}

static bool has_words(const PackedCodes *packed, NarrowPart part)
{
    return part == NARROW_CODE && packed->weights.elems[part] == ELEM_U8;
}

static int steps_in_word(const PackedCodes *packed)
{
    return WORD_BITS / (STRIP_VECTORS * packed->weights.bits);
}

/* codes_load reaches into one more. */
static Dim word_count(const PackedCodes *packed, Dim steps)
{
    return dim_addc(dim_divc(steps, steps_in_word(packed)), steps_in_word(packed) > 1);
}

static Value *part_at(Packing *packing, const PackedCodes *packed, const ProductView *view,
                      NarrowPart part, Index at)
{
    Dim column =
        dim_add(dim_mulc(at.at[STRIP], STRIP_VECTORS * (int64_t)packed->lanes), at.at[COLUMN]);
    Dim c = part == NARROW_CODE ? at.at[STEP] : dim_mulc(at.at[STEP], packed->weights.block);
    Index tap = index_delinearize(at.at[TAP], view->taps);
    Shape inside = SHAPE(dim_below(column, view->columns), dim_below(c, view->depth));
    return narrow_weights_part(packing, &packed->weights, part,
                               product_weight_index(view, at.at[GROUP], column, tap, c), inside);
}

static Value *word_at(Packing *packing, const PackedCodes *packed, const ProductView *view,
                      Index at)
{
    Builder *b = &packing->b;
    int bits = packed->weights.bits;
    Value *word = NULL;
    for (int field = 0; field < WORD_BITS / bits; field++) {
        Index own = at;
        own.at[STEP] =
            dim_addc(dim_mulc(at.at[STEP], steps_in_word(packed)), field / STRIP_VECTORS);
        own.at[COLUMN] = dim_addc(at.at[COLUMN], (int64_t)(field % STRIP_VECTORS) * packed->lanes);
        Value *code = arith_cast(b, part_at(packing, packed, view, NARROW_CODE, own), ELEM_U32);
        if (field)
            code =
                arith_binary(b, ARITH_SHL, code, arith_int(b, code->type, (int64_t)field * bits));
        word = word ? arith_binary(b, ARITH_OR, word, code) : code;
    }
    return word;
}

static Value *pack_part(const Emitter *e, const PackedCodes *packed, const ProductView *view,
                        NarrowPart part)
{
    Packing packing;
    Index at = packing_begin(&packing, e->b, packed->shapes[part]);
    Value *element = has_words(packed, part) ? word_at(&packing, packed, view, at)
                                             : part_at(&packing, packed, view, part, at);
    return packing_buffer(&packing, element, e->memory);
}

bool codes_pack(const Scheduled *kernel, const Emitter *e, PackedCodes *packed)
{
    Context *ctx = e->b->ctx;
    ProductView view = product_view(kernel->op);
    *packed = (PackedCodes){.target = kernel->target, .lanes = sum_type(kernel)->lanes};
    const NarrowWeights *w = &packed->weights;
    codes_find(&view, &packed->weights);
    Dim width = dim_const(ctx, (int64_t)STRIP_VECTORS * packed->lanes);
    Dim strips = dim_ceil_div(view.columns, width);
    Dim steps = dim_round_up(view.depth, ROUND_STEPS);
    bool is_integer = has_words(packed, NARROW_CODE);
    packed->shapes[NARROW_CODE] = SHAPE(view.groups, strips, shape_count(ctx, view.taps),
                                        is_integer ? word_count(packed, steps) : steps,
                                        is_integer ? dim_const(ctx, packed->lanes) : width);
    packed->shapes[NARROW_ZERO] = packed->shapes[NARROW_SCALE] =
        SHAPE(view.groups, strips, dim_const(ctx, 1), dim_ceil_divc(view.depth, w->block), width);
    const bool stored[] = {
        [NARROW_CODE] = true, [NARROW_ZERO] = w->has_zeros, [NARROW_SCALE] = is_integer};
    for (NarrowPart part = 0; part < NARROW_PART_COUNT; part++)
        if (stored[part] && !(packed->buffers[part] = pack_part(e, packed, &view, part)))
            return false;
    return true;
}

static Dim offset_of(const PackedCodes *packed, NarrowPart part, StripPlace at)
{
    Context *ctx = at.step->ctx;
    Dim zero = dim_const(ctx, 0);
    Index index = SHAPE(at.group, at.strip, at.tap, at.step, zero);
    if (has_words(packed, part))
        index.at[STEP] = dim_divc(at.step, steps_in_word(packed));
    if (part != NARROW_CODE) {
        index.at[TAP] = zero;
        index.at[STEP] = dim_divc(at.step, packed->weights.block);
    }
    return index_linearize(ctx, index, packed->shapes[part]);
}

static Value *shift_right(Builder *b, Value *words, Dim bits)
{
    if (dim_is(bits, 0))
        return words;
    Value *count = arith_cast(b, arith_index(b, bits), ELEM_U32);
    return arith_binary(b, ARITH_SHR, words, loop_splat(b, count, words->type->lanes));
}

/* A step's codes fill whole bytes, and a load from further on is cheaper than a shift. */
Value *codes_load(Builder *b, const PackedCodes *packed, StripPlace at)
{
    Value *words = loop_view_as(b, packed->buffers[NARROW_CODE], dim_const(b->ctx, 0), ELEM_U8);
    int size = elem_size(ELEM_U32), steps = steps_in_word(packed);
    Dim start = dim_add(dim_mulc(offset_of(packed, NARROW_CODE, at), size),
                        dim_mulc(dim_modc(at.step, steps), size / steps));
    return arith_bitcast(b, loop_load(b, words, start, size * packed->lanes, NULL), ELEM_U32);
}

Value *codes_load_part(Builder *b, const PackedCodes *packed, NarrowPart part, StripPlace at,
                       Dim vector)
{
    const Type *type = type_vector(b->ctx, ELEM_F32, packed->lanes);
    if (!packed->buffers[part])
        return arith_float(b, type, packed->weights.zero);
    Dim offset = dim_add(offset_of(packed, part, at), dim_mulc(vector, packed->lanes));
    Value *x = loop_load(b, packed->buffers[part], offset, packed->lanes, NULL);
    if (value_elem(x) == ELEM_F16 && target_widens_f16(packed->target))
        return build_value(b, LOOP_WIDEN_F16, type, VALUES(x), NO_ATTRS);
    return arith_cast(b, value_elem(x) == ELEM_U8 ? arith_cast(b, x, ELEM_I32) : x, ELEM_F32);
}

void codes_prefetch(Builder *b, const PackedCodes *packed, NarrowPart part, StripPlace at,
                    int64_t distance, int level)
{
    Value *buffer = packed->buffers[part];
    if (!buffer)
        return;
    int size = elem_size(value_elem(buffer));
    int bits = part == NARROW_CODE ? ROUND_STEPS * packed->weights.bits : 8 * size;
    Dim start = offset_of(packed, part, at);
    for (int line = 0; line < STRIP_VECTORS * packed->lanes * bits / 8; line += CACHE_LINE)
        loop_prefetch(b, buffer, dim_addc(start, (distance + line) / size), level);
}

void codes_widen(Builder *b, const PackedCodes *packed, StripPlace at, Dim vector, int steps,
                 Value **weights)
{
    int bits = packed->weights.bits;
    bool is_integer = has_words(packed, NARROW_CODE);
    Value *zero = is_integer ? codes_load_part(b, packed, NARROW_ZERO, at, vector) : NULL;
    Value *scale = is_integer ? codes_load_part(b, packed, NARROW_SCALE, at, vector) : NULL;
    for (int s = 0; s < steps; s++, at.step = dim_addc(at.step, 1)) {
        if (!is_integer) {
            weights[s] = codes_load_part(b, packed, NARROW_CODE, at, vector);
            continue;
        }
        Value *code = shift_right(b, codes_load(b, packed, at), dim_mulc(vector, bits));
        code = arith_binary(b, ARITH_AND, code, arith_int(b, code->type, (1 << bits) - 1));
        code = arith_cast(b, arith_bitcast(b, code, ELEM_I32), ELEM_F32);
        weights[s] = arith_binary(b, ARITH_MUL, arith_binary(b, ARITH_SUB, code, zero), scale);
    }
}

static int64_t bytes_of_step(const ProductView *view, int width)
{
    return shape_count(view->op->ctx, view->taps)->number * width * elem_size(ELEM_F32);
}

static int64_t whole_rounds(int64_t steps)
{
    return (steps + ROUND_STEPS - 1) / ROUND_STEPS * ROUND_STEPS;
}

int64_t wide_block_depth(const ProductView *view, int width, int64_t wanted)
{
    NarrowWeights weights;
    if (!codes_find(view, &weights))
        return wanted;
    int64_t depth = view->depth->number,
            most = whole_rounds(WIDE_BYTES / bytes_of_step(view, width) + 1);
    most = wanted && wanted < most ? wanted : most;
    int64_t blocks = (depth + most - 1) / most;
    return blocks == 1 ? 0 : whole_rounds((depth + blocks - 1) / blocks);
}

int64_t wide_block_bytes(const ProductView *view, int width, int64_t block_depth)
{
    NarrowWeights weights;
    if (block_depth % ROUND_STEPS || !codes_find(view, &weights))
        return 0;
    int64_t steps = block_depth ? block_depth : whole_rounds(view->depth->number);
    return steps <= MOST_WIDE_BYTES / bytes_of_step(view, width)
               ? steps * bytes_of_step(view, width)
               : 0;
}

void wide_block_fill(Builder *b, const WideBlock *block, Dim group, Dim panel, Dim first, Dim steps)
{
    const PackedCodes *packed = &block->packed;
    Shape codes = packed->shapes[NARROW_CODE];
    Nest rounds = nest_begin(b, SHAPE(codes.at[TAP], dim_ceil_divc(steps, ROUND_STEPS)), NULL, 0);
    Dim tap = rounds.index.at[0], done = dim_mulc(rounds.index.at[1], ROUND_STEPS);
    for (int v = 0; v < block->vectors; v++) {
        Dim number = dim_addc(dim_mulc(panel, block->vectors), v);
        Dim strip = dim_min(dim_divc(number, STRIP_VECTORS), dim_addc(codes.at[STRIP], -1));
        StripPlace at = {group, strip, tap, dim_add(first, done)};
        if (v % STRIP_VECTORS == 0)
            codes_prefetch(b, packed, NARROW_CODE, at, PREFETCH_BYTES, 2);
        Value *weights[ROUND_STEPS];
        codes_widen(b, packed, at, dim_modc(number, STRIP_VECTORS), ROUND_STEPS, weights);
        for (int s = 0; s < ROUND_STEPS; s++) {
            Dim step = dim_add(dim_mul(tap, block->depth), dim_addc(done, s));
            Dim place = dim_addc(dim_mulc(step, block->vectors), v);
            loop_store(b, weights[s], block->buffer, dim_mulc(place, packed->lanes), NULL);
        }
    }
    nest_end(b, &rounds, NULL, 0);
}
