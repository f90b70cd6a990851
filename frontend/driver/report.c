/* The plain text is also a part of the files, whose graphs the atlas holds. */
#include "frontend/driver/report.h"

#include "dialects/tile/tile.h"
#include "frontend/driver/files.h"
#include "frontend/driver/memory.h"
#include "frontend/driver/page/graphviz.h"
#include "frontend/driver/page/page.h"
#include "ir/text/printer.h"
#include "lowering/placement.h"
#include "lowering/schedule.h"

static const char *plural(int count)
{
    return count == 1 ? "" : "s";
}

static void report_graph(Report *report, const Module *module)
{
    census_take(&report->census, module, CENSUS_AFTER);
    int before = 0, after = 0;
    text_printf(&report->text, "%-28s %7s %7s\n", "operator", "before", "after");
    for (int i = 0; i < report->census.rows.count; i++) {
        const CensusRow *row = report->census.rows.at[i];
        if (!is_operator(row->def))
            continue;
        before += row->counts[CENSUS_BEFORE];
        after += row->counts[CENSUS_AFTER];
        text_printf(&report->text, "%-28s %7d %7d\n", row->def->name, row->counts[CENSUS_BEFORE],
                    row->counts[CENSUS_AFTER]);
    }
    text_printf(&report->text, "%-28s %7d %7d\n\n", "total", before, after);
}

static void describe_kernel(Report *report, const Op *kernel, int number, Text *line)
{
    Context *ctx = kernel->ctx;
    text_printf(line, "%4d  %s %s", number, kernel->def->name,
                type_string(ctx, op_result(kernel)->type));
    if (op_attr(kernel, "schedule")) {
        text_add(line, " ");
        print_attr(ctx, op_attr(kernel, "schedule"), line);
    }
    Numbers operators = atlas_operators_of(&report->atlas, kernel->loc);
    for (int i = 0; i < operators.count; i++)
        text_printf(line, "%s%s", i ? " + " : "  ",
                    report->atlas.views[VIEW_OPERATORS].nodes.at[operators.at[i]]->title);
    int count = loc_part_count(kernel->loc);
    for (int i = 0; i < count; i++)
        text_printf(line, "%s%s", i ? ", " : "  (", place_name(ctx, loc_part(kernel->loc, i)));
    text_add(line, count ? ")\n" : "\n");
}

static void report_kernels(Report *report, const Module *module)
{
    Text lines = {0};
    int count = 0;
    FOR_NESTED_OPS(op, module->op)
        if (is_kernel(op) && schedule_kind(op) != &schedule_view)
            describe_kernel(report, op, ++count, &lines);
    text_printf(&report->text, "%d kernel%s\n%s\n", count, plural(count), text_string(&lines));
    text_release(&lines);
    FOR_NESTED_OPS(func, module->op)
        if (is_function(func))
            describe_islands(func, module_target(module), &report->text);
}

/* A formula can fill many lines, so it follows a number, and only if it is short. */
static void report_arena(Report *report, Dim bytes)
{
    enum { LONGEST_FORMULA = 200 };
    text_printf(&report->text, "arena: %s bytes", dim_string(dim_at_ones(bytes)));
    if (!dim_is_const(bytes)) {
        const char *formula = dim_string(bytes);
        text_add(&report->text, " when every dynamic size is 1");
        if (strlen(formula) <= LONGEST_FORMULA)
            text_printf(&report->text, ", and %s in general", formula);
        else
            text_add(&report->text, "; -dim gives it for other sizes");
    }
    text_add(&report->text, "\n");
}

static void report_memory(Report *report, const Module *module)
{
    MemoryUse use = memory_use(module);
    report_arena(report, use.arena);
    text_printf(&report->text, "weights: %s bytes\n", dim_string(use.weights));
}

static bool wants_remark(void *user, RemarkKind kind, const char *name)
{
    (void)user;
    (void)name;
    return kind == REMARK_MISSED;
}

static void keep_remark(void *user, const Remark *remark)
{
    Atlas *atlas = user;
    VEC_PUSH(atlas->arena, &atlas->missed,
             (MissedFusion){remark->loc, intern(atlas->ctx, remark->message)});
}

bool report_is_stored(const CompileOptions *options)
{
    return options->product == PRODUCT_ENGINE && !options->strip;
}

bool report_is_wanted(const CompileOptions *options)
{
    return options->report || report_is_stored(options);
}

void report_start(Report *report, const Module *module, const CompileOptions *options, Arena *arena)
{
    *report = (Report){options, arena, .census.by_def.arena = arena,
                       .atlas = atlas_start(module, options->report_file, arena),
                       .listener = {wants_remark, keep_remark, .user = &report->atlas}};
    report->outliner = outliner_start(&report->atlas, module);
    census_take(&report->census, module, CENSUS_BEFORE);
    if (options->report_file)
        remarks_listen(module->ctx, &report->listener);
}

void report_precision(Report *report, const PrecisionTable *table)
{
    precision_table_format(table, &report->text);
    report->atlas.precision = table->layers.count ? table : NULL;
}

void report_level(Report *report, const Module *module)
{
    atlas_level(&report->atlas, module);
    if (report_is_stored(report->options))
        outliner_level(&report->outliner, module);
    switch (module_level(module)) {
    case LEVEL_GRAPH: report_graph(report, module); break;
    case LEVEL_TILE: report_kernels(report, module); break;
    case LEVEL_LOOP: report_memory(report, module); break;
    }
}

void report_store(Report *report, const Variants *variants, const char *input, FILE *out)
{
    outliner_measure(&report->outliner, variants);
    outliner_write(&report->outliner, text_string(&report->text), input, out);
}

static bool is_page(const Report *report)
{
    const char *path = report->options->report_file;
    return path && !strcmp(path_extension(path), ".html");
}

bool report_prepare(Report *report)
{
    return !is_page(report) || atlas_lay_out(&report->atlas);
}

static bool write_report(const Report *report, const char *input)
{
    const char *path = report->options->report_file;
    Text contents = {0};
    (is_page(report) ? atlas_write_page : atlas_write_json)(&report->atlas, basename(input),
                                                            text_string(&report->text), &contents);
    ErrorText error;
    bool fine =
        file_write(path, &contents, &error) ||
        diag_error(&report->atlas.ctx->diag, loc_file(report->arena, path, 0, 0), "%s", error.text);
    text_release(&contents);
    return fine;
}

bool report_finish(Report *report, const char *input, bool has_succeeded)
{
    const CompileOptions *options = report->options;
    bool fine = has_succeeded;
    if (options->report_file) {
        remarks_unlisten(report->atlas.ctx, &report->listener);
        fine = fine && write_report(report, input);
    }
    text_release(&report->text);
    return fine;
}
