/* Cases are evaluated by the same folding that the compiler uses, on a copy whose inputs are
 * constants. */
#include "ir/rules/case.h"

#include "ir/defined_sizes.h"

#define RULE_ANNOTATION "check.rule"
#define INPUTS_ANNOTATION "check.inputs"

Case case_create(Context *ctx, int input_count, Builder *b)
{
    Module *module = module_create(ctx, NULL);
    *b = module_add_func(module, NULL, "case", input_count);
    return (Case){module, .body = b->region};
}

void case_destroy(Case *c)
{
    module_destroy(c->module);
    c->module = NULL;
}

static Op *clone_func(const Case *c, Module *into)
{
    Builder b = builder_at_end(into->ctx, &into->arena, module_body(into), NULL);
    return op_clone(&b, c->body->owner, &(Map){.arena = &into->arena});
}

Case case_copy(const Case *c)
{
    Case copy = *c;
    copy.module = module_create(c->module->ctx, NULL);
    copy.body = &clone_func(c, copy.module)->regions[0];
    return copy;
}

const Attr *case_tensor(const Case *c, const Value *value)
{
    return value->op ? value_constant(value) : c->inputs[value - c->body->args];
}

static const Attr *mutated_tensor(const Case *c, const Value *value, const Mutation *mutation)
{
    const Attr *tensor = map_get(&mutation->tensors, value);
    return tensor ? tensor : case_tensor(c, value);
}

/* Symbols stay with their axes, counted from the end. */
static const Type *input_type(const Case *c, int number, const Mutation *mutation)
{
    const Type *type = mutated_tensor(c, &c->body->args[number], mutation)->type;
    Shape shape = type->shape, old = value_shape(&c->body->args[number]);
    for (int d = 1; d <= shape.rank && d <= old.rank; d++) {
        Dim size = old.at[old.rank - d];
        if (mutation->symbolic_size && dim_is(size, mutation->symbolic_size))
            size = dim_size(c->module->ctx, "N", LARGEST_SIZE);
        if (!dim_is_const(size))
            shape.at[shape.rank - d] = size;
    }
    return type_tensor(c->module->ctx, type->elem, shape);
}

static const Attr *mutated_attrs(const Op *op, const Mutation *mutation)
{
    const Attr *attrs = attr_with(op->ctx, op->attrs, DEFINES, NULL);
    for (int i = 0; i < op->def->attr_count; i++) {
        const AttrDef *def = &op->def->attrs[i];
        if (def->form == FORM_ELEM && mutation->old_elem &&
            attr_get_int(attrs, def->name, 0) == mutation->old_elem)
            attrs = attr_with(op->ctx, attrs, def->name, attr_int(op->ctx, mutation->new_elem));
    }
    return op == mutation->op
               ? attr_with(op->ctx, attrs, mutation->attribute.name, mutation->attribute.value)
               : attrs;
}

static Op *rebuild(Builder *b, const Case *c, const Op *op, const Mutation *mutation, Map *mapping)
{
    if (op_is(op, BUILTIN_CONSTANT))
        return build_constant(b, mutated_tensor(c, op_result(op), mutation))->op;
    VEC(Value *) operands = {0};
    for (int i = 0; i < op->operand_count; i++)
        VEC_PUSH(b->arena, &operands, value_mapped(mapping, op_operand(op, i)));
    if (!op_is(op, BUILTIN_RETURN))
        return build_inferred(b, op->def, (Values){operands.count, operands.at},
                              attr_entries(mutated_attrs(op, mutation)), op->result_count);
    FOR_OPS(other, b->region)
        if (mutation->returns_all && !op_is(other, BUILTIN_CONSTANT))
            VEC_PUSH(b->arena, &operands, op_result(other));
    return build_op(b, BUILTIN_RETURN, NULL, (Values){operands.count, operands.at}, NO_ATTRS);
}

Case case_mutate(const Case *c, const Mutation *mutation)
{
    Builder b;
    Case mutant = case_create(c->module->ctx, c->body->arg_count, &b);
    Map mapping = {.arena = b.arena};
    for (int i = 0; i < c->body->arg_count; i++) {
        Value *input = &mutant.body->args[i];
        mutant.inputs[i] = mutated_tensor(c, &c->body->args[i], mutation);
        input->type = input_type(c, i, mutation);
        input->name = c->body->args[i].name;
        map_put(&mapping, &c->body->args[i], input);
    }
    FOR_OPS(op, c->body) {
        Op *new = rebuild(&b, c, op, mutation, &mapping);
        if (!new) {
            case_destroy(&mutant);
            break;
        }
        for (int i = 0; i < op->result_count; i++) {
            new->results[i].name = op->results[i].name;
            map_put(&mapping, &op->results[i], &new->results[i]);
        }
    }
    return mutant;
}

/* Maps each symbol to its size. False if the inputs do not fit their arguments. */
static bool bind_symbols(const Case *c, Map *mapping)
{
    for (int i = 0; i < c->body->arg_count; i++) {
        const Type *declared = c->body->args[i].type, *given = c->inputs[i]->type;
        for (int d = 0; d < declared->shape.rank && d < given->shape.rank; d++)
            if (declared->shape.at[d]->kind == DIM_SIZE && !map_get(mapping, declared->shape.at[d]))
                map_put(mapping, declared->shape.at[d], given->shape.at[d]);
        if (type_substitute(c->module->ctx, declared, mapping) != given)
            return false;
    }
    return true;
}

const Attr *case_evaluate(const Case *c, Evaluator evaluator)
{
    Builder b;
    Case folded = case_create(c->module->ctx, 0, &b);
    Map mapping = {.arena = b.arena};
    bool fine = bind_symbols(c, &mapping);
    FOR_OPS(op, c->body)
        fine = fine && (!mapping.count || evaluator.accepts_sizes(op, &mapping));
    for (int i = 0; i < c->body->arg_count; i++)
        map_put(&mapping, &c->body->args[i], build_constant(&b, c->inputs[i]));
    FOR_OPS(op, c->body)
        op_clone(&b, op, &mapping);
    FOR_OPS(op, b.region) {
        bool changed;
        fine = fine && (!op->def->dialect[0] || evaluator.fold(b.arena, op, &changed));
    }
    const Attr *result = fine ? value_constant(region_result(b.region)) : NULL;
    case_destroy(&folded);
    return result;
}

void case_write(const Case *c, const char *rule, Module *module)
{
    Context *ctx = module->ctx;
    Op *func = clone_func(c, module);
    op_set_attr(func, "name", attr_string(ctx, rule));
    op_set_attr(func, RULE_ANNOTATION, attr_string(ctx, rule));
    op_set_attr(func, INPUTS_ANNOTATION, attr_list(ctx, c->body->arg_count, c->inputs));
}

static bool read_inputs(const Op *func, Case *c, Arena *scratch)
{
    const Attr *inputs = op_attr(func, INPUTS_ANNOTATION);
    int count = c->body->arg_count;
    bool fine =
        inputs && inputs->kind == ATTR_LIST && inputs->count == count && count <= MOST_INPUTS;
    for (int i = 0; fine && i < count; i++)
        fine = (c->inputs[i] = inputs->items[i])->kind == ATTR_TENSOR;
    return (fine && bind_symbols(c, &(Map){.arena = scratch})) ||
           op_error(func, "`" INPUTS_ANNOTATION "` must list a tensor of each argument's type");
}

static bool has_only_operators(const Op *func)
{
    FOR_OPS(op, &func->regions[0])
        if (op->region_count ||
            (!op->def->dialect[0] && !op_is(op, BUILTIN_CONSTANT) && op->next) ||
            op_level(op) != LEVEL_GRAPH)
            return op_error(op, "a case holds only constants and operators without regions");
    return func->regions[0].last->operand_count || op_error(func, "a case needs a result");
}

Case case_read(const Op *func, const char **rule)
{
    const Attr *name = op_attr(func, RULE_ANNOTATION);
    Module borrowed = {.ctx = func->ctx};
    Case written = {&borrowed, .body = &func->regions[0]};
    bool fine = ((name && name->kind == ATTR_STRING) ||
                 op_error(func, "a case names its rule in `" RULE_ANNOTATION "`")) &&
                has_only_operators(func) && read_inputs(func, &written, &borrowed.arena);
    arena_release(&borrowed.arena);
    *rule = name ? name->string : NULL;
    return fine ? case_mutate(&written, &(Mutation){0}) : (Case){0};
}
