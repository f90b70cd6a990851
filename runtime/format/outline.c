/* The fields are stored in the order of their declarations. */
#include "runtime/format/outline.h"

#include <stdlib.h>

static void put_numbers(FILE *out, OutlineNumbers numbers)
{
    codec_put_number(out, numbers.count);
    for (int i = 0; i < numbers.count; i++)
        codec_put_number(out, numbers.at[i]);
}

static void put_step(FILE *out, OutlinePart part, const OutlineStep *step)
{
    codec_put_string(out, step->kind);
    codec_put_string(out, step->type);
    codec_put_strings(out, step->nodes, step->node_count);
    put_numbers(out, step->reads);
    if (part == OUTLINE_OPERATORS) {
        codec_put_number(out, step->is_ordered);
        codec_put_number(out, step->is_composite);
        codec_put_number(out, step->products);
        put_numbers(out, step->kernels);
    } else if (part == OUTLINE_KERNELS) {
        codec_put_string(out, step->operators);
        codec_put_string(out, step->schedule);
        codec_put_string(out, step->precision);
        codec_put_number(out, step->is_anchor);
        codec_put_number(out, step->is_fallback);
    }
}

void outline_write(FILE *out, const Outline *outline)
{
    codec_put_string(out, outline->target);
    codec_put_string(out, outline->text);
    codec_put_number(out, outline->first_part);
    for (OutlinePart part = 0; part < OUTLINE_PARTS; part++) {
        codec_put_number(out, outline->parts[part].count);
        for (int i = 0; i < outline->parts[part].count; i++)
            put_step(out, part, &outline->parts[part].at[i]);
    }
    codec_put_number(out, outline->launches);
    for (const OutlineMemory *use = outline->memory; use < outline->memory + OUTLINE_SIZES; use++) {
        codec_put_number(out, use->size);
        codec_put_number(out, use->weights);
        codec_put_number(out, use->arena);
        codec_put_number(out, use->tensors);
    }
}

static void get_numbers(Cursor *in, int32_t limit, OutlineNumbers *numbers)
{
    numbers->at = codec_begin_list(in, sizeof *numbers->at, &numbers->count);
    for (int i = 0; i < numbers->count; i++)
        numbers->at[i] = (int32_t)codec_get_number(in, 0, limit - 1);
}

static void get_step(Cursor *in, OutlinePart part, int32_t number, OutlineStep *step)
{
    step->kind = codec_get_string(in);
    step->type = codec_get_string(in);
    step->nodes = codec_get_strings(in, &step->node_count);
    get_numbers(in, number, &step->reads);
    step->operators = step->schedule = step->precision = "";
    if (part == OUTLINE_OPERATORS) {
        step->is_ordered = codec_get_number(in, 0, 1);
        step->is_composite = codec_get_number(in, 0, 1);
        step->products = (int32_t)codec_get_number(in, 0, INT32_MAX);
        get_numbers(in, INT32_MAX, &step->kernels);
    } else if (part == OUTLINE_KERNELS) {
        step->operators = codec_get_string(in);
        step->schedule = codec_get_string(in);
        step->precision = codec_get_string(in);
        step->is_anchor = codec_get_number(in, 0, 1);
        step->is_fallback = codec_get_number(in, 0, 1);
    }
}

bool outline_read(Cursor *in, Outline *outline)
{
    outline->target = codec_get_string(in);
    outline->text = codec_get_string(in);
    outline->first_part = (OutlinePart)codec_get_number(in, 0, OUTLINE_TRANSFERS);
    for (OutlinePart part = 0; part < OUTLINE_PARTS; part++) {
        OutlineSteps *steps = &outline->parts[part];
        steps->at = codec_begin_list(in, sizeof *steps->at, &steps->count);
        for (int i = 0; i < steps->count && !in->failed; i++)
            get_step(in, part, i, &steps->at[i]);
    }
    outline->launches = codec_get_number(in, 0, INT64_MAX);
    for (OutlineMemory *use = outline->memory; use < outline->memory + OUTLINE_SIZES; use++) {
        use->size = codec_get_number(in, 0, INT64_MAX);
        use->weights = codec_get_number(in, 0, INT64_MAX);
        use->arena = codec_get_number(in, 0, INT64_MAX);
        use->tensors = codec_get_number(in, 0, INT64_MAX);
    }
    return !in->failed;
}

void outline_free(Outline *outline)
{
    for (OutlinePart part = 0; part < OUTLINE_PARTS; part++) {
        OutlineSteps *steps = &outline->parts[part];
        for (int i = 0; i < steps->count; i++) {
            free((void *)steps->at[i].nodes);
            free(steps->at[i].reads.at);
            free(steps->at[i].kernels.at);
        }
        free(steps->at);
    }
}

int64_t memory_total(OutlineMemory use)
{
    int64_t total;
    return __builtin_add_overflow(use.weights, use.arena, &total) ||
                   __builtin_add_overflow(total, use.tensors, &total)
               ? INT64_MAX
               : total;
}
