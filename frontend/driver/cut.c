/* The cut is made before any pass, while every value has its name, and what is cut away need not be
 * supported. Only the way to the new inputs is inferred, on a copy, to learn their types. */
#include "frontend/driver/cut.h"

#include "common/nearest.h"
#include "dialects/graph/graph.h"
#include "dialects/graph/sequences/passes.h"
#include "frontend/driver/specialize.h"
#include "ir/cleanup.h"
#include "ir/verifier.h"

typedef VEC(const Attr *) AttrList;

typedef struct Cutter {
    Context *ctx;
    Arena *scratch;
    Module *module;
    Op *func;
    ValueList inputs; /* the new ones */
    Map symbols;      /* of all inputs, by interned name */
    Map renamed;      /* from an inferred size to the new inputs' symbol for it */
} Cutter;

static bool is_named(const char *name, NearestName *nearest)
{
    if (name)
        nearest_name_offer(nearest, name);
    return name && !strcmp(name, nearest->typed);
}

/* NULL after a diagnostic. */
static Value *find_value(Cutter *c, const char *flag, const char *name)
{
    NearestName nearest = {.typed = name};
    const Region *body = &c->func->regions[0];
    for (int i = 0; i < body->arg_count; i++)
        if (is_named(func_input_name(c->func, i), &nearest))
            return &body->args[i];
    for (int i = 0; i < body->last->operand_count; i++)
        if (is_named(func_output_name(c->func, i), &nearest))
            return op_operand(body->last, i);
    const char *hint = NULL;
    FOR_NESTED_OPS(op, c->func) {
        for (int i = 0; i < op->result_count; i++) {
            if (!is_named(op->results[i].name, &nearest))
                continue;
            if (op->parent == body)
                return &op->results[i];
            hint = "; it lies in a subgraph";
        }
        if (!hint && op->loc && op->loc->kind == LOC_NODE && !strcmp(op->loc->name, name) &&
            op->result_count && op_result(op)->name)
            hint = arena_printf(c->scratch, "; that is a node, whose output is '%s'",
                                op_result(op)->name);
    }
    ErrorText error;
    error_text_set(&error, "-%s: the graph has no tensor named '%s'%s", flag, name,
                   hint ? hint : "");
    if (!hint)
        nearest_name_suggest(&nearest, "", &error);
    diag_error(&c->ctx->diag, c->func->loc, "%s", error.text);
    return NULL;
}

static bool find_values(Cutter *c, const char *flag, NameList names, ValueList *values)
{
    for (int i = 0; i < names.count; i++) {
        Value *value = find_value(c, flag, names.at[i]);
        if (!value)
            return false;
        VEC_PUSH(c->scratch, values, value);
    }
    return true;
}

static void set_returned(Cutter *c, Region *body, ValueList values)
{
    Builder b = builder_before(&c->module->arena, body->last);
    build_op(&b, BUILTIN_RETURN, NULL, (Values){values.count, values.at}, NO_ATTRS);
    op_erase(body->last);
}

/* What the model declares about a value that gopt cannot infer, or NULL. */
static const Attr *declaration(const Cutter *c, const char *name)
{
    const Attr *list = op_attr(c->func, "onnx.values");
    for (int i = 0; list && list->kind == ATTR_LIST && i < list->count; i++)
        if (list->items[i]->kind == ATTR_DICT &&
            attr_get(list->items[i], "name") == attr_string(c->ctx, name))
            return list->items[i];
    return NULL;
}

/* Lists the declarations of `names` with those that `list_name` has. */
static void redeclare(Cutter *c, const char *list_name, NameList names)
{
    const Attr *old = op_attr(c->func, list_name);
    AttrList list = {0};
    for (int i = 0; old && old->kind == ATTR_LIST && i < old->count; i++)
        VEC_PUSH(c->scratch, &list, old->items[i]);
    for (int i = 0; i < names.count; i++)
        if (declaration(c, names.at[i]))
            VEC_PUSH(c->scratch, &list, declaration(c, names.at[i]));
    if (list.count)
        op_set_attr(c->func, list_name, attr_list(c->ctx, list.count, list.at));
}

static Dim symbol_named(Cutter *c, const char *name)
{
    name = intern(c->ctx, name);
    if (!map_get(&c->symbols, name))
        map_put(&c->symbols, name, dim_size(c->ctx, name, LARGEST_SIZE));
    return map_get(&c->symbols, name);
}

/* As the importer names a size that has no name. */
static Dim new_symbol(Cutter *c, const char *input, int axis)
{
    const char *name =
        arena_printf(c->scratch, "%s_%d", is_identifier(input) ? input : "input", axis);
    while (map_get(&c->symbols, intern(c->ctx, name)))
        name = arena_printf(c->scratch, "%s_%zu", name, c->symbols.count);
    return symbol_named(c, name);
}

/* An input's size is a number or a symbol, so a formula becomes a new symbol. */
static const Type *inferred_type(Cutter *c, const char *name, const Type *type)
{
    Shape shape = type->shape;
    for (int d = 0; d < shape.rank; d++) {
        Dim size = shape.at[d];
        if (dim_is_const(size))
            continue;
        Dim symbol =
            size->kind == DIM_SIZE ? map_get(&c->symbols, intern(c->ctx, size->name)) : NULL;
        symbol = symbol ? symbol : map_get(&c->renamed, size);
        shape.at[d] = symbol ? symbol : new_symbol(c, name, d);
        map_put(&c->renamed, size, shape.at[d]);
    }
    return type_tensor(c->ctx, type->elem, shape);
}

static const Attr *declared_part(const Cutter *c, const char *name, const char *part)
{
    const Attr *type = attr_get(declaration(c, name), "type");
    return type && type->kind == ATTR_DICT ? attr_get(type, part) : NULL;
}

static Elem declared_elem(const Cutter *c, const char *name)
{
    const Attr *elem = declared_part(c, name, "elem");
    bool known = elem && elem->kind == ATTR_INT && elem_in(elem->number.i, ELEMS_ANY);
    return known ? (Elem)elem->number.i : ELEM_NONE;
}

/* Of unknown rank if the model declares only an element type; NULL if not even that. */
static const Type *declared_type(Cutter *c, const char *name)
{
    const Attr *sizes = declared_part(c, name, "shape");
    if (!declared_elem(c, name))
        return NULL;
    if (!sizes || sizes->kind != ATTR_LIST || sizes->count > MAX_RANK)
        return type_unknown(c->ctx);
    Shape shape = {0};
    for (int d = 0; d < sizes->count; d++) {
        const Attr *size = sizes->items[d];
        bool is_fixed = size->kind == ATTR_INT && (uint64_t)size->number.i <= LARGEST_SIZE;
        bool has_name = size->kind == ATTR_STRING && *size->string;
        shape_append(&shape, is_fixed   ? size->dim
                             : has_name ? symbol_named(c, size->string)
                                        : new_symbol(c, name, d));
    }
    return type_tensor(c->ctx, declared_elem(c, name), shape);
}

static bool infer_types(Cutter *c, const CompileOptions *options, const Type **types)
{
    static const Pass *const passes[] = {&pass_lower_scans, &pass_lower_sequences,
                                         &pass_infer_shapes};
    Builder b = builder_before(&c->module->arena, c->func);
    Map mapping = {.arena = c->scratch};
    Op *copy = op_clone(&b, c->func, &mapping);
    ValueList wanted = {0};
    for (int i = 0; i < c->inputs.count; i++)
        VEC_PUSH(c->scratch, &wanted, value_mapped(&mapping, c->inputs.at[i]));
    set_returned(c, &copy->regions[0], wanted);
    op_set_attr(copy, "outputs", NULL);
    remove_dead_code(copy);
    PassContext pass = {c->ctx, c->module, c->scratch, &options->pass};
    bool fine = true;
    for (int i = 0; fine && wanted.count && i < COUNT_OF(passes); i++)
        fine = passes[i]->run(&pass, copy);
    for (int i = 0; fine && i < wanted.count; i++) {
        const char *name = c->inputs.at[i]->name;
        const Type *type = op_operand(copy->regions[0].last, i)->type;
        types[i] =
            type->kind == TYPE_TENSOR ? inferred_type(c, name, type) : declared_type(c, name);
        fine = types[i] || diag_error(&c->ctx->diag, c->inputs.at[i]->op->loc,
                                      "-cut-inputs: the type of '%s' cannot be inferred, and the "
                                      "model does not declare it as a tensor of numbers",
                                      name);
    }
    op_erase(copy);
    return fine;
}

static bool is_asked_for(NameList names, const char *name)
{
    for (int i = 0; i < names.count; i++)
        if (!strcmp(names.at[i], name))
            return true;
    return false;
}

/* Keeps what the function says about the old inputs that stay, and says it of the new ones. */
static void describe_inputs(Cutter *c, Op *func, ValueList sources)
{
    const Region *old = &c->func->regions[0];
    Ints elems = op_ints(c->func, "onnx.input_elems");
    AttrList names = {0}, kinds = {0};
    bool unranked = false;
    for (int i = 0; i < sources.count; i++) {
        const Value *source = sources.at[i], *arg = &func->regions[0].args[i];
        int number = source->op ? elems.count : (int)(source - old->args);
        const char *name = source->op ? arg->name : func_input_name(c->func, number);
        int64_t elem = number < elems.count             ? elems.at[number]
                       : arg->type->kind == TYPE_TENSOR ? value_elem(arg)
                                                        : declared_elem(c, name);
        VEC_PUSH(c->scratch, &names, attr_string(c->ctx, name));
        VEC_PUSH(c->scratch, &kinds, attr_int(c->ctx, elem));
        unranked |= arg->type->kind != TYPE_TENSOR;
    }
    op_set_attr(func, "inputs", attr_list(c->ctx, names.count, names.at));
    op_set_attr(func, "onnx.input_elems",
                unranked ? attr_list(c->ctx, kinds.count, kinds.at) : NULL);
    op_set_attr(func, "index_limits", NULL);
    static const char *const by_name[] = {"onnx.defaults", "onnx.foreign_inputs"};
    for (int a = 0; a < COUNT_OF(by_name); a++) {
        const Attr *all = op_attr(func, by_name[a]), *kept = NULL;
        for (int i = 0; all && all->kind == ATTR_DICT && i < names.count; i++)
            if (attr_get(all, names.at[i]->string))
                kept = attr_with(c->ctx, kept, names.at[i]->string,
                                 attr_get(all, names.at[i]->string));
        op_set_attr(func, by_name[a], kept);
    }
}

/* The new inputs follow those of the old ones that are still used. */
static bool rebuild_function(Cutter *c, NameList asked, const Type **types)
{
    Region *old = &c->func->regions[0];
    Value *stand_ins = ARENA_NEW(c->scratch, Value, c->inputs.count);
    for (int i = 0; i < c->inputs.count; i++) {
        stand_ins[i] = (Value){types[i], .name = c->inputs.at[i]->name};
        value_replace(c->inputs.at[i], &stand_ins[i]);
        c->inputs.at[i]->name = NULL; /* its node may stay, for another result */
    }
    remove_dead_code(c->func);
    ValueList sources = {0};
    for (int i = 0; i < old->arg_count; i++)
        if (old->args[i].uses || is_asked_for(asked, func_input_name(c->func, i)))
            VEC_PUSH(c->scratch, &sources, &old->args[i]);
    int kept = sources.count;
    for (int i = 0; i < c->inputs.count; i++)
        VEC_PUSH(c->scratch, &sources, c->inputs.at[i]);

    Op *func = module_add_func(c->module, c->func->loc, op_string(c->func, "name"), sources.count)
                   .region->owner;
    func->attrs = c->func->attrs;
    bool fine = true;
    for (int i = 0; i < sources.count; i++) {
        Value *from = i < kept ? sources.at[i] : &stand_ins[i - kept];
        if (i >= kept && !from->uses)
            fine = diag_error(&c->ctx->diag, c->func->loc, "-cut-inputs: no output depends on '%s'",
                              from->name);
        func->regions[0].args[i].type = from->type;
        func->regions[0].args[i].name = from->name;
        value_replace(from, &func->regions[0].args[i]);
    }
    FOR_OPS(op, old)
        op_move(op, &func->regions[0], NULL);
    describe_inputs(c, func, sources);
    op_erase(c->func);
    return fine;
}

static bool cut(Cutter *c, const CompileOptions *options)
{
    Region *body = &c->func->regions[0];
    ValueList inputs = {0}, outputs = {0};
    if (!find_values(c, "cut-inputs", options->cut_inputs, &inputs) ||
        !find_values(c, "cut-outputs", options->cut_outputs, &outputs))
        return false;
    for (int i = 0; i < inputs.count; i++) {
        if (inputs.at[i]->op) {
            inputs.at[i]->name = intern(c->ctx, options->cut_inputs.at[i]);
            VEC_PUSH(c->scratch, &c->inputs, inputs.at[i]);
        }
    }
    for (int i = 0; i < body->arg_count; i++) {
        Shape shape = value_shape(&body->args[i]);
        for (int d = 0; d < shape.rank; d++)
            if (shape.at[d]->kind == DIM_SIZE)
                map_put(&c->symbols, intern(c->ctx, shape.at[d]->name), shape.at[d]);
    }
    const Type **types = ARENA_NEW(c->scratch, const Type *, c->inputs.count);
    if (!infer_types(c, options, types))
        return false;
    if (outputs.count) {
        AttrList names = {0};
        for (int i = 0; i < outputs.count; i++)
            VEC_PUSH(c->scratch, &names, attr_string(c->ctx, options->cut_outputs.at[i]));
        set_returned(c, body, outputs);
        op_set_attr(c->func, "outputs", attr_list(c->ctx, names.count, names.at));
        redeclare(c, "onnx.outputs", options->cut_outputs);
    }
    return rebuild_function(c, options->cut_inputs, types) && verify_module(c->module);
}

static bool has_input_size(const Op *func, const char *symbol)
{
    for (int i = 0; i < func->regions[0].arg_count; i++) {
        Shape shape = value_shape(&func->regions[0].args[i]);
        for (int d = 0; d < shape.rank; d++)
            if (shape.at[d]->kind == DIM_SIZE && !strcmp(shape.at[d]->name, symbol))
                return true;
    }
    return false;
}

/* Sizes that are fixed before the cut carry over to the new inputs. */
static void divide_flags(Cutter *c, const CompileOptions *all, CompileOptions *before,
                         CompileOptions *after)
{
    for (int i = 0; i < all->sizes.count; i++) {
        CompileOptions *side = has_input_size(c->func, all->sizes.at[i].symbol) ? before : after;
        VEC_PUSH(c->scratch, &side->sizes, all->sizes.at[i]);
    }
    for (int i = 0; i < all->inputs.count; i++) {
        CompileOptions *side =
            is_asked_for(all->cut_inputs, all->inputs.at[i].name) ? after : before;
        VEC_PUSH(c->scratch, &side->inputs, all->inputs.at[i]);
    }
}

bool cut_and_specialize(Module *module, const CompileOptions *options)
{
    if (!options->cut_inputs.count && !options->cut_outputs.count)
        return specialize(module, options);
    const Region *functions = module_body(module);
    if (module_level(module) != LEVEL_GRAPH || !functions->first || functions->first->next)
        return diag_error(&module->ctx->diag, module->op->loc,
                          "-cut-inputs and -cut-outputs apply to one function at the graph level");
    Arena scratch = {0};
    Cutter c = {module->ctx,
                &scratch,
                module,
                functions->first,
                .symbols.arena = &scratch,
                .renamed.arena = &scratch};
    CompileOptions before = {0}, after = {0};
    divide_flags(&c, options, &before, &after);
    bool fine = specialize(module, &before);
    c.func = functions->first;
    fine = fine && cut(&c, options) && specialize(module, &after);
    arena_release(&scratch);
    return fine;
}
