/* Use lists, and the links between operations and regions. */
#include "ir/ir.h"

#include <assert.h>

static Op *first_inside(const Op *op, int from_region)
{
    for (int r = from_region; r < op->region_count; r++)
        if (op->regions[r].first)
            return op->regions[r].first;
    return NULL;
}

Op *op_walk(const Op *op, const Op *root)
{
    Op *next = first_inside(op, 0);
    for (; !next && op != root; op = op_parent(op)) {
        const Op *owner = op_parent(op);
        next = op->next ? op->next : first_inside(owner, (int)(op->parent - owner->regions) + 1);
    }
    return next;
}

Values op_operands(const Op *op, int first, Arena *arena)
{
    int count = op->operand_count > first ? op->operand_count - first : 0;
    Value **values = ARENA_NEW(arena, Value *, count);
    for (int i = 0; i < count; i++)
        values[i] = op->operands[first + i].value;
    return (Values){count, values};
}

Values op_results(const Op *op, Arena *arena)
{
    Value **values = ARENA_NEW(arena, Value *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        values[i] = &op->results[i];
    return (Values){op->result_count, values};
}

static void set_use(Use *use, Value *value)
{
    if (use->value) {
        *use->link = use->next;
        if (use->next)
            use->next->link = use->link;
    }
    use->value = value;
    if (value) {
        use->next = value->uses;
        use->link = &value->uses;
        if (use->next)
            use->next->link = &use->next;
        value->uses = use;
    }
}

void op_set_operand(Op *op, int number, Value *value)
{
    assert(number < op->operand_count);
    op->operands[number].user = op;
    set_use(&op->operands[number], value);
}

const Attr *op_attr(const Op *op, const char *name)
{
    return attr_get(op->attrs, name);
}

void op_set_attr(Op *op, const char *name, const Attr *value)
{
    op->attrs = attr_with(op->ctx, op->attrs, name, value);
}

bool attr_name_is_annotation(const char *name)
{
    return strchr(name, '.');
}

int64_t op_int(const Op *op, const char *name)
{
    return op_attr(op, name)->number.i;
}

double op_float(const Op *op, const char *name)
{
    const Attr *value = op_attr(op, name);
    return value->kind == ATTR_INT ? (double)value->number.i : value->number.f;
}

const char *op_string(const Op *op, const char *name)
{
    return op_attr(op, name)->string;
}

Dim op_dim(const Op *op, const char *name)
{
    return op_attr(op, name)->dim;
}

Ints op_ints(const Op *op, const char *name)
{
    return attr_as_ints(op_attr(op, name));
}

Index op_index(const Op *op, const char *name)
{
    return attr_as_shape(op_attr(op, name));
}

static void report(const Op *op, const char *format, va_list arguments)
{
    Arena scratch = {0};
    const char *message = arena_vprintf(&scratch, format, arguments);
    diag_error(&op->ctx->diag, op->loc, "%s: %s", op->def->name, message);
    arena_release(&scratch);
}

bool op_error(const Op *op, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(op, format, arguments);
    va_end(arguments);
    return false;
}

bool op_unsupported(const Op *op, const char *format, ...)
{
    op->ctx->diag.met_limit = true;
    va_list arguments;
    va_start(arguments, format);
    report(op, format, arguments);
    va_end(arguments);
    return false;
}

static void unlink_op(Op *op)
{
    if (!op->parent)
        return;
    *(op->prev ? &op->prev->next : &op->parent->first) = op->next;
    *(op->next ? &op->next->prev : &op->parent->last) = op->prev;
    op->parent = NULL;
}

void op_move(Op *op, Region *region, Op *before)
{
    if (op == before)
        return;
    unlink_op(op);
    op->parent = region;
    op->next = before;
    op->prev = before ? before->prev : region->last;
    *(op->prev ? &op->prev->next : &region->first) = op;
    *(before ? &before->prev : &region->last) = op;
}

void op_erase(Op *op)
{
    for (int r = 0; r < op->region_count; r++)
        region_clear(&op->regions[r]);
    for (int i = 0; i < op->operand_count; i++)
        set_use(&op->operands[i], NULL);
    unlink_op(op);
}

void region_clear(Region *region)
{
    while (region->last)
        op_erase(region->last);
}

Op *op_parent(const Op *op)
{
    return op->parent ? op->parent->owner : NULL;
}

Op *op_ancestor_in(const Op *op, const Region *region)
{
    while (op && op->parent != region)
        op = op_parent(op);
    return (Op *)op;
}

bool op_contains_trait(const Op *op, unsigned traits)
{
    for (int r = 0; r < op->region_count && !op_has_trait(op, TRAIT_STATEFUL); r++)
        FOR_OPS(inner, &op->regions[r])
            if (op_contains_trait(inner, traits))
                return true;
    return op_has_trait(op, traits);
}

typedef struct Search {
    Dim symbol;
    bool found;
} Search;

static void look_at(void *user, Dim symbol)
{
    Search *search = user;
    search->found |= symbol == search->symbol;
}

bool op_uses_symbol(const Op *op, Dim symbol)
{
    Search search = {symbol, false};
    for (const Op *inner = op; inner && !search.found; inner = op_walk(inner, op)) {
        attr_visit_symbols(inner->attrs, look_at, &search);
        for (int r = 0; r < inner->region_count; r++)
            search.found |= index_uses(shape_of_indices(inner->regions[r].indices), symbol);
    }
    return search.found;
}

bool op_is_unused(const Op *op)
{
    for (int i = 0; i < op->result_count; i++)
        if (op->results[i].uses)
            return false;
    return true;
}

Value *region_result(const Region *region)
{
    return op_operand(region->last, 0);
}

Region *value_region(const Value *value)
{
    return value->op ? value->op->parent : value->region;
}

bool value_has_one_use(const Value *value)
{
    return value->uses && !value->uses->next;
}

void value_replace(Value *from, Value *to)
{
    if (from == to)
        return;
    if (!to->name && to->op)
        to->name = from->name;
    while (from->uses)
        set_use(from->uses, to);
}

OpList users_of(const Value *value, Arena *arena)
{
    OpList users = {0};
    FOR_USES(use, value)
        VEC_PUSH(arena, &users, use->user);
    return users;
}

void op_replace(Op *op, Value *value)
{
    op_replace_all(op, VALUES(value));
}

void op_replace_all(Op *op, Values values)
{
    for (int i = 0; i < values.count; i++)
        value_replace(&op->results[i], values.at[i]);
    op_erase(op);
}

static void substitute_types(Context *ctx, Value *values, int count, const Map *bindings)
{
    for (int i = 0; i < count; i++)
        values[i].type = type_substitute(ctx, values[i].type, bindings);
}

void op_substitute(Op *op, Map *bindings)
{
    op->attrs = attr_substitute(op->ctx, op->attrs, bindings);
    substitute_types(op->ctx, op->results, op->result_count, bindings);
    for (Region *region = op->regions; region < op->regions + op->region_count; region++) {
        for (int d = 0; d < region->indices.rank; d++) {
            Dim old = region->indices.at[d];
            region->indices.at[d] = dim_index(old->number, dim_substitute(old->extent, bindings));
            map_put(bindings, old, region->indices.at[d]);
        }
        substitute_types(op->ctx, region->args, region->arg_count, bindings);
        FOR_OPS(inner, region)
            op_substitute(inner, bindings);
    }
}
