/* Prints functions, operations and regions, and chooses the names of their values. */
#include "ir/text/printer.h"

#include "ir/support/job_file.h"
#include "ir/text/writer.h"
#include "ir/typical_size.h"

/* A repeated name gets a suffix that is no part of it, so `%x#1` is read back as "x" too. */
static const char *choose_spelling(Writer *w, const Value *value)
{
    if (!value->name)
        return arena_printf(w->scratch, "%%%d", w->unnamed_count++);
    const char *name = intern(w->ctx, value->name);
    int *count = map_get(&w->name_counts, name);
    if (!count) {
        count = ARENA_NEW(w->scratch, int, 1);
        map_put(&w->name_counts, name, count);
    }
    Text spelling = {0};
    text_add(&spelling, "%");
    write_name(&spelling, name);
    if (*count)
        text_printf(&spelling, "#%d", *count);
    ++*count;
    return text_finish(&spelling, w->scratch);
}

static void write_value(Writer *w, const Value *value)
{
    if (value && !map_get(&w->spellings, value))
        map_put(&w->spellings, value, choose_spelling(w, value));
    text_add(w->out, value ? map_get(&w->spellings, value) : "_");
}

static void write_loc(Writer *w, Loc loc)
{
    int written = 0;
    for (int i = 0; w->locations != LOCATIONS_NONE && i < loc_part_count(loc); i++) {
        Loc place = loc_part(loc, i);
        if (place->kind == LOC_FILE && w->locations != LOCATIONS_ALL)
            continue;
        text_add(w->out, written++ ? ", " : " loc(");
        text_quote(w->out, place->name);
        if (place->kind == LOC_FILE)
            text_printf(w->out, ":%d:%d", place->line, place->column);
    }
    if (written || w->locations == LOCATIONS_ALL)
        text_add(w->out, written ? ")" : " loc()");
}

static void write_args(Writer *w, const Region *region)
{
    text_add(w->out, "(");
    for (int i = 0; i < region->arg_count; i++) {
        text_add(w->out, i ? ", " : "");
        write_value(w, &region->args[i]);
        text_add(w->out, ": ");
        write_type(w, region->args[i].type);
    }
    text_add(w->out, ")");
}

static void write_indices(Writer *w, Index indices)
{
    text_add(w->out, " [");
    for (int d = 0; d < indices.rank; d++) {
        text_add(w->out, d ? ", " : "");
        write_dim(w, indices.at[d]);
        text_add(w->out, " < ");
        write_dim(w, indices.at[d]->extent);
    }
    text_add(w->out, "]");
}

static void write_op(Writer *w, const Op *op, int depth);

static void write_block(Writer *w, const Region *region, int depth)
{
    text_add(w->out, " {\n");
    FOR_OPS(op, region) {
        if (op_is(region->owner, BUILTIN_FUNC))
            writer_number_indices(w, op);
        write_op(w, op, depth + 1);
    }
    text_printf(w->out, "%*s}", 2 * depth, "");
}

static void write_operands(Writer *w, const Op *op)
{
    int count = op->operand_count;
    while (count && !op_operand(op, count - 1))
        count--;
    bool bare = op_has_trait(op, TRAIT_TERMINATOR);
    for (int i = 0; i < count; i++) {
        text_add(w->out, i ? ", " : bare ? " " : "(");
        write_value(w, op_operand(op, i));
    }
    text_add(w->out, count && !bare ? ")" : "");
}

static void write_result_types(Writer *w, const Op *op)
{
    bool known = false;
    for (int i = 0; i < op->result_count; i++)
        known |= op->results[i].type->kind != TYPE_UNKNOWN;
    for (int i = 0; known && i < op->result_count; i++) {
        text_add(w->out, i ? ", " : " : ");
        write_type(w, op->results[i].type);
    }
}

static void write_op(Writer *w, const Op *op, int depth)
{
    text_printf(w->out, "%*s", 2 * depth, "");
    for (int i = 0; i < op->result_count; i++) {
        write_value(w, &op->results[i]);
        text_add(w->out, i + 1 < op->result_count ? ", " : " = ");
    }
    text_printf(w->out, "%s%s%s", op->def->dialect, *op->def->dialect ? "." : "", op->def->name);
    write_operands(w, op);
    write_attrs(w, op, op->attrs);
    write_result_types(w, op);
    for (int r = 0; r < op->region_count; r++) {
        const Region *region = &op->regions[r];
        if (region->indices.rank || region->arg_count)
            write_indices(w, region->indices);
        if (region->arg_count)
            write_args(w, region);
        write_block(w, region, depth);
    }
    write_loc(w, op->loc);
    text_add(w->out, "\n");
}

bool print_op(const Op *op, Text *out)
{
    Arena scratch = {0};
    Writer w = {op->ctx, &scratch, out, .spellings.arena = &scratch, .name_counts.arena = &scratch};
    for (const Op *inner = op; inner; inner = op_walk(inner, op)) {
        for (int i = 0; i < inner->operand_count; i++) {
            const Value *value = op_operand(inner, i);
            if (!value || value_region(value) != op->parent || value->type->kind != TYPE_TENSOR ||
                map_get(&w.spellings, value))
                continue;
            text_add(out, "// ");
            write_value(&w, value);
            text_add(out, value_constant(value) ? ": constant " : ": ");
            write_type(&w, value->type);
            text_add(out, "\n");
        }
    }
    writer_number_indices(&w, op);
    write_op(&w, op, 0);
    arena_release(&scratch);
    return !w.failed;
}

/* Only the sizes of inputs have bounds. */
static void write_bounds(Writer *w, const Region *body)
{
    Map written = {.arena = w->scratch};
    for (int i = 0; i < body->arg_count; i++) {
        Shape shape = value_shape(&body->args[i]);
        for (int d = 0; d < shape.rank; d++) {
            Dim size = shape.at[d];
            if (size->kind != DIM_SIZE || (size->high == LARGEST_SIZE && !typical_size(size)) ||
                map_get(&written, size))
                continue;
            text_add(w->out, written.count ? ", " : " where ");
            write_dim(w, size);
            text_add(w->out, " <= ");
            write_dim(w, dim_const(w->ctx, size->high));
            if (typical_size(size))
                text_printf(w->out, " (%d)", (int)typical_size(size));
            map_put(&written, size, size);
        }
    }
}

static void write_function(Writer *w, const Op *func)
{
    w->spellings = w->name_counts = (Map){.arena = w->scratch};
    w->unnamed_count = 0;
    const Attr *name = op_attr(func, "name");
    text_add(w->out, "func @");
    write_name(w->out, name && name->string ? name->string : "");
    write_args(w, &func->regions[0]);
    write_bounds(w, &func->regions[0]);
    write_attrs(w, func, attr_with(w->ctx, func->attrs, "name", NULL));
    write_block(w, &func->regions[0], 0);
    write_loc(w, func->loc);
    text_add(w->out, "\n");
}

/* Empty if all of the module's attributes have their defaults. */
static void write_header(Writer *w, const Op *module, Text *out)
{
    const Attr *attrs = module->attrs;
    Text dict = {0};
    w->out = &dict;
    write_attrs(w, module, attrs); /* an annotation may hold the first large tensor */
    if (w->resources && w->resources->size) {
        const Attr *name = attr_string(w->ctx, basename(w->resources->path));
        text_release(&dict);
        write_attrs(w, module, attr_with(w->ctx, attrs, RESOURCES_KEY, name));
    }
    if (dict.length)
        text_printf(out, "module%s\n\n", dict.data);
    text_release(&dict);
    w->out = NULL;
}

/* The header is made last, when it is known whether there is a resource file to name. */
static bool write_module(const Module *module, PrintedLocations locations,
                         ResourceWriter *resources, Text *out)
{
    Arena scratch = {0};
    Text functions = {0};
    Writer w = {module->ctx, &scratch, &functions, locations, .resources = resources};
    FOR_OPS(func, module_body(module)) {
        text_add(&functions, func->prev ? "\n" : "");
        write_function(&w, func);
    }
    write_header(&w, module->op, out);
    text_append(out, functions.data, functions.length);
    text_release(&functions);
    arena_release(&scratch);
    return !w.failed;
}

bool print_module(const Module *module, PrintedLocations locations, Text *out)
{
    return write_module(module, locations, NULL, out);
}

bool print_module_to_file(const Module *module, PrintedLocations locations, const char *path)
{
    Context *ctx = module->ctx;
    Loc loc = loc_file(&ctx->arena, path, 0, 0);
    StagedFile *file = job_file_create();
    ErrorText error;
    if (!staged_file_open(file, path, &error)) {
        job_file_destroy(file);
        return diag_error(&ctx->diag, loc, "%s", error.text);
    }

    ResourceWriter resources = {ctx, arena_printf(&ctx->arena, "%s.weights", path),
                                job_file_create(), .offsets.arena = &ctx->arena};
    Text text = {0};
    /* There is no folder beside a pipe or a device to put the resources in. */
    bool fine = write_module(module, locations, file->temporary ? &resources : NULL, &text);
    if (fine) {
        fwrite(text_string(&text), 1, text.length, file->stream);
        fine = resources_commit(&resources) &&
               (staged_file_commit(file, &error) || diag_error(&ctx->diag, loc, "%s", error.text));
    }
    job_file_destroy(resources.file);
    job_file_destroy(file);
    text_release(&text);
    return fine;
}
