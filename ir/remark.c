/* Hands remarks to those who want them, and names operations as their author would. */
#include "ir/remark.h"

#include "ir/builtin.h"

void remarks_listen(Context *ctx, RemarkListener *listener)
{
    listener->next = ctx->diag.listeners;
    ctx->diag.listeners = listener;
}

void remarks_unlisten(Context *ctx, const RemarkListener *listener)
{
    RemarkListener **link = &ctx->diag.listeners;
    while (*link && *link != listener)
        link = &(*link)->next;
    if (*link)
        *link = listener->next;
}

bool remark_wanted(const Context *ctx, RemarkKind kind, const char *name)
{
    for (const RemarkListener *l = ctx->diag.listeners; l; l = l->next)
        if (l->wants(l->user, kind, name))
            return true;
    return false;
}

void remark_at(Context *ctx, RemarkKind kind, const char *name, Loc loc, const char *format, ...)
{
    Arena scratch = {0};
    va_list arguments;
    va_start(arguments, format);
    Remark remark = {kind, name, loc, arena_vprintf(&scratch, format, arguments)};
    va_end(arguments);
    for (const RemarkListener *l = ctx->diag.listeners; l; l = l->next)
        if (l->wants(l->user, kind, name))
            l->hear(l->user, &remark);
    arena_release(&scratch);
}

/* A kernel gains the places of all that is fused into it, but its yield keeps the first one. */
static Loc own_location(const Op *op)
{
    const Op *end = op->region_count && op_level(op) == LEVEL_TILE ? op->regions[0].last : NULL;
    Loc loc = end && end->loc && end->loc->kind != LOC_FILE ? end->loc : op->loc;
    return loc ? loc_part(loc, 0) : NULL;
}

const char *op_place(const Op *op)
{
    Loc loc = own_location(op);
    if (loc && loc->kind == LOC_NODE)
        return loc->name;
    if (op->result_count && op_result(op)->name)
        return arena_printf(&op->ctx->arena, "%%%s", op_result(op)->name);
    return loc && loc->line ? arena_printf(&op->ctx->arena, "line %d", loc->line) : op->def->name;
}

const char *value_place(const Value *value)
{
    if (value->op && !value_constant(value))
        return op_place(value->op);
    Context *ctx = value->op ? value->op->ctx : value->region->owner->ctx;
    if (!value->name)
        return value->op ? "a constant" : "an input";
    return arena_printf(&ctx->arena, "the %s '%s'", value->op ? "constant" : "input", value->name);
}

const char *describe_other_use(const Value *value, const Op *user)
{
    const Op *other = NULL;
    FOR_USES(use, value) {
        if (op_is(use->user, BUILTIN_RETURN))
            return "is also an output";
        bool is_other = use->user != user && op_ancestor_in(use->user, value_region(value)) != user;
        other = is_other ? use->user : other;
    }
    if (!other)
        return "is read twice by its user";
    const Op *outermost = op_ancestor_in(other, value_region(value));
    return arena_printf(&other->ctx->arena, "has a second user, %s",
                        op_place(outermost ? outermost : other));
}
