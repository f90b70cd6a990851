/* Look-up of operations by name and by code. */
#include "ir/registry.h"

#include <assert.h>

static bool same_name(const void *member, const void *probe)
{
    const OpDef *a = member, *b = probe;
    return !strcmp(a->name, b->name) && !strcmp(a->dialect, b->dialect);
}

static uint64_t name_hash(const char *name)
{
    return hash_bytes(0, name, strlen(name));
}

void registry_add_dialect(Context *ctx, const Dialect *dialect)
{
    for (int i = 0; i < ctx->dialects.count; i++)
        if (ctx->dialects.at[i] == dialect)
            return;
    VEC_PUSH(&ctx->arena, &ctx->dialects, dialect);
    const OpDef *ops = dialect->table->ops;
    for (int i = 0; i < dialect->table->count; i++)
        set_add(&ctx->ops_by_name, name_hash(ops[i].name), &ops[i]);
}

const OpDef *registry_find(Context *ctx, const char *dialect, const char *name)
{
    OpDef probe = {.dialect = dialect, .name = name};
    return set_find(&ctx->ops_by_name, name_hash(name), same_name, &probe);
}

const Dialect *registry_dialect(Context *ctx, const char *name)
{
    for (int i = 0; i < ctx->dialects.count; i++)
        if (!strcmp(ctx->dialects.at[i]->table->dialect, name))
            return ctx->dialects.at[i];
    return NULL;
}

const OpDef *registry_op(Context *ctx, int code)
{
    for (int i = 0;; i++) {
        assert(i < ctx->dialects.count);
        const OpTable *table = ctx->dialects.at[i]->table;
        int number = code - table->ops[0].code;
        if (number >= 0 && number < table->count)
            return &table->ops[number];
    }
}

const char *op_def_file_name(const OpDef *def)
{
    static const char prefix[] = "Ort";
    if (def->file_name)
        return def->file_name;
    return def->name + (strncmp(def->name, prefix, strlen(prefix)) ? 0 : strlen(prefix));
}

const AttrDef *op_def_attr(const OpDef *def, const char *name)
{
    for (int i = 0; i < def->attr_count; i++)
        if (!strcmp(def->attrs[i].name, name))
            return &def->attrs[i];
    return NULL;
}

static const PortDef *port_at(const PortDef *ports, int count, int number)
{
    if (number < count)
        return &ports[number];
    return count && ports[count - 1].arity == ARITY_VARIADIC ? &ports[count - 1] : NULL;
}

const PortDef *op_def_operand(const OpDef *def, int number)
{
    return port_at(def->operands, def->operand_count, number);
}

const PortDef *op_def_result(const OpDef *def, int number)
{
    return port_at(def->results, def->result_count, number);
}

const Attr *attr_def_default(Context *ctx, const AttrDef *def)
{
    if (def->presence != PRESENCE_DEFAULT)
        return NULL;
    if (def->form == FORM_STRING)
        return attr_string(ctx, def->default_string);
    if (def->form == FORM_FLOAT) /* ONNX's float attributes have 32 bits */
        return attr_float(ctx, (float)def->default_number.f);
    return attr_int(ctx, def->default_number.i);
}
