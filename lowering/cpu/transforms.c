/* Winograd's matrices come from Cook and Toom's construction: evaluate two polynomials at some
 * points and at infinity, multiply, and interpolate. For F(4 x 4) the points 0, ±5/8 and ±3/2 give
 * a quarter of the error of the usual 0, ±1 and ±2. */
#include "lowering/cpu/transforms.h"

#include "lowering/emit/vectorize.h"

#include <math.h>

/* The coefficients of the product of (x - p) over all points but the one numbered `omitted`. */
static void vanishing_polynomial(const double *points, int count, int omitted, double *coefficients)
{
    coefficients[0] = 1;
    for (int p = 0, degree = 0; p < count; p++) {
        if (p == omitted)
            continue;
        for (int i = ++degree; i >= 0; i--)
            coefficients[i] = (i ? coefficients[i - 1] : 0) - points[p] * coefficients[i];
    }
}

static const double few_points[] = {0, 1, -1};

static Transform cook_toom(int outputs, const double *points)
{
    int count = outputs + 1, side = count + 1;
    Transform t = {.input = {.rows = side, .columns = side},
                   .filter = {.rows = side, .columns = FILTER_SIDE},
                   .output = {.rows = outputs, .columns = side}};
    for (int p = 0; p < count; p++) {
        double scale = 1;
        for (int other = 0; other < count; other++)
            scale *= other == p ? 1 : points[p] - points[other];
        for (int i = 0; i < FILTER_SIDE; i++)
            t.filter.at[p][i] = pow(points[p], i) / scale;
        for (int i = 0; i < outputs; i++)
            t.output.at[i][p] = pow(points[p], i);
    }
    for (int p = 0; p < side; p++)
        vanishing_polynomial(points, count, p, t.input.at[p]);
    t.filter.at[count][FILTER_SIDE - 1] = t.output.at[outputs - 1][count] = 1;
    return t;
}

Transform winograd_transform(int outputs)
{
    static const double many[] = {0, 0.625, -0.625, 1.5, -1.5};
    return cook_toom(outputs, outputs == 2 ? few_points : many);
}

/* The magnitudes in a row of B^T add up to at most 10, and in one of G to 12, since the point at
 * infinity gets part of its factor from A^T. */
Transform winograd_integer_transform(int outputs)
{
    static const double many[] = {0, 1, -1, 2, -2};
    Transform t = cook_toom(outputs, outputs == 2 ? few_points : many);
    int denominator = outputs == 2 ? 2 : 24, last = outputs + 1;
    for (int p = 0; p < last; p++)
        for (int i = 0; i < FILTER_SIDE; i++)
            t.filter.at[p][i] = round(t.filter.at[p][i] * denominator);
    t.output.at[outputs - 1][last] = outputs == 2 ? 1 : 4;
    t.filter.at[last][FILTER_SIDE - 1] = denominator / t.output.at[outputs - 1][last];
    t.factor = denominator * denominator;
    return t;
}

Transform strassen_transform(void)
{
    return (Transform){
        {7,
         4,
         {{1, 0, 0, 1},
          {0, 0, 1, 1},
          {1, 0, 0, 0},
          {0, 0, 0, 1},
          {1, 1, 0, 0},
          {-1, 0, 1, 0},
          {0, 1, 0, -1}}},
        {7,
         4,
         {{1, 0, 0, 1},
          {1, 0, 0, 0},
          {0, 1, 0, -1},
          {-1, 0, 1, 0},
          {0, 0, 0, 1},
          {1, 1, 0, 0},
          {0, 0, 1, 1}}},
        {4,
         7,
         {{1, 0, 0, 1, -1, 0, 1},
          {0, 0, 1, 0, 1, 0, 0},
          {0, 1, 0, 1, 0, 0, 0},
          {1, -1, 1, 0, 0, 1, 0}}},
        .factor = 1,
    };
}

/* Starts from a term whose coefficient is 1, since that needs no multiplication. */
static Value *combine(Builder *b, const double *coefficients, int count, Value *const *x, int step)
{
    int first = 0;
    while (first < count - 1 && coefficients[first] != 1)
        first++;
    Value *sum = NULL;
    for (int n = 0; n < count; n++) {
        int i = (first + n) % count;
        Value *term = x[i * step];
        if (coefficients[i] == 0)
            continue;
        if (coefficients[i] == 1 || (sum && coefficients[i] == -1)) {
            sum = sum ? arith_binary(b, coefficients[i] > 0 ? ARITH_ADD : ARITH_SUB, sum, term)
                      : term;
            continue;
        }
        Value *factor = arith_float(b, term->type, coefficients[i]);
        sum = sum ? multiply_add(b, factor, term, sum) : arith_binary(b, ARITH_MUL, factor, term);
    }
    return sum;
}

void transform_square(Builder *b, const Matrix *m, Value **x)
{
    Value *half[LARGEST_PATCH * LARGEST_PATCH];
    for (int r = 0; r < m->columns; r++)
        for (int c = 0; c < m->rows; c++)
            half[r * m->rows + c] = combine(b, m->at[c], m->columns, &x[r * m->columns], 1);
    for (int c = 0; c < m->rows; c++)
        for (int r = 0; r < m->rows; r++)
            x[r * m->rows + c] = combine(b, m->at[r], m->columns, &half[c], m->rows);
}

typedef struct Filters {
    Matrix g;
    const Attr *plain;
    Elem elem;
    size_t panels, plane; /* the elements of one tap, or one point, of a panel */
} Filters;

/* Filters are transformed this many at a time, in double, and rounded once. */
enum { BATCH = 64 };

typedef struct Batch {
    double at[LARGEST_PATCH][LARGEST_PATCH][BATCH];
} Batch;

/* y = (x g^T)^T, for `rows` rows of x. Doing so twice gives g x g^T. */
static void transform_rows(const Matrix *g, int rows, const Batch *restrict x, Batch *restrict y)
{
    for (int r = 0; r < rows; r++) {
        for (int c = 0; c < g->rows; c++) {
            memset(y->at[c][r], 0, sizeof y->at[c][r]);
            for (int k = 0; k < g->columns; k++) {
                double factor = g->at[c][k];
                for (int i = 0; factor != 0 && i < BATCH; i++)
                    y->at[c][r][i] += factor * x->at[r][k][i];
            }
        }
    }
}

static void transform_batch(const Filters *f, const char *plain, size_t panel, size_t first,
                            void *out)
{
    size_t unit = f->plain->splat ? 0 : sizeof(float), taps = (size_t)f->g.columns,
           side = (size_t)f->g.rows;
    size_t count = f->plane - first < BATCH ? f->plane - first : BATCH;
    Batch x, half;
    for (size_t t = 0; t < taps * taps; t++) {
        const char *tap = plain + ((panel * taps * taps + t) * f->plane + first) * unit;
        for (size_t i = 0; i < BATCH; i++) {
            float weight;
            memcpy(&weight, tap + (i < count ? i : 0) * unit, sizeof weight);
            x.at[t / taps][t % taps][i] = weight;
        }
    }
    transform_rows(&f->g, f->g.columns, &x, &half);
    transform_rows(&f->g, f->g.rows, &half, &x);
    for (size_t p = 0; p < side * side; p++) {
        size_t start = (panel * side * side + p) * f->plane + first;
        const double *point = x.at[p / side][p % side];
        for (size_t i = 0; f->elem == ELEM_F32 && i < count; i++)
            ((float *)out)[start + i] = (float)point[i];
        for (size_t i = 0; f->elem == ELEM_I16 && i < count; i++)
            ((int16_t *)out)[start + i] = (int16_t)point[i];
    }
}

static bool fill_filters(void *closure, void *bytes)
{
    const Filters *f = closure;
    const char *plain = blob_acquire(f->plain->blob);
    if (!plain)
        return false;
    for (size_t panel = 0; panel < f->panels; panel++)
        for (size_t first = 0; first < f->plane; first += BATCH)
            transform_batch(f, plain, panel, first, bytes);
    blob_release(f->plain->blob);
    return true;
}

const Attr *transform_filters(Context *ctx, const Matrix *g, const Attr *filters, Elem elem)
{
    Shape shape = filters->type->shape;
    Filters f = {*g, filters, elem, (size_t)shape.at[0]->number,
                 (size_t)(shape.at[2]->number * shape.at[3]->number)};
    shape.at[1] = dim_const(ctx, (int64_t)g->rows * g->rows);
    const Type *type = type_tensor(ctx, elem, shape);
    Blob *blob = blob_lazy(ctx, (size_t)type_bytes(ctx, type)->number, filters->blob->depth + 1,
                           fill_filters, arena_copy(&ctx->arena, &f, sizeof f));
    return attr_tensor(ctx, type, blob);
}
