/* The tables that go with a Fourier transform: windows, and mel filters. They are small and almost
 * always folded, so they are computed in f64. */
#include "dialects/graph/definitions/steps.h"

#include <math.h>

static bool require_numeric_result(const Op *op)
{
    return op_int(op, "output_datatype") != ELEM_BOOL || op_error(op, "cannot give bool");
}

/* The sum of `weights[k] * cos(k * angle)`, where the angle goes once round. */
static Value *cosine_window(Builder *b, const Op *op, const double *weights, int count)
{
    Dim size;
    if (!require_numeric_result(op) || !read_count(b, op, 0, 0, &size))
        return NULL;
    Space y = generate_begin(b, SHAPE(size));
    Value *period = size_as(b, op_int(op, "periodic") ? size : dim_addc(size, -1), ELEM_F64);
    Value *turns = arith_binary(b, ARITH_DIV, size_as(b, y.index.at[0], ELEM_F64), period);
    Value *sum = arith_float(b, turns->type, weights[0]);
    for (int k = 1; k < count; k++) {
        Value *wave = arith_unary(b, ARITH_COS, scale_by(b, turns, 2 * M_PI * k));
        sum = arith_binary(b, ARITH_ADD, sum, scale_by(b, wave, weights[k]));
    }
    return generate_end(b, y, arith_cast(b, sum, (Elem)op_int(op, "output_datatype")));
}

Value *expand_hann_window(Builder *b, const HannWindowOp *op)
{
    return cosine_window(b, op->op, (double[]){0.5, -0.5}, 2);
}

Value *expand_hamming_window(Builder *b, const HammingWindowOp *op)
{
    return cosine_window(b, op->op, (double[]){op->alpha, -op->beta}, 2);
}

Value *expand_blackman_window(Builder *b, const BlackmanWindowOp *op)
{
    return cosine_window(b, op->op, (double[]){0.42, -0.5, 0.08}, 3);
}

/* The bins where the filters start, peak and end. Mels are the logarithm of 700 + hertz, so equal
 * steps in them are equal factors in that. */
static Value *mel_edges(Builder *b, const MelWeightMatrixOp *op, Dim count, Dim dft_length)
{
    Space y = generate_begin(b, SHAPE(count));
    Value *knee = arith_float(b, type_scalar(b->ctx, ELEM_F64), 700);
    Value *low = arith_binary(b, ARITH_ADD, load_single(b, op->lower_edge_hertz, ELEM_F64), knee);
    Value *high = arith_binary(b, ARITH_ADD, load_single(b, op->upper_edge_hertz, ELEM_F64), knee);
    Value *step = size_as(b, y.index.at[0], ELEM_F64);
    Value *share = arith_binary(b, ARITH_DIV, step, size_as(b, count, ELEM_F64));
    Value *factor = arith_binary(b, ARITH_POW, arith_binary(b, ARITH_DIV, high, low), share);
    Value *hertz = arith_binary(b, ARITH_SUB, arith_binary(b, ARITH_MUL, low, factor), knee);
    Value *bin = arith_binary(b, ARITH_MUL, hertz, size_as(b, dim_addc(dft_length, 1), ELEM_F64));
    bin = arith_binary(b, ARITH_DIV, bin, load_single(b, op->sample_rate, ELEM_F64));
    return generate_end(b, y, arith_unary(b, ARITH_FLOOR, bin));
}

Value *expand_mel_weight_matrix(Builder *b, const MelWeightMatrixOp *op)
{
    Dim filters, dft_length;
    if (!require_numeric_result(op->op) || !read_count(b, op->op, 0, 0, &filters) ||
        !read_count(b, op->op, 1, 0, &dft_length))
        return NULL;
    for (int i = 2; i < op->op->operand_count; i++)
        if (!require_single(b, op->op, i))
            return NULL;
    Value *edges = mel_edges(b, op, dim_addc(filters, 2), dft_length);

    Space y = generate_begin(b, SHAPE(dim_addc(dim_divc(dft_length, 2), 1), filters));
    Value *bin = size_as(b, y.index.at[0], ELEM_F64), *corners[3];
    for (int i = 0; i < COUNT_OF(corners); i++)
        corners[i] = tile_load(b, edges, SHAPE(dim_addc(y.index.at[1], i)));
    Value *peak = corners[1];
    Value *foot = arith_select(b, arith_binary(b, ARITH_LT, bin, peak), corners[0], corners[2]);
    Value *climbed = arith_binary(b, ARITH_SUB, bin, foot);
    Value *height = arith_binary(b, ARITH_DIV, climbed, arith_binary(b, ARITH_SUB, peak, foot));
    /* Beside a slope of no width the height is infinite, of either sign. */
    Value *zero = arith_float(b, bin->type, 0), *one = arith_float(b, bin->type, 1);
    height = arith_select(b, arith_binary(b, ARITH_LE, height, one), height, zero);
    height = arith_binary(b, ARITH_MAX, height, zero);
    height = arith_select(b, arith_binary(b, ARITH_EQ, bin, peak), one, height);
    return generate_end(b, y, arith_cast(b, height, (Elem)op->output_datatype));
}
