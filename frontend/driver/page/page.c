/* All that stems from a model enters the page as JSON strings without `<`, and the script puts them
 * only in text nodes. So no name can be taken for markup. */
#include "frontend/driver/page/page.h"

#include "common/utf8.h"

#include <math.h>

enum { SCHEMA_VERSION = 1 };

/* page.html with its style and script, which the build turns into this list of bytes. */
static const unsigned char template[] = {
#include "frontend/driver/page.inc"
    0};

#define DATA_MARK "@DATA@"

static void write_string(Text *out, const char *string)
{
    text_add(out, "\"");
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        int length = utf8_length(at);
        if (!length)
            text_printf(out, "\\\\x%02x", *at);
        else if (*at == '\n')
            text_add(out, "\\n");
        else if (*at == '"' || *at == '\\')
            text_printf(out, "\\%c", *at);
        else if (*at < ' ' || *at == '<')
            text_printf(out, "\\u%04x", *at);
        else
            text_append(out, (const char *)at, (size_t)length);
        at += length ? length : 1;
    }
    text_add(out, "\"");
}

static void write_field(Text *out, const char *before, const char *key, const char *string)
{
    text_printf(out, "%s\"%s\":", before, key);
    write_string(out, string);
}

static void write_sources(Text *out, Context *ctx, Loc loc)
{
    text_add(out, ",\"sources\":[");
    for (int i = 0; i < loc_part_count(loc); i++) {
        text_add(out, i ? "," : "");
        write_string(out, place_name(ctx, loc_part(loc, i)));
    }
    text_add(out, "]");
}

static void write_number(Text *out, const char *key, int number)
{
    if (number >= 0)
        text_printf(out, ",\"%s\":%d", key, number);
}

static void write_node(Text *out, Context *ctx, const AtlasNode *node)
{
    write_field(out, "{", "role", node->role);
    write_field(out, ",", "title", node->title);
    write_field(out, ",", "type", node->type);
    write_sources(out, ctx, node->loc);
    write_number(out, "ir", node->ir);
    write_number(out, "loop_ir", node->loop_ir);
    write_number(out, "chained_to", node->chained_to);
    if (node->only_moves)
        text_add(out, ",\"only_moves\":true");
    if (node->schedule) {
        write_field(out, ",", "schedule", node->schedule);
        write_field(out, ",", "device", node->on_gpu ? "gpu" : "cpu");
        text_add(out, ",\"operators\":[");
        for (int i = 0; i < node->operators.count; i++)
            text_printf(out, "%s%d", i ? "," : "", node->operators.at[i]);
        text_add(out, "]");
    }
    if (node->size.x > 0)
        text_printf(out, ",\"box\":[%.0f,%.0f,%.0f,%.0f]", node->centre.x - node->size.x / 2,
                    node->centre.y - node->size.y / 2, node->size.x, node->size.y);
    text_add(out, "}");
}

static void write_drawing(Text *out, Context *ctx, const Drawing *d)
{
    text_add(out, "{\"nodes\":[");
    for (int n = 0; n < d->nodes.count; n++) {
        text_add(out, n ? ",\n" : "\n");
        write_node(out, ctx, d->nodes.at[n]);
    }
    text_add(out, "],\n\"edges\":[");
    for (int e = 0; e < d->edges.count; e++) {
        const AtlasEdge *edge = &d->edges.at[e];
        text_printf(out, "%s[%d,%d", e ? "," : "", edge->from, edge->to);
        for (int p = 0; p < edge->spline.count; p++)
            text_printf(out, ",%.0f,%.0f", edge->spline.at[p].x, edge->spline.at[p].y);
        text_add(out, "]");
    }
    text_add(out, "]");
    if (d->size.x > 0)
        text_printf(out, ",\"size\":[%.0f,%.0f]", d->size.x, d->size.y);
    text_add(out, "}");
}

/* What was not measured is left out. JSON has no infinity, so that is null. */
static void write_real(Text *out, const char *key, double number)
{
    if (isfinite(number))
        text_printf(out, ",\"%s\":%.6g", key, number);
    else if (isinf(number))
        text_printf(out, ",\"%s\":null", key);
}

static void write_precision(Text *out, const PrecisionTable *table)
{
    text_add(out, ",\n\"precision\":{\"layers\":[");
    for (int i = 0; i < table->layers.count; i++) {
        LayerRow row = table->layers.at[i];
        write_field(out, i ? ",\n{" : "\n{", "name", row.name);
        write_field(out, ",", "operator", row.operator_name);
        write_field(out, ",", "precision", row.precision);
        write_field(out, ",", "note", row.note);
        write_real(out, "error", row.error);
        text_add(out, "}");
    }
    text_add(out, "],\n\"outputs\":[");
    for (int i = 0; i < table->outputs.count; i++) {
        OutputRow row = table->outputs.at[i];
        write_field(out, i ? ",\n{" : "\n{", "name", row.name);
        if (row.part)
            write_field(out, ",", "part", row.part);
        write_real(out, "error", row.error);
        text_add(out, "}");
    }
    text_add(out, "]");
    if (table->has_score) {
        write_real(out, "score", table->score);
        write_real(out, "float_score", table->float_score);
    }
    text_add(out, "}");
}

void atlas_write_json(const Atlas *atlas, const char *title, const char *summary, Text *out)
{
    static const char *const views[] = {"model", "operators", "kernels"};
    text_printf(out, "{\"schema_version\":%d", SCHEMA_VERSION);
    write_field(out, ",", "input", title);
    write_field(out, ",", "target", atlas->target);
    write_field(out, ",\n", "summary", summary);
    if (atlas->precision)
        write_precision(out, atlas->precision);
    for (int v = 0; v < VIEW_COUNT; v++) {
        text_printf(out, ",\n\"%s\":", views[v]);
        write_drawing(out, atlas->ctx, &atlas->views[v]);
    }
    text_add(out, ",\n\"missed\":[");
    for (int i = 0; i < atlas->missed.count; i++) {
        write_field(out, i ? ",\n{" : "\n{", "message", atlas->missed.at[i].message);
        write_sources(out, atlas->ctx, atlas->missed.at[i].loc);
        text_add(out, "}");
    }
    text_add(out, "],\n\"listings\":[");
    for (int i = 0; i < atlas->listings.count; i++) {
        text_add(out, i ? ",\n" : "\n");
        write_string(out, atlas->listings.at[i]);
    }
    text_add(out, "]}\n");
}

void atlas_write_page(const Atlas *atlas, const char *title, const char *summary, Text *out)
{
    const char *start = (const char *)template, *mark = strstr(start, DATA_MARK);
    text_append(out, start, (size_t)(mark - start));
    atlas_write_json(atlas, title, summary, out);
    text_add(out, mark + strlen(DATA_MARK));
}
