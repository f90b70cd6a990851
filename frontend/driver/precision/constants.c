/* Reads the numbers of weights and other float32 constants. */
#include "frontend/driver/precision/plan.h"

#include <math.h>
#include <stdlib.h>

float *constant_floats(const Attr *tensor)
{
    Context *ctx = tensor->blob->ctx;
    NpyArray array;
    int errors = ctx->diag.error_count;
    if (array_from_tensor(tensor, &array))
        return array.data;
    if (ctx->diag.error_count == errors)
        diag_error(&ctx->diag, NULL, "not enough memory for %s", type_string(ctx, tensor->type));
    return NULL;
}

bool constant_peak(const Attr *tensor, double *peak, bool *is_finite)
{
    const char *bytes = blob_acquire(tensor->blob);
    if (!bytes)
        return false;
    *peak = 0;
    *is_finite = true;
    for (size_t at = 0; at < tensor->blob->size; at += sizeof(float)) {
        float value;
        memcpy(&value, bytes + at, sizeof value);
        if (!isfinite(value))
            *is_finite = false;
        else if (fabsf(value) > *peak)
            *peak = fabsf(value);
    }
    blob_release(tensor->blob);
    return true;
}

float *filter_weights(const Filter *filter)
{
    float *stored = constant_floats(filter->tensor);
    if (!stored || !filter->is_transposed)
        return stored;
    float *weights = malloc(sizeof(float) * (size_t)(filter->columns * filter->depth) + 1);
    if (!weights) {
        free(stored);
        job_out_of_memory();
    }
    for (int64_t k = 0; k < filter->depth; k++)
        for (int64_t j = 0; j < filter->columns; j++)
            weights[j * filter->depth + k] = stored[k * filter->columns + j];
    free(stored);
    return weights;
}

int64_t filter_first_channel(const Filter *filter, int64_t column)
{
    return column / (filter->columns / filter->groups) * filter->depth;
}
