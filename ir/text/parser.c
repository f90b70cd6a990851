/* Reads functions, operations and regions from the syntax tree, and resolves the names of values
 * and indices. Whether the operations make sense is for the verifier to say. */
#include "ir/text/parser.h"

#include "common/nearest.h"
#include "ir/mapping.h"
#include "ir/text/reader.h"
#include "ir/text/resources.h"
#include "ir/text/spelling.h"
#include "ir/typical_size.h"

/* Unlike loc_file, this shares one copy of the path among all operations. */
static Loc reader_loc(const Reader *r, const Syntax *node)
{
    struct Location location = {LOC_FILE, r->path, node->at.line, .column = node->at.column};
    return arena_copy(&r->ctx->arena, &location, sizeof location);
}

bool reader_error(const Reader *r, const Syntax *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diag_vreport(&r->ctx->diag, SEVERITY_ERROR, reader_loc(r, node), format, arguments);
    va_end(arguments);
    return false;
}

static Loc read_place(Reader *r, const Syntax *place)
{
    if (place->kind == SYNTAX_STRING)
        return loc_node(&r->ctx->arena, place->text);
    int64_t line = 0, column = 0;
    if (!read_integer(r, part(place, 1), ELEM_I32, &line) ||
        !read_integer(r, part(place, 2), ELEM_I32, &column))
        return NULL;
    return loc_file(&r->ctx->arena, part(place, 0)->text, (int)line, (int)column);
}

/* The location written in `node`, or failing that the position of `owner`. */
static bool read_loc(Reader *r, const Syntax *node, const Syntax *owner, Loc *loc)
{
    *loc = node->kind == SYNTAX_LOC ? NULL : reader_loc(r, owner);
    for (int i = 0; i < node->parts.count; i++) {
        Loc place = read_place(r, part(node, i));
        if (!place)
            return false;
        *loc = loc_merge(&r->ctx->arena, *loc, place);
    }
    return true;
}

/* Tells apart `%7`, `%"7"`, `%x`, `%x#7` and `%"x#7"`. */
static const char *value_key(Reader *r, const Syntax *node)
{
    if (!node->text)
        return node->number;
    return intern(r->ctx, arena_printf(r->scratch, "%s#%s", node->number, node->text));
}

static bool value_error(Reader *r, const Syntax *node, const char *fault)
{
    return reader_error(r, node, "%%%s%s%s %s", node->text ? node->text : "",
                        node->text && *node->number ? "#" : "", node->number, fault);
}

static bool define_value(Reader *r, const Syntax *node, Value *value)
{
    const char *key = value_key(r, node);
    if (map_get(&r->values, key))
        return value_error(r, node, "is defined already");
    map_put(&r->values, key, value);
    value->name = node->text;
    return true;
}

static bool read_operands(Reader *r, const Syntax *list, Values *operands)
{
    Value **values = ARENA_NEW(r->scratch, Value *, list->parts.count);
    for (int i = 0; i < list->parts.count; i++) {
        const Syntax *node = part(list, i);
        if (node->kind == SYNTAX_VALUE && !(values[i] = map_get(&r->values, value_key(r, node))))
            return value_error(r, node, "is not defined here");
    }
    *operands = (Values){list->parts.count, values};
    return true;
}

static void report_unknown_op(Reader *r, const Syntax *name, const char *dialect, const char *op)
{
    /* Within a known dialect the prefix would only make every name look near. */
    const Dialect *own = *dialect ? registry_dialect(r->ctx, dialect) : NULL;
    NearestName nearest = {.typed = op};
    const OpDef *best = NULL;
    for (int i = 0; i < r->ctx->dialects.count; i++) {
        const OpTable *table = r->ctx->dialects.at[i]->table;
        for (int j = 0; (!own || own->table == table) && j < table->count; j++) {
            int distance = nearest.distance;
            nearest_name_offer(&nearest, table->ops[j].name);
            if (nearest.best && (!best || nearest.distance < distance))
                best = &table->ops[j];
        }
    }
    if (best)
        reader_error(r, name, "unknown operation '%s'; did you mean '%s%s%s'?", name->text,
                     best->dialect, *best->dialect ? "." : "", best->name);
    else
        reader_error(r, name, "unknown operation '%s'", name->text);
}

static const OpDef *find_op(Reader *r, const Syntax *name)
{
    const char *dot = strchr(name->text, '.');
    const char *dialect = dot ? arena_copy(r->scratch, name->text, (size_t)(dot - name->text)) : "";
    const char *op = dot ? dot + 1 : name->text;
    const OpDef *def = registry_find(r->ctx, dialect, op);
    if (!def)
        report_unknown_op(r, name, dialect, op);
    return def;
}

static bool read_result_types(Reader *r, const Syntax *types, Op *op)
{
    if (types->parts.count && types->parts.count != op->result_count)
        return reader_error(r, types, "found %d types for %d results", types->parts.count,
                            op->result_count);
    for (int i = 0; i < types->parts.count; i++)
        if (!(op->results[i].type = read_type(r, part(types, i))))
            return false;
    return true;
}

/* Sets the attributes that are written, over those that the operation has by default. */
static bool read_attrs(Reader *r, const Syntax *node, Op *op)
{
    const Attr *written = read_dict(r, node, op);
    if (!written)
        return false;
    NamedAttrs defaults = attr_entries(op->attrs);
    op->attrs = written;
    for (int i = 0; i < defaults.count; i++)
        if (!op_attr(op, defaults.at[i].name))
            op_set_attr(op, defaults.at[i].name, defaults.at[i].value);
    return true;
}

/* All extents are read first, since none may depend on an index of the same region. */
static bool bind_indices(Reader *r, const Syntax *list, Region *region)
{
    if (list->parts.count > MAX_RANK)
        return reader_error(r, list, "found %d indices, but a region binds at most %d",
                            list->parts.count, MAX_RANK);
    Shape extents = {.rank = list->parts.count};
    for (int d = 0; d < extents.rank; d++)
        if (!(extents.at[d] = read_dim(r, part(part(list, d), 1))))
            return false;

    for (int d = 0; d < extents.rank; d++) {
        const Syntax *name = part(part(list, d), 0);
        if (map_get(&r->indices, name->text))
            return reader_error(r, name, "the index %s is in scope already", name->text);
        int64_t number = index_name_number(name->text);
        Dim index = number >= 0 && number < FIRST_FRESH_INDEX ? dim_index(number, extents.at[d])
                                                              : dim_fresh_index(extents.at[d]);
        map_put(&r->indices, name->text, index);
        shape_append(&region->indices, index);
    }
    return true;
}

static bool read_op(Reader *r, Builder *b, const Syntax *node);

/* Fills the builder's region, and then takes the names of its values out of scope again. */
static bool read_body(Reader *r, Builder *b, const Syntax *args, const Syntax *ops)
{
    region_add_args(b, b->region, args->parts.count);
    for (int i = 0; i < args->parts.count; i++) {
        Value *arg = &b->region->args[i];
        arg->type = read_type(r, part(part(args, i), 1));
        if (!arg->type || !define_value(r, part(part(args, i), 0), arg))
            return false;
    }
    for (int i = 0; i < ops->parts.count; i++)
        if (!read_op(r, b, part(ops, i)))
            return false;

    for (int i = 0; i < args->parts.count; i++)
        map_put(&r->values, value_key(r, part(part(args, i), 0)), NULL);
    for (int i = 0; i < ops->parts.count; i++) {
        const Syntax *results = part(part(ops, i), OP_RESULTS);
        for (int j = 0; j < results->parts.count; j++)
            map_put(&r->values, value_key(r, part(results, j)), NULL);
    }
    return true;
}

static bool read_region(Reader *r, Builder b, const Syntax *node, Region *region)
{
    const Syntax *indices = part(node, REGION_INDICES);
    b.region = region;
    if (!bind_indices(r, indices, region) ||
        !read_body(r, &b, part(node, REGION_ARGS), part(node, REGION_OPS)))
        return false;
    for (int d = 0; d < indices->parts.count; d++)
        map_put(&r->indices, part(part(indices, d), 0)->text, NULL);
    return true;
}

static void infer_constant_type(Op *op)
{
    const Attr *value = op_is(op, BUILTIN_CONSTANT) ? op_attr(op, "value") : NULL;
    if (value && value->kind == ATTR_TENSOR && op->result_count &&
        op_result(op)->type->kind == TYPE_UNKNOWN)
        op_result(op)->type = value->type;
}

static bool read_op(Reader *r, Builder *b, const Syntax *node)
{
    const Syntax *results = part(node, OP_RESULTS), *regions = part(node, OP_REGIONS);
    const OpDef *def = find_op(r, part(node, OP_NAME));
    Values operands = NO_VALUES;
    if (!def || !read_operands(r, part(node, OP_OPERANDS), &operands) ||
        !read_loc(r, part(node, OP_LOC), node, &b->loc))
        return false;
    if (regions->parts.count != def->region_count)
        return reader_error(r, node, "%s: has %d regions, but takes %d", def->name,
                            regions->parts.count, def->region_count);

    Op *op = build_untyped(b, def, operands, NO_ATTRS, results->parts.count);
    if (!read_result_types(r, part(node, OP_TYPES), op) || !read_attrs(r, part(node, OP_ATTRS), op))
        return false;
    infer_constant_type(op);
    for (int i = 0; i < op->region_count; i++)
        if (!read_region(r, *b, part(regions, i), &op->regions[i]))
            return false;
    for (int i = 0; i < op->result_count; i++)
        if (!define_value(r, part(results, i), &op->results[i]))
            return false;
    return true;
}

static bool read_bounds(Reader *r, const Syntax *bounds)
{
    r->bounded_sizes = (Map){.arena = r->scratch};
    for (int i = 0; i < bounds->parts.count; i++) {
        const Syntax *bound = part(bounds, i), *name = part(bound, 0);
        int64_t largest = 0, typical = 0;
        if (!read_integer(r, part(bound, 1), ELEM_I32, &largest) ||
            (bound->parts.count > 2 && !read_integer(r, part(bound, 2), ELEM_I32, &typical)))
            return false;
        if (typical && typical > largest)
            return reader_error(r, part(bound, 2), "the typical size must be within the bound");
        if (map_get(&r->bounded_sizes, name->text))
            return reader_error(r, name, "the size %s has a bound already", name->text);
        map_put(&r->bounded_sizes, name->text,
                dim_typical_size(r->ctx, name->text, largest, typical));
    }
    return true;
}

static bool read_function(Reader *r, Module *module, const Syntax *node)
{
    Loc loc = NULL;
    if (!read_loc(r, part(node, FUNC_LOC), node, &loc) || !read_bounds(r, part(node, FUNC_BOUNDS)))
        return false;
    Builder b = module_add_func(module, loc, part(node, FUNC_NAME)->text, 0);
    return read_attrs(r, part(node, FUNC_ATTRS), b.region->owner) &&
           read_body(r, &b, part(node, FUNC_ARGS), part(node, FUNC_OPS));
}

static bool read_header(Reader *r, Module *module, const Syntax *header)
{
    if (!read_attrs(r, header, module->op))
        return false;
    if (header->parts.count)
        module->op->loc = reader_loc(r, header);
    const Attr *name = op_attr(module->op, RESOURCES_KEY);
    if (!name)
        return true;
    op_set_attr(module->op, RESOURCES_KEY, NULL);
    if (name->kind != ATTR_STRING || strchr(name->string, '/'))
        return reader_error(r, header, "`" RESOURCES_KEY "` must name a file in the text's folder");
    const char *path = path_beside(r->scratch, r->path, name->string);
    if (r->data_files)
        VEC_PUSH(&r->ctx->arena, r->data_files, intern(r->ctx, path));
    r->resources = resources_map(r->ctx, path, module->op->loc);
    return r->resources;
}

static bool read_module(Reader *r, Module *module, const Syntax *tree)
{
    if (!read_header(r, module, part(tree, 0)))
        return false;
    const Syntax *functions = part(tree, 1);
    for (int i = 0; i < functions->parts.count; i++)
        if (!read_function(r, module, part(functions, i)))
            return false;
    return true;
}

Module *parse_module(Context *ctx, const Source *source)
{
    Arena scratch = {0};
    Map empty = {.arena = &scratch};
    Reader reader = {.ctx = ctx,
                     .scratch = &scratch,
                     .path = intern(ctx, source->path),
                     .data_files = source->data_files,
                     .values = empty,
                     .indices = empty,
                     .bounded_sizes = empty,
                     .resource_blobs = empty};
    Module *module = module_create(ctx, loc_file(&ctx->arena, source->path, 0, 0));
    const Syntax *tree = syntax_parse(ctx, &scratch, source);
    if (!tree || !read_module(&reader, module, tree)) {
        module_destroy(module);
        module = NULL;
    }
    arena_release(&scratch);
    return module;
}
