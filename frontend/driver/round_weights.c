/* The scale that just covers a block is seldom the best: a little clipping, or a grid that happens
 * to fit, leaves less error. So a dozen grids are tried, each with the scale that least squares
 * gives for its codes. Lines go side by side, so that the C compiler makes vectors of them. */
#include "frontend/driver/round_weights.h"

#include <math.h>

enum { SIDE_BY_SIDE = 16, GRIDS = 12 };
/* Where the grids put a block's extreme, in steps beyond the last code. */
static const float first_overshoot = -1.25F, overshoot_step = 0.25F;

typedef float Lines[SIDE_BY_SIDE];

static float weight_at(Elem elem, const char *bytes, int64_t position)
{
    if (elem != ELEM_F32)
        return (float)scalar_load(elem, bytes + position * elem_size(elem)).f;
    float weight;
    memcpy(&weight, bytes + position * (int64_t)sizeof weight, sizeof weight);
    return weight;
}

bool weights_magnitude(const Attr *weights, double *greatest)
{
    const char *bytes = blob_acquire(weights->blob);
    if (!bytes)
        return false;
    Elem elem = weights->type->elem;
    int64_t count = (int64_t)weights->blob->size / elem_size(elem);
    float most = 0;
    bool has_nan = false;
    for (int64_t i = 0; i < count; i++) {
        float size = fabsf(weight_at(elem, bytes, i));
        most = size > most ? size : most;
        has_nan |= isnan(size);
    }
    blob_release(weights->blob);
    *greatest = has_nan ? NAN : most;
    return true;
}

static int64_t block_count(const Rounding *r)
{
    return (r->depth + r->block - 1) / r->block;
}

/* One block of some neighbouring lines. Beyond the matrix it has zeros. */
typedef struct Patch {
    int64_t line, block;
    int lines;
    Lines *weights;
} Patch;

static void read_patch(const Rounding *r, const char *bytes, Patch *p)
{
    memset(p->weights, 0, (size_t)r->block * sizeof(Lines));
    int64_t line_step = r->lines_first ? r->depth : 1, step = r->lines_first ? 1 : r->lines;
    for (int64_t k = 0, c = p->block * r->block; k < r->block && c < r->depth; k++, c++)
        for (int l = 0; l < p->lines; l++)
            p->weights[k][l] =
                weight_at(r->weights->type->elem, bytes, (p->line + l) * line_step + c * step);
}

static bool visit_patches(const Rounding *r, void (*visit)(const Rounding *, Patch *, void *),
                          void *user)
{
    const char *bytes = blob_acquire(r->weights->blob);
    if (!bytes)
        return false;
    Patch p = {.weights = job_realloc(NULL, (size_t)r->block * sizeof(Lines))};
    int64_t across = (r->lines + SIDE_BY_SIDE - 1) / SIDE_BY_SIDE, blocks = block_count(r);
    for (int64_t i = 0; i < across * blocks; i++) { /* in the order of memory */
        p.line = (r->lines_first ? i / blocks : i % across) * SIDE_BY_SIDE;
        p.block = r->lines_first ? i % blocks : i / across;
        p.lines = r->lines - p.line < SIDE_BY_SIDE ? (int)(r->lines - p.line) : SIDE_BY_SIDE;
        read_patch(r, bytes, &p);
        visit(r, &p, user);
    }
    job_free(p.weights);
    blob_release(r->weights->blob);
    return true;
}

/* Eight bits do without -128, as integer kernels and other tools expect. */
static float lowest_code(const Rounding *r)
{
    return r->code == ELEM_I4 ? -8 : -127;
}

static float highest_code(const Rounding *r)
{
    return r->code == ELEM_I4 ? 7 : 127;
}

static inline float nearest_code(float steps, float lowest, float highest)
{
    const float no_fraction = 0x1.8p23F;
    steps = (steps + no_fraction) - no_fraction;
    steps = steps > lowest ? steps : lowest;
    return steps < highest ? steps : highest;
}

/* Divides each line by the number that brings it into [-1, 1]. With four bits, the extreme is
 * turned to the side that has one more code. */
static void normalize(const Rounding *r, Patch *p, float *unit)
{
    Lines low = {0}, high = {0};
    for (int64_t k = 0; k < r->block; k++) {
        for (int l = 0; l < SIDE_BY_SIDE; l++) {
            low[l] = p->weights[k][l] < low[l] ? p->weights[k][l] : low[l];
            high[l] = p->weights[k][l] > high[l] ? p->weights[k][l] : high[l];
        }
    }
    Lines divisor;
    for (int l = 0; l < SIDE_BY_SIDE; l++) {
        unit[l] = -low[l] >= high[l] ? -low[l] : r->code == ELEM_I4 ? -high[l] : high[l];
        divisor[l] = unit[l] == 0 ? 1 : unit[l];
    }
    for (int64_t k = 0; k < r->block; k++)
        for (int l = 0; l < SIDE_BY_SIDE; l++)
            p->weights[k][l] /= divisor[l];
}

static void choose_scales(const Rounding *r, Patch *p, void *user)
{
    (void)user;
    float lowest = lowest_code(r), highest = highest_code(r);
    Lines unit, best = {0};
    double least[SIDE_BY_SIDE];
    normalize(r, p, unit);
    for (int grid = 0; grid < GRIDS; grid++) {
        float steps = first_overshoot + overshoot_step * (float)grid - lowest;
        /* Errors are summed, and not weights, since those would cancel all but a few digits. */
        Lines squares = {0}, along = {0}, errors = {0};
        for (int64_t k = 0; k < r->block; k++) {
            for (int l = 0; l < SIDE_BY_SIDE; l++) {
                float exact = p->weights[k][l] * steps;
                float code = nearest_code(exact, lowest, highest), error = exact - code;
                squares[l] += code * code;
                along[l] += error * code;
                errors[l] += error * error;
            }
        }
        for (int l = 0; l < p->lines; l++) {
            float stretch = squares[l] > 0 ? along[l] / squares[l] : 0;
            double error = (errors[l] - stretch * along[l]) / (steps * steps);
            if (!grid || error < least[l]) {
                least[l] = error;
                best[l] = (1 + stretch) / steps;
            }
        }
    }
    for (int l = 0; l < p->lines; l++)
        r->scales[(p->line + l) * block_count(r) + p->block] =
            (float)scalar_cast(ELEM_F64, (Scalar){.f = best[l] * unit[l]}, r->scale).f;
}

const Rounding *rounding_choose(Context *ctx, Rounding wanted)
{
    wanted.scales = ARENA_NEW(&ctx->arena, float, wanted.lines *block_count(&wanted));
    if (!visit_patches(&wanted, choose_scales, NULL))
        return NULL;
    return arena_copy(&ctx->arena, &wanted, sizeof wanted);
}

static const Type *matrix_type(Context *ctx, Elem elem, CodeOrder order, int64_t lines,
                               int64_t length)
{
    Dim across = dim_const(ctx, lines), along = dim_const(ctx, length);
    return type_tensor(ctx, elem,
                       order == DEPTH_FIRST ? SHAPE(along, across) : SHAPE(across, along));
}

const Attr *rounded_scales(Context *ctx, const Rounding *r, CodeOrder order, Elem elem)
{
    int64_t blocks = block_count(r), size = elem_size(elem);
    size_t total = (size_t)(r->lines * blocks * size);
    char *bytes = arena_alloc(&ctx->arena, total);
    for (int64_t i = 0; i < r->lines * blocks; i++) {
        int64_t from = order == DEPTH_FIRST ? i % r->lines * blocks + i / r->lines : i;
        scalar_store(elem, bytes + i * size, (Scalar){.f = r->scales[from]});
    }
    return attr_tensor(ctx, matrix_type(ctx, elem, order, r->lines, blocks),
                       blob_borrow(ctx, bytes, total));
}

typedef struct Codes {
    const Rounding *rounding;
    CodeOrder order;
    int64_t length; /* of a line, in bytes */
    uint8_t *bytes;
} Codes;

static void write_codes(const Rounding *r, Patch *p, void *user)
{
    const Codes *codes = user;
    float lowest = lowest_code(r), highest = highest_code(r);
    Lines scales;
    for (int l = 0; l < SIDE_BY_SIDE; l++) {
        float scale = l < p->lines ? r->scales[(p->line + l) * block_count(r) + p->block] : 0;
        scales[l] = scale == 0 ? INFINITY : scale;
    }
    int bits = elem_bits(r->code), in_byte = codes->order == IN_BLOCKS ? 8 / bits : 1;
    int offset = codes->order == IN_BLOCKS ? 1 << (bits - 1) : 0;
    int64_t line_step = codes->order == DEPTH_FIRST ? 1 : codes->length;
    int64_t c = p->block * r->block;
    for (int64_t k = 0; k < r->block && c < codes->length * in_byte; k++, c++) {
        int numbers[SIDE_BY_SIDE], shift = (int)(c % in_byte) * bits;
        for (int l = 0; l < SIDE_BY_SIDE; l++)
            numbers[l] = (int)nearest_code(p->weights[k][l] / scales[l], lowest, highest) + offset;
        uint8_t *byte = codes->bytes + p->line * line_step +
                        (codes->order == DEPTH_FIRST ? c * r->lines : c / in_byte);
        for (int l = 0; l < p->lines; l++, byte += line_step)
            *byte = (uint8_t)((shift ? *byte : 0) | (numbers[l] & ((1 << bits) - 1)) << shift);
    }
}

static bool fill_codes(void *closure, void *bytes)
{
    Codes *codes = closure;
    codes->bytes = bytes;
    return visit_patches(codes->rounding, write_codes, codes);
}

const Attr *rounded_codes(Context *ctx, const Rounding *r, CodeOrder order)
{
    Codes *codes = ARENA_NEW(&ctx->arena, Codes, 1);
    *codes =
        (Codes){r, order,
                .length = order == IN_BLOCKS ? block_count(r) * r->block * elem_bits(r->code) / 8
                                             : r->depth};
    const Type *type =
        matrix_type(ctx, order == IN_BLOCKS ? ELEM_U8 : r->code, order, r->lines, codes->length);
    Blob *blob = blob_lazy(ctx, (size_t)(r->lines * codes->length), r->weights->blob->depth + 1,
                           fill_codes, codes);
    return attr_tensor(ctx, type, blob);
}
