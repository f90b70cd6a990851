/* A bound node stays a graph.Opaque, and prints as one. Only its descriptor changes, to a copy
 * whose definition asks the plugin's shape function. */
#include "frontend/driver/plugins.h"

#include "dialects/graph/definitions/require.h"
#include "dialects/graph/graph.h"
#include "dialects/loop/flow.h"
#include "runtime/format/element.h"
#include "runtime/plugin_file.h"

_Static_assert((int)MAX_RANK == GOPT_PLUGIN_MAX_RANK, "a plugin sees every shape");

typedef struct BoundOperator {
    OpDef def; /* first, so that an operation's descriptor leads here */
    const GoptOperator *entry;
    const char *name, *hash;
} BoundOperator;

/* One call of a shape function. */
typedef struct Inquiry {
    GoptNode node; /* first, likewise */
    Builder *b;
    const Op *op;
    const char *name;
    bool has_failed; /* and that has been reported */
} Inquiry;

static Dim dim_of(Inquiry *inquiry, GoptSize size)
{
    if (!size && !inquiry->has_failed)
        inquiry->has_failed =
            !op_error(inquiry->op, "%s: its shape function gave a NULL size", inquiry->name);
    return size ? (Dim)size : dim_const(inquiry->b->ctx, 1);
}

static GoptAttribute attribute(GoptNode *node, const char *name)
{
    const Inquiry *inquiry = (Inquiry *)node;
    const Attr *attr = name ? attr_get(op_attr(inquiry->op, "attributes"), name) : NULL;
    int count = !attr ? 0 : attr->kind == ATTR_LIST ? attr->count : 1;
    int64_t *ints = ARENA_NEW(inquiry->b->arena, int64_t, count);
    double *floats = ARENA_NEW(inquiry->b->arena, double, count);
    const char **strings = ARENA_NEW(inquiry->b->arena, const char *, count);
    GoptAttribute found = {count, ints, floats, strings};
    for (int i = 0; i < count; i++) {
        const Attr *item = attr->kind == ATTR_LIST ? attr->items[i] : attr;
        ints[i] = item->number.i;
        floats[i] = item->kind == ATTR_INT ? (double)item->number.i : item->number.f;
        strings[i] = item->string;
        found.ints = item->kind == ATTR_INT ? found.ints : NULL;
        found.floats = item->kind == ATTR_INT || item->kind == ATTR_FLOAT ? found.floats : NULL;
        found.strings = item->kind == ATTR_STRING ? found.strings : NULL;
    }
    return count && (found.floats || found.strings) ? found : (GoptAttribute){0};
}

static GoptSize number(GoptNode *node, int64_t value)
{
    return (GoptSize)dim_const(((Inquiry *)node)->b->ctx, value);
}

static int64_t value(GoptSize size)
{
    return size && dim_is_const((Dim)size) ? ((Dim)size)->number : GOPT_DYNAMIC;
}

static void require(GoptNode *node, GoptSize a, GoptRelation relation, GoptSize b,
                    const char *message)
{
    Inquiry *inquiry = (Inquiry *)node;
    Dim left = dim_of(inquiry, a), right = dim_of(inquiry, b);
    if (!inquiry->has_failed)
        inquiry->has_failed = !(relation == GOPT_SIZE_EQUAL ? require_equal : require_at_most)(
            inquiry->b, inquiry->op, left, right, "%s: %s", inquiry->name,
            message ? message : "its sizes do not fit");
}

static GoptSize combine(GoptNode *node, GoptSize a, GoptArithmetic operation, GoptSize b)
{
    static Dim (*const operations[])(Dim, Dim) = {
        [GOPT_SIZE_ADD] = dim_add,      [GOPT_SIZE_SUBTRACT] = dim_sub,
        [GOPT_SIZE_MULTIPLY] = dim_mul, [GOPT_SIZE_DIVIDE] = dim_div,
        [GOPT_SIZE_MIN] = dim_min,      [GOPT_SIZE_MAX] = dim_max,
    };
    Inquiry *inquiry = (Inquiry *)node;
    Dim left = dim_of(inquiry, a), right = dim_of(inquiry, b);
    if (operation == GOPT_SIZE_DIVIDE) {
        require(node, number(node, 1), GOPT_SIZE_AT_MOST, b, "a divisor must be positive");
        right = dim_maxc(right, 1);
    }
    return (unsigned)operation < COUNT_OF(operations) ? (GoptSize)operations[operation](left, right)
                                                      : NULL;
}

/* NULL if it is none that an engine can have. */
static const Type *output_type(Inquiry *inquiry, int index)
{
    const GoptShape *given = &inquiry->node.outputs[index];
    if (!engine_element(given->type) || given->rank < 0 || given->rank > MAX_RANK) {
        op_error(inquiry->op, "%s: its shape function gave output %d the type %d and the rank %d",
                 inquiry->name, index, (int)given->type, given->rank);
        return NULL;
    }
    Shape shape = {0};
    for (int d = 0; d < given->rank; d++)
        shape_append(&shape, dim_of(inquiry, given->sizes[d]));
    return inquiry->has_failed ? NULL : type_tensor(inquiry->b->ctx, (Elem)given->type, shape);
}

static const Type *bytes_type(Dim count)
{
    return type_tensor(count->ctx, ELEM_U8, SHAPE(count));
}

static bool expand_custom(Builder *b, const Op *op, Value **results)
{
    const BoundOperator *bound = (const BoundOperator *)op->def;
    Values operands = op_operands(op, 0, b->arena);
    GoptShape *inputs = ARENA_NEW(b->arena, GoptShape, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) {
        inputs[i] =
            (GoptShape){(GoptType)value_elem(operands.at[i]), .rank = value_rank(operands.at[i])};
        for (int d = 0; d < inputs[i].rank; d++)
            inputs[i].sizes[d] = (GoptSize)value_shape(operands.at[i]).at[d];
    }
    _Alignas(max_align_t) char parameters[GOPT_PLUGIN_PARAMETER_BYTES] = {0};
    Inquiry inquiry = {{op->operand_count, op->result_count, inputs,
                        ARENA_NEW(b->arena, GoptShape, op->result_count), parameters, NULL,
                        attribute, number, combine, value, require},
                       b,
                       op,
                       .name = bound->name};
    const char *problem = bound->entry->shape(&inquiry.node);
    if (problem || inquiry.has_failed)
        return !inquiry.has_failed && op_error(op, "%s: %s", bound->name, problem);
    GoptNode *node = &inquiry.node;
    GoptSize workspace = node->workspace_bytes ? node->workspace_bytes : number(node, 0);
    require(node, number(node, 0), GOPT_SIZE_AT_MOST, workspace,
            "its workspace has a negative size");
    const Type *all = bytes_type(dim_const(b->ctx, sizeof parameters));
    Op *custom = build_untyped(b, registry_op(b->ctx, FLOW_CUSTOM), operands,
                               ATTRS({"name", attr_string(b->ctx, bound->name)},
                                     {"plugin", attr_string(b->ctx, bound->hash)},
                                     {"parameters", attr_tensor_copy(b->ctx, all, parameters)},
                                     {"launches", attr_int(b->ctx, bound->entry->launch != NULL)}),
                               op->result_count + 1);
    custom->results[op->result_count].type = bytes_type((Dim)workspace);
    for (int i = 0; i < op->result_count && !inquiry.has_failed; i++) {
        results[i] = &custom->results[i];
        const Type *type = output_type(&inquiry, i);
        if (!type)
            return false;
        results[i]->type = type;
    }
    return !inquiry.has_failed;
}

static bool bind(Module *module, Op *op, const PluginFile *files, int count)
{
    Context *ctx = op->ctx;
    const char *name =
        arena_printf(&ctx->arena, "%s::%s", op_string(op, "domain"), op_string(op, "op_type"));
    const PluginFile *owner = NULL;
    for (const PluginFile *file = files; file < files + count; file++) {
        if (!plugin_file_find(file, name))
            continue;
        if (owner && strcmp(owner->hash.text, file->hash.text) != 0)
            return op_error(op, "both '%s' and '%s' have %s", owner->path, file->path, name);
        owner = file;
    }
    if (!owner || op_attr(op, "onnx.foreign"))
        return true;
    if (op_attr(op, "onnx.captures"))
        return op_error(op, "%s: a plugin's operator cannot have subgraphs", name);
    Builder b = builder_before(&module->arena, op);
    for (int i = 0; i < op->operand_count; i++)
        if (!op_operand(op, i))
            op_set_operand(
                op, i,
                build_constant(&b, attr_tensor_copy(ctx, bytes_type(dim_const(ctx, 0)), "")));
    BoundOperator bound = {*op->def, plugin_file_find(owner, name), name, owner->hash.text};
    bound.def.native = expand_custom;
    if (!op->operand_count) /* a list of operands would need at least one */
        bound.def.operand_count = 0;
    op->def = arena_copy(&ctx->arena, &bound, sizeof bound);
    return true;
}

static void close_file(void *file)
{
    plugin_file_close(file);
}

/* The runtime wants the very library that was loaded here. */
static bool check_architecture(Context *ctx, const CompileOptions *options)
{
    const Target *native = target_find("native");
    for (int i = 0; i <= options->targets.count; i++) {
        const Target *target = i < options->targets.count ? options->targets.at[i] : options->host;
        if (target && target->arch != ARCH_NVPTX && target->arch != native->arch)
            return diag_error(&ctx->diag, NULL,
                              "a plugin for this machine cannot run on %s; compile the model on a "
                              "machine of that architecture",
                              target->name);
    }
    return true;
}

bool bind_plugins(Module *module, const CompileOptions *options)
{
    Context *ctx = module->ctx;
    NameList paths = options->plugins;
    if (!paths.count)
        return true;
    if (options->product == PRODUCT_ONNX)
        return diag_error(&ctx->diag, NULL,
                          "-plugin is for engines; an ONNX file keeps custom operators without it");
    if (!check_architecture(ctx, options))
        return false;
    PluginFile *files = ARENA_NEW(&ctx->arena, PluginFile, paths.count);
    ctx->plugins = ARENA_NEW(&ctx->arena, const char *, paths.count + 1);
    for (int i = 0; i < paths.count; i++) {
        ctx->plugins[i] = paths.at[i];
        context_defer(ctx, close_file, &files[i]);
        if (plugin_file_open(&files[i], paths.at[i]) != GOPT_OK ||
            plugin_file_load(&files[i]) != GOPT_OK)
            return diag_error(&ctx->diag, NULL, "%s", gopt_last_error());
    }
    FOR_NESTED_OPS(op, module->op)
        if (op_is(op, GRAPH_OPAQUE) && !bind(module, op, files, paths.count))
            return false;
    return true;
}
