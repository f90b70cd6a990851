/* What became of each layer and each output, as rows and as text. */
#include "frontend/driver/precision/plan.h"

#include <math.h>

enum { WIDEST_NAME = 56 }; /* a longer one pushes its own row out of line */

static const char *wide_name(const Plan *plan, const Layer *layer)
{
    bool is_kept = is_half(plan) || op_attr(layer->op, KEEP_PRECISION);
    return is_for_gpu(plan) && !is_kept && !plan->for_file && plan->target->sm >= FIRST_AMPERE &&
                   plan->options->pass.precision != PRECISION_F32
               ? "tf32"
               : "f32";
}

static const char *precision_of(const Plan *plan, const Layer *layer)
{
    bool is_lowered = layer->is_narrow && layer->lowers;
    const char *name = is_lowered ? precision_name(plan->precision) : wide_name(plan, layer);
    return layer->stored ? arena_printf(plan->arena, "%s/%s", name, elem_name(layer->stored))
                         : name;
}

static const char *printable(const Plan *plan, const char *name)
{
    Text text = {0};
    text_add_printable(&text, name);
    return text_finish(&text, plan->arena);
}

void fill_table(const Plan *plan, PrecisionTable *table)
{
    for (int i = 0; i < plan->layers.count; i++) {
        const Layer *layer = &plan->layers.at[i];
        if (layer->is_follower && !layer->note)
            continue;
        LayerRow row = {layer->name, layer->op->def->name, precision_of(plan, layer), layer->error,
                        layer->note ? layer->note : ""};
        VEC_PUSH(plan->arena, &table->layers, row);
    }
    for (int i = 0; i < plan->parts.count; i++) {
        OutputRow row = plan->parts.at[i].row;
        if (!isnan(row.error))
            VEC_PUSH(plan->arena, &table->outputs,
                     (OutputRow){printable(plan, row.name),
                                 row.part ? printable(plan, row.part) : NULL, row.error});
    }
}

static void format_layer(Text *text, int width, const LayerRow *row, const char *error)
{
    text_printf(text, "%-*s  %-13s %-9s %9s%s%s\n", width, row->name, row->operator_name,
                row->precision, error, *row->note ? "  " : "", row->note);
}

void precision_table_format(const PrecisionTable *table, Text *text)
{
    if (!table->layers.count)
        return;
    LayerRow heading = {"layer", "operator", "precision", .note = ""};
    int width = (int)strlen(heading.name);
    for (int i = 0; i < table->layers.count; i++) {
        int length = (int)strlen(table->layers.at[i].name);
        width = length > width && length <= WIDEST_NAME ? length : width;
    }
    format_layer(text, width, &heading, "error");
    for (int i = 0; i < table->layers.count; i++) {
        char error[32] = "-";
        if (!isnan(table->layers.at[i].error))
            snprintf(error, sizeof error, "%.2e", table->layers.at[i].error);
        format_layer(text, width, &table->layers.at[i], error);
    }
    text_add(text, "\n");
    for (int i = 0; i < table->outputs.count; i++) {
        OutputRow row = table->outputs.at[i];
        text_printf(text, "error of %s%s%s: %.2e\n", row.name, row.part ? ", part " : "",
                    row.part ? row.part : "", row.error);
    }
    if (table->has_score)
        text_printf(text, "score: %g, and %g in float\n", table->score, table->float_score);
    text_add(text, table->outputs.count ? "\n" : "");
}
