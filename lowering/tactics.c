/* A key is a hash of a canonical text, in which values and symbols are numbered as they appear.
 * Files keep keys, so a change to that text makes their entries stale. */
#include "lowering/tactics.h"

#include "ir/typical_size.h"

#include <inttypes.h>

typedef struct Digest {
    Text text;
    Map numbers; /* of values and symbols */
} Digest;

Chain chain_ending_at(Op *op)
{
    Chain chain = {0};
    if (!schedule_kind(op) || schedule_kind(op) == &schedule_view || op_attr(op, "ring"))
        return chain;
    for (const Op *link = op; link; link = chained_before(link))
        if (++chain.count > MOST_CHAINED || !schedule_kind(link))
            return (Chain){0};
    for (int i = chain.count - 1; i >= 0; i--, op = chained_before(op))
        chain.at[i] = op;
    return chain;
}

/* Returns whether it is new. */
static bool add_number(Digest *d, const void *thing)
{
    const size_t *number = map_get(&d->numbers, thing);
    bool is_new = !number;
    if (is_new) {
        number = arena_copy(d->numbers.arena, &d->numbers.count, sizeof *number);
        map_put(&d->numbers, thing, number);
    }
    text_printf(&d->text, "#%zu", *number);
    return is_new;
}

static void add_symbol(void *user, Text *text, Dim symbol)
{
    if (add_number(user, symbol))
        text_printf(text, "<%" PRId64 "~%" PRId64, symbol->high, typical_size(symbol));
}

static void add_shape(Digest *d, Shape shape)
{
    for (int i = 0; i < shape.rank; i++) {
        text_add(&d->text, ",");
        dim_format(&d->text, shape.at[i], add_symbol, d);
    }
}

/* The strides say all that there is to say about a layout. */
static void add_type(Digest *d, const Type *type, Context *ctx)
{
    text_printf(&d->text, ":%s", elem_name(type->elem));
    add_shape(d, type->shape);
    for (int i = 0; i < type->shape.rank; i++) {
        Index step = index_new(ctx, type->shape.rank);
        step.at[i] = dim_const(ctx, 1);
        add_shape(d, SHAPE(type_offset(ctx, type, step)));
    }
}

static void add_attr(Digest *d, const Attr *attr, Context *ctx)
{
    text_add(&d->text, "(");
    switch (attr->kind) {
    case ATTR_INT:
    case ATTR_DIM: add_shape(d, SHAPE(attr->dim)); break;
    case ATTR_FLOAT: text_printf(&d->text, "%a", attr->number.f); break;
    case ATTR_STRING: text_add(&d->text, attr->string); break;
    case ATTR_TYPE:
    case ATTR_TENSOR: add_type(d, attr->type, ctx); break;
    case ATTR_LIST:
        for (int i = 0; i < attr->count; i++)
            add_attr(d, attr->items[i], ctx);
        break;
    case ATTR_DICT:
        for (const NamedAttr *entry = attr->entries; entry < attr->entries + attr->count; entry++) {
            if (attr_name_is_annotation(entry->name) || !strcmp(entry->name, "message"))
                continue;
            text_add(&d->text, entry->name);
            add_attr(d, entry->value, ctx);
        }
        break;
    }
    text_add(&d->text, ")");
}

static void add_value(Digest *d, const Value *value, Context *ctx)
{
    if (!add_number(d, value))
        return;
    add_type(d, value->type, ctx);
    text_add(&d->text, value_constant(value) ? " constant" : "");
}

static void add_op(Digest *d, const Op *op)
{
    text_printf(&d->text, "\n%s", op->def->name);
    for (int i = 0; i < op->operand_count; i++)
        if (op_operand(op, i))
            add_value(d, op_operand(op, i), op->ctx);
    /* Scales and other scalars differ from layer to layer, and make no difference to the time. */
    if (!op_is(op, ARITH_CONSTANT))
        add_attr(d, op->attrs, op->ctx);
    for (const Region *region = op->regions; region < op->regions + op->region_count; region++) {
        text_add(&d->text, "{");
        add_shape(d, region->indices);
        add_shape(d, region_extents(region));
        for (int i = 0; i < region->arg_count; i++)
            add_value(d, &region->args[i], op->ctx);
        FOR_OPS(inner, region)
            add_op(d, inner);
        text_add(&d->text, "}");
    }
    for (int i = 0; i < op->result_count; i++)
        add_value(d, &op->results[i], op->ctx);
}

uint64_t chain_key(Chain chain)
{
    Arena scratch = {0};
    Digest d = {.numbers.arena = &scratch};
    for (int i = 0; i < chain.count; i++)
        add_op(&d, chain.at[i]);
    uint64_t key = hash_bytes(0, d.text.data, d.text.length);
    text_release(&d.text);
    arena_release(&scratch);
    return key;
}

const char *key_string(uint64_t key, Arena *arena)
{
    return arena_printf(arena, "k%016" PRIx64, key);
}

const Attr *chain_schedules(Chain chain)
{
    const Attr *schedules[MOST_CHAINED];
    for (int i = 0; i < chain.count; i++)
        schedules[i] = op_attr(chain.at[i], "schedule");
    return attr_list(chain.at[0]->ctx, chain.count, schedules);
}

void chain_set_schedules(Chain chain, const Attr *schedules)
{
    for (int i = 0; i < chain.count; i++)
        op_set_attr(chain.at[i], "schedule", schedules->items[i]);
}

/* The annotation may come from a file, and nothing else checks it. */
static bool fits(const Attr *schedules, Chain chain)
{
    bool fine = schedules && schedules->kind == ATTR_LIST && schedules->count == chain.count;
    for (int i = 0; fine && i < chain.count; i++)
        fine = schedules->items[i]->kind == ATTR_DICT;
    return fine;
}

bool replay_tactics(const PassContext *pass, Op *func)
{
    const Attr *tactics = op_attr(pass->module->op, TACTICS);
    if (!tactics || tactics->kind != ATTR_DICT)
        return false;
    bool any = false;
    FOR_OPS(op, &func->regions[0]) {
        Chain chain = chain_ending_at(op);
        const Attr *schedules =
            chain.count ? attr_get(tactics, key_string(chain_key(chain), pass->scratch)) : NULL;
        if (fits(schedules, chain)) {
            chain_set_schedules(chain, schedules);
            any = true;
        }
    }
    return any;
}
