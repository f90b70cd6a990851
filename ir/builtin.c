/* The built-in descriptors are written by hand, because gopt-gen's output needs this library. */
#include "ir/builtin.h"

#include "ir/state.h"

static const PortDef any_values[] = {{.name = "values", .arity = ARITY_VARIADIC}};
static const PortDef one_result[] = {{.name = "y", .elems = ELEMS_ANY}};

static const AttrDef module_attrs[] = {
    {"level", FORM_STRING, PRESENCE_DEFAULT, .default_string = "graph"},
    {"target", FORM_STRING, .presence = PRESENCE_OPTIONAL},
    {"host", FORM_STRING, .presence = PRESENCE_OPTIONAL},
};
static const AttrDef func_attrs[] = {
    {"name", FORM_STRING, .presence = PRESENCE_REQUIRED},
    {"inputs", FORM_ANY, .presence = PRESENCE_OPTIONAL},
    {"outputs", FORM_ANY, .presence = PRESENCE_OPTIONAL},
    {"index_limits", FORM_INTS, .presence = PRESENCE_OPTIONAL},
    {"states", FORM_ANY, .presence = PRESENCE_OPTIONAL}, /* see state.h */
};
static const AttrDef body_attrs[] = {{"outputs", FORM_ANY, .presence = PRESENCE_OPTIONAL}};
static const AttrDef return_attrs[] = {
    {"sizes", FORM_ANY, .presence = PRESENCE_OPTIONAL},
    {"again", FORM_DIM, .presence = PRESENCE_OPTIONAL},
};
static const AttrDef constant_attrs[] = {{"value", FORM_TENSOR, .presence = PRESENCE_REQUIRED}};
static const AttrDef guard_attrs[] = {
    {"left", FORM_DIM, .presence = PRESENCE_REQUIRED},
    {"relation", FORM_STRING, .presence = PRESENCE_REQUIRED},
    {"right", FORM_DIM, .presence = PRESENCE_REQUIRED},
    {"message", FORM_STRING, .presence = PRESENCE_REQUIRED},
};

static const OpDef builtin_ops[] = {
    {"", "module", "A list of functions.", BUILTIN_MODULE, TRAIT_EFFECT | TRAIT_ISOLATED,
     .attr_count = COUNT_OF(module_attrs), .attrs = module_attrs, .region_count = 1},
    {"", "func", "A model.", BUILTIN_FUNC, TRAIT_EFFECT | TRAIT_ISOLATED,
     .attr_count = COUNT_OF(func_attrs), .attrs = func_attrs, .region_count = 1},
    {"", "return", "Ends a function.", BUILTIN_RETURN, TRAIT_TERMINATOR, .operand_count = 1,
     .operands = any_values, .attr_count = COUNT_OF(return_attrs), .attrs = return_attrs},
    {"", "yield", "Ends any other region.", BUILTIN_YIELD, TRAIT_TERMINATOR, .operand_count = 1,
     .operands = any_values},
    {"", "constant", "Constant data.", BUILTIN_CONSTANT, .result_count = 1, .results = one_result,
     .attr_count = COUNT_OF(constant_attrs), .attrs = constant_attrs},
    {"", "guard", "A condition on sizes.", BUILTIN_GUARD, TRAIT_EFFECT,
     .attr_count = COUNT_OF(guard_attrs), .attrs = guard_attrs},
    {"", "body", "A function inside another.", BUILTIN_BODY, TRAIT_EFFECT | TRAIT_ISOLATED,
     .attr_count = COUNT_OF(body_attrs), .attrs = body_attrs, .region_count = 1},
};

static const OpTable builtin_table = {"", COUNT_OF(builtin_ops), builtin_ops};

static const char *const level_names[] = {"graph", "tile", "loop"};

static int level_of(const Op *module)
{
    for (int level = 0; level < COUNT_OF(level_names); level++)
        if (!strcmp(op_string(module, "level"), level_names[level]))
            return level;
    return -1;
}

static bool verify_names(const Op *func, const char *attr)
{
    const Attr *names = op_attr(func, attr);
    bool fine = !names || names->kind == ATTR_LIST;
    for (int i = 0; fine && names && i < names->count; i++)
        fine = names->items[i]->kind == ATTR_STRING;
    return fine || op_error(func, "`%s` must be a list of strings", attr);
}

static bool verify_func(const Op *func)
{
    if (op_is(func, BUILTIN_BODY) && strcmp(op_parent(func)->def->dialect, "flow") != 0)
        return op_error(func, "must lie directly in a flow.if or flow.repeat");
    if (op_is(func, BUILTIN_FUNC) && !op_is(op_parent(func), BUILTIN_MODULE))
        return op_error(func, "must lie directly in a module");
    if (!verify_names(func, "inputs") || !verify_names(func, "outputs"))
        return false;
    const Region *body = &func->regions[0];
    if (!op_is(body->last, BUILTIN_RETURN) || body->indices.rank)
        return op_error(func, "its body must bind no index and end in `return`");

    const Attr *inputs = op_attr(func, "inputs"), *outputs = op_attr(func, "outputs");
    bool buffers = op_level(func) == LEVEL_LOOP;
    if (buffers && (!outputs || outputs->count > body->arg_count || body->last->operand_count))
        return op_error(func, "at the loop level, `outputs` names the last arguments and `return` "
                              "has no operands");
    if (!buffers && outputs && outputs->count != body->last->operand_count)
        return op_error(func, "names %d outputs but returns %d", outputs->count,
                        body->last->operand_count);
    if (inputs && inputs->count != func_input_count(func))
        return op_error(func, "names %d inputs but has %d", inputs->count, func_input_count(func));
    if (!verify_states(func))
        return false;
    for (int i = 0; i < body->arg_count; i++) {
        const Type *type = body->args[i].type;
        State state;
        if (op_level(func) == LEVEL_TILE && type->kind == TYPE_TENSOR &&
            state_of_input(&body->args[i], &state) && type == state_type(func->ctx, type, state))
            continue;
        bool unknown = type->kind == TYPE_UNKNOWN && op_level(func) == LEVEL_GRAPH;
        if (!unknown &&
            (type->kind != (buffers ? TYPE_BUFFER : TYPE_TENSOR) || !type_is_row_major(type)))
            return op_error(func, "argument %d must be a row-major %s, not %s", i,
                            buffers ? "buffer" : "tensor", type_string(func->ctx, type));
    }
    return true;
}

static bool verify_constant(const Op *op)
{
    const Type *data = op_attr(op, "value")->type, *type = op_result(op)->type;
    if ((type->kind != TYPE_TENSOR && type->kind != TYPE_BUFFER) || type->elem != data->elem ||
        !shape_provably_equal(type->shape, data->shape))
        return op_error(op, "holds %s but gives %s", type_string(op->ctx, data),
                        type_string(op->ctx, type));
    return true;
}

static bool verify_builtin(const Op *op)
{
    switch (op->def->code) {
    case BUILTIN_MODULE:
        if (op_parent(op))
            return op_error(op, "cannot lie in another operation");
        FOR_OPS(inner, &op->regions[0])
            if (!op_is(inner, BUILTIN_FUNC))
                return op_error(inner, "must lie in a function");
        return level_of(op) >= 0 || op_error(op, "the level must be graph, tile or loop");
    case BUILTIN_BODY:
    case BUILTIN_FUNC: return verify_func(op);
    case BUILTIN_RETURN:
        return is_function(op_parent(op)) || op_error(op, "can only end a function");
    case BUILTIN_CONSTANT: return verify_constant(op);
    case BUILTIN_GUARD:
        if (!guard_is_equality(op) && strcmp(op_string(op, "relation"), "<=") != 0)
            return op_error(op, "the relation must be \"==\" or \"<=\"");
        return lies_in_function(op) || op_error(op, "must lie directly in a function");
    default: return true;
    }
}

const Dialect builtin_dialect = {.table = &builtin_table,
                                 .levels = 1 << LEVEL_GRAPH | 1 << LEVEL_TILE | 1 << LEVEL_LOOP,
                                 .verify = verify_builtin};

Module *module_create(Context *ctx, Loc loc)
{
    Module *module = job_realloc(NULL, sizeof *module);
    *module = (Module){.ctx = ctx};
    Builder b = builder_at_end(ctx, &module->arena, &module->holder, loc);
    module->op = build_op(&b, BUILTIN_MODULE, NULL, NO_VALUES, NO_ATTRS);
    return module;
}

void module_destroy(Module *module)
{
    if (module)
        arena_release(&module->arena);
    job_free(module);
}

Region *module_body(const Module *module)
{
    return &module->op->regions[0];
}

Level module_level(const Module *module)
{
    return op_level(module->op);
}

void module_set_level(Module *module, Level level)
{
    op_set_attr(module->op, "level", attr_string(module->ctx, level_name(level)));
}

const char *level_name(Level level)
{
    return level_names[level];
}

Builder module_add_func(Module *module, Loc loc, const char *name, int arg_count)
{
    Builder b = builder_at_end(module->ctx, &module->arena, module_body(module), loc);
    Op *func =
        build_op(&b, BUILTIN_FUNC, NULL, NO_VALUES, ATTRS({"name", attr_string(b.ctx, name)}));
    b.region = &func->regions[0];
    region_add_args(&b, b.region, arg_count);
    return b;
}

bool is_function(const Op *op)
{
    return op_is(op, BUILTIN_FUNC) || op_is(op, BUILTIN_BODY);
}

bool lies_in_function(const Op *op)
{
    return is_function(op_parent(op)) || !strcmp(op_parent(op)->def->dialect, "graph");
}

Level op_level(const Op *op)
{
    while (op_parent(op))
        op = op_parent(op);
    int level = op_is(op, BUILTIN_MODULE) ? level_of(op) : -1;
    return level < 0 ? LEVEL_GRAPH : (Level)level;
}

int func_input_count(const Op *func)
{
    bool buffers = op_level(func) == LEVEL_LOOP;
    return func->regions[0].arg_count - (buffers ? op_attr(func, "outputs")->count : 0);
}

const char *func_input_name(const Op *func, int number)
{
    const Attr *names = op_attr(func, "inputs");
    const char *name = names ? names->items[number]->string : func->regions[0].args[number].name;
    return name ? name : arena_printf(&func->ctx->arena, "input_%d", number);
}

const char *func_output_name(const Op *func, int number)
{
    const Attr *names = op_attr(func, "outputs");
    return names ? names->items[number]->string
                 : arena_printf(&func->ctx->arena, "output_%d", number);
}

Value *build_constant(Builder *b, const Attr *tensor)
{
    return build_value(b, BUILTIN_CONSTANT, tensor->type, NO_VALUES, ATTRS({"value", tensor}));
}

const Attr *value_constant(const Value *value)
{
    return value && op_is(value->op, BUILTIN_CONSTANT) ? op_attr(value->op, "value") : NULL;
}

bool guard_is_equality(const Op *guard)
{
    return !strcmp(op_string(guard, "relation"), "==");
}
