/* A model written by hand against the ABI. write_engine.c has its tables and weights.
 *
 *     y[i, :] = x[i, :] + table[ids[i]]      for at most 1000 rows
 *     echo = raw                             for any element type
 */
#include "runtime/abi.h"

enum { WIDTH = 3, TABLE_ROWS = 5, MOST_ROWS = 1000 };
enum { FAULT_ROWS = 1, FAULT_INDEX };

/* The first weight is the size of an element of `raw`, and the second is the table. */
static void look_up(const void *arguments, int64_t begin, int64_t end)
{
    GoptCall *call = (GoptCall *)arguments;
    const float *table = (const float *)((const char *)call->weights + GOPT_ALIGNMENT);
    const int64_t *ids = call->inputs[1];
    float *rows = call->arena;
    for (int64_t i = begin; i < end; i++) {
        int in_range = ids[i] >= 0 && ids[i] < TABLE_ROWS;
        if (!in_range)
            __atomic_store_n(&call->fault, FAULT_INDEX, __ATOMIC_RELAXED);
        rows[i] = table[in_range ? ids[i] : 0];
    }
}

static void add(const void *arguments, int64_t begin, int64_t end)
{
    const GoptCall *call = arguments;
    const float *x = call->inputs[0];
    const float *rows = call->arena;
    float *y = call->outputs[0];
    for (int64_t i = begin; i < end; i++)
        y[i] = x[i] + rows[i / WIDTH];
}

static void copy(const void *arguments, int64_t begin, int64_t end)
{
    const GoptCall *call = arguments;
    for (int64_t i = begin; i < end; i++)
        ((volatile char *)call->outputs[1])[i] = ((const char *)call->inputs[2])[i];
}

GoptEntry gopt_entry;

void gopt_entry(GoptCall *call, int32_t phase)
{
    int64_t batch = call->sizes[0];
    int64_t length = call->sizes[1];
    if (phase == GOPT_PHASE_PLAN) {
        call->fault = batch > MOST_ROWS ? FAULT_ROWS : 0;
        call->arena_bytes = batch * (int64_t)sizeof(float);
        call->output_shapes[0] = batch;
        call->output_shapes[1] = WIDTH;
        call->output_shapes[2] = length;
        return;
    }
    call->launch(call->pool, look_up, call, batch, 1);
    call->launch(call->pool, add, call, batch * WIDTH, 1);
    call->launch(call->pool, copy, call, length * *(const char *)call->weights, 1);
}
