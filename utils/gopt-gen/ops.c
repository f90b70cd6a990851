/* Writes a dialect's enum and its table of descriptors. */
#include "emit.h"

#include <ctype.h>

static const char *upper_case(Emitter *out, const char *name)
{
    char *upper = arena_printf(out->arena, "%s", name);
    for (char *c = upper; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return upper;
}

static const char *c_ports(Emitter *out, const PortDef *ports, int count)
{
    if (!count)
        return "NULL";
    Text text = {0};
    text_add(&text, "(const PortDef[]){");
    for (const PortDef *port = ports; port < ports + count; port++)
        text_printf(&text, "{\"%s\", %d, %#x, %d}, ", port->name, port->arity, port->elems,
                    port->variable);
    text_add(&text, "}");
    return text_finish(&text, out->arena);
}

static const char *c_attrs(Emitter *out, const AttrDef *attrs, int count)
{
    if (!count)
        return "NULL";
    Text text = {0};
    text_add(&text, "(const AttrDef[]){");
    for (const AttrDef *attr = attrs; attr < attrs + count; attr++)
        text_printf(&text, "{\"%s\", %d, %d, %s, %s}, ", attr->name, attr->form, attr->presence,
                    c_scalar(out, attr->default_number), c_string(out, attr->default_string));
    text_add(&text, "}");
    return text_finish(&text, out->arena);
}

static void add_descriptor(Emitter *out, Text *rows, const OpDef *def, bool native)
{
    text_printf(rows, "    {.dialect = \"%s\", .name = \"%s\", .summary = %s,\n", def->dialect,
                def->name, c_string(out, def->summary));
    text_printf(rows, "     .code = %#x, .traits = %#x, .since = %d, .region_count = %d,\n",
                def->code, def->traits, def->since, def->region_count);
    text_printf(rows, "     .operand_count = %d, .operands = %s,\n", def->operand_count,
                c_ports(out, def->operands, def->operand_count));
    text_printf(rows, "     .result_count = %d, .results = %s,\n", def->result_count,
                c_ports(out, def->results, def->result_count));
    text_printf(rows, "     .attr_count = %d, .attrs = %s", def->attr_count,
                c_attrs(out, def->attrs, def->attr_count));
    if (def->domain)
        text_printf(rows, ",\n     .domain = %s", c_string(out, def->domain));
    if (def->file_name)
        text_printf(rows, ", .file_name = %s", c_string(out, def->file_name));
    if (def->refused) {
        text_add(rows, ",\n     .refused = (const char *const[]){");
        for (const char *const *name = def->refused; *name; name++)
            text_printf(rows, "\"%s\", ", *name);
        text_add(rows, "NULL}");
    }
    if (native)
        text_printf(rows, ",\n     .native = thunk_%s", def->name);
    if (def->body)
        text_printf(rows, ",\n     .body = &(const OpBody){%s, %d}",
                    c_exprs(out, def->body->expr, 1), def->body->slot_count);
    text_add(rows, "},\n");
}

bool emit_op_table(Emitter *out, const SourceFile *file, const OpTable *table)
{
    const char *prefix = upper_case(out, table->dialect);
    text_printf(&out->header, "#ifndef GOPT_%s_OPS_H\n#define GOPT_%s_OPS_H\n\n", prefix, prefix);
    text_add(&out->header, "#include \"ir/builder.h\"\n\nenum {\n");
    for (const OpDef *def = table->ops; def < table->ops + table->count; def++)
        text_printf(&out->header, "    %s_%s = %#x,\n", prefix, upper_case(out, def->name),
                    def->code);
    text_printf(&out->header, "};\n\nextern const OpTable %s_ops;\n", table->dialect);

    text_add(&out->source, "#include \"ir/rules/expr.h\"\n\n");
    for (int i = 0; i < table->count; i++)
        if (file->ops.at[i].native.text && !emit_native(out, file, table, i))
            return false;
    text_add(&out->header, "\n#endif\n");

    Text rows = {0};
    for (int i = 0; i < table->count; i++)
        add_descriptor(out, &rows, &table->ops[i], file->ops.at[i].native.text != NULL);
    text_printf(&out->source, "\nstatic const OpDef ops[] = {\n%s};\n\n", text_string(&rows));
    text_printf(&out->source, "const OpTable %s_ops = {\"%s\", COUNT_OF(ops), ops};\n",
                table->dialect, table->dialect);
    text_release(&rows);
    return true;
}
