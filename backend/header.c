/* A header stands alone: it starts with copies of the runtime's two headers, whose guards let one
 * program include several models. Names from the model appear only as escaped strings. */
#include "backend/header.h"

#include "backend/tables.h"
#include "runtime/format/element.h"

#include <ctype.h>
#include <inttypes.h>

static const char support[] = {
#include "standalone_text.inc"
    0};

/* Safe in a comment too, and free of trigraphs. */
static void add_string(Text *out, const char *string)
{
    text_add(out, "\"");
    for (const unsigned char *c = (const unsigned char *)string; *c; c++)
        text_printf(out, *c < ' ' || *c > '~' || strchr("\"\\*?", *c) ? "\\%03o" : "%c", *c);
    text_add(out, "\"");
}

static void describe_tensor(Text *out, const char *role, int number, const char *name,
                            const Value *buffer)
{
    text_printf(out, " *   %s %d: ", role, number);
    add_string(out, name);
    text_printf(out, ", %s[", engine_element(value_elem(buffer))->name);
    for (int d = 0; d < value_rank(buffer); d++) {
        Dim size = value_shape(buffer).at[d];
        text_add(out, d ? ", " : "");
        if (dim_is_const(size))
            text_add(out, dim_string(size));
        else
            add_string(out, size->kind == DIM_SIZE ? size->name : dim_string(size));
    }
    text_add(out, "]\n");
}

static void describe(const Program *program, const EngineTables *tables, const char *prefix,
                     Text *out)
{
    text_printf(out, "/* Written by gopt, for %s. Pass &%s_model to gopt_model_run.\n *\n",
                program->target->name, prefix);
    for (int i = 0; i < tables->symbol_count; i++) {
        text_printf(out, " *   size %d: ", i);
        add_string(out, tables->symbols[i]);
        text_add(out, "\n");
    }
    const Value *args = program->func->regions[0].args;
    for (int i = 0; i < tables->input_count; i++)
        describe_tensor(out, "input", i, tables->inputs[i].name, &args[i]);
    for (int i = 0; i < tables->output_count; i++)
        describe_tensor(out, "output", i, tables->outputs[i].name, &args[tables->input_count + i]);
    text_add(out, " */\n");
}

static void add_constants(Program *program, const EngineTables *tables, const char *upper,
                          Text *out)
{
    int dimensions = 0;
    for (int i = 0; i < tables->output_count; i++)
        dimensions += tables->outputs[i].rank;
    text_printf(out, "/* Enough for `output_shapes`. */\n#define %s_OUTPUT_DIMENSIONS %d\n", upper,
                dimensions ? dimensions : 1);
    const Value *arena = program->arenas[MEMORY_HOST];
    Dim bytes = arena ? value_shape(arena).at[0] : dim_const(program->ctx, 0);
    bytes = dim_round_up(dim_maxc(bytes, 1), GOPT_ALIGNMENT);
    if (dim_is_const(bytes) && !program->site_count && !program->late_count)
        text_printf(out, "#define %s_ARENA_BYTES %" PRId64 "\n", upper, bytes->number);
}

static void add_model(const Program *program, const EngineTables *tables, const char *prefix,
                      Text *out)
{
    text_printf(out,
                "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n"
                "extern GoptEntry %s" ENTRY_SUFFIX ";\n"
                "extern const unsigned char %s" WEIGHTS_SUFFIX "[];\n"
                "#ifdef __cplusplus\n}\n#endif\n\n"
                "static const char *const %s_faults[] = {\n",
                prefix, prefix, prefix);
    for (int i = 0; i < tables->fault_count; i++) {
        text_add(out, "    ");
        add_string(out, tables->faults[i]);
        text_add(out, ",\n");
    }
    text_printf(out, "    NULL};\nstatic const GoptModelOutput %s_outputs[] = {", prefix);
    for (int i = 0; i < tables->output_count; i++)
        text_printf(out, "{%d, %d}, ", tables->outputs[i].rank, elem_size(tables->outputs[i].type));
    text_printf(out,
                "{0, 0}};\nstatic const GoptModel %s_model = {\n"
                "    %s" ENTRY_SUFFIX ", %s" WEIGHTS_SUFFIX ", %s_faults, %s_outputs, %d, %d};\n",
                prefix, prefix, prefix, prefix, prefix, tables->symbol_count, program->site_count);
}

void header_write(Program *program, const char *prefix, Text *out)
{
    EngineTables tables = tables_describe(program);
    char *upper = arena_printf(&program->arena, "%s", prefix);
    for (char *c = upper; *c; c++)
        *c = (char)toupper(*c);
    describe(program, &tables, prefix, out);
    text_printf(out, "#ifndef GOPT_MODEL_%s_H\n#define GOPT_MODEL_%s_H\n\n%s\n", upper, upper,
                support);
    add_constants(program, &tables, upper, out);
    add_model(program, &tables, prefix, out);
    text_add(out, "\n#endif\n");
}
