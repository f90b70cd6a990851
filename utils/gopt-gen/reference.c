/* Writes the reference page of a table's operators, in Markdown. It works from the syntax, which
 * still has the names of the type variables and of the classes of types. */
#include "emit.h"

#include <inttypes.h>
#include <stdlib.h>

static const char introduction[] =
    "# Operators\n\n"
    "These are the %d operators of ONNX's default domain that gopt compiles. Any other passes\n"
    "through the graph passes, but an engine refuses it by name. Each is shown in the form of the\n"
    "newest opset; [onnx.md](onnx.md) says how older forms are read.\n\n"
    "gopt-gen writes this page from `dialects/graph/operators/`. After a change there, run\n"
    "`ninja -C build operator-reference`.\n\n"
    "| Written | Means |\n|---|---|\n"
    "| `x?`, `xs...` | An operand or result that may be omitted; any number of them |\n"
    "| `name: int`, `int?`, `int = 1` | An attribute that is required, optional, or has a default "
    "|\n"
    "| `axis`, `axes`, `elem` | An axis of the first operand; distinct ones; an element type's "
    "number |\n"
    "| `float` | `f16`, `bf16`, `f32` or `f64` |\n"
    "| `integer` | `signed` (`i8` to `i64`) or `unsigned` (`u8` to `u64`) |\n"
    "| `float8` | `f8e4m3fn`, `f8e4m3fnuz`, `f8e5m2` or `f8e5m2fnuz` |\n"
    "| `narrow` | `float8`, `f8e8m0`, `f6e2m3`, `f6e3m2`, `f4e2m1`, `i4`, `u4`, `i2` or `u2` |\n"
    "| `numeric`, `any` | `float` or `integer`; those, `narrow` or `bool` |\n"
    "| Since | The opset that introduced the operator |\n\n"
    "Pointwise operators broadcast their operands as NumPy does. Sizes may\n"
    "[depend on data](onnx.md#sizes-that-depend-on-data), but axes and ranks may not; `-bind`\n"
    "makes an input constant.\n\n";

static const char other_domains[] =
    "\n## ONNX Runtime's operators\n\n"
    "These %d are written by ONNX Runtime's optimizers and quantizers. Each is defined by the\n"
    "operators above, and has their limits. A form that is not supported is refused by name.\n\n";

static const char heading[] =
    "| Operator | %s | Operands | Attributes | Results | Types | Summary and limits |\n"
    "|---|---|---|---|---|---|---|\n";

/* A bar would end the table's cell. */
static void add_escaped(Text *page, const char *string)
{
    for (const char *c = string; *c; c++) {
        text_add(page, *c == '|' ? "\\" : "");
        text_append(page, c, 1);
    }
}

static void add_types(Text *page, Words types)
{
    for (int i = 0; i < types.count; i++)
        text_printf(page, "%s%s", i ? " \\| " : ": ", types.at[i].text);
}

static void item_begin(Text *page, int number, Word name)
{
    text_printf(page, "%s`%s", number ? ", " : "", name.text);
}

static void add_ports(Text *page, PortList ports)
{
    static const char *const marks[] = {
        [ARITY_ONE] = "", [ARITY_OPTIONAL] = "?", [ARITY_VARIADIC] = "..."};
    for (int i = 0; i < ports.count; i++) {
        item_begin(page, i, ports.at[i].name);
        text_add(page, marks[ports.at[i].arity]);
        add_types(page, ports.at[i].types);
        text_add(page, "`");
    }
    text_add(page, " | ");
}

static void add_default(Text *page, const AttrDef *attr)
{
    if (attr->form == FORM_STRING)
        text_printf(page, " = \"%s\"", attr->default_string);
    else if (attr->form == FORM_FLOAT)
        text_printf(page, " = %g", attr->default_number.f);
    else
        text_printf(page, " = %" PRId64, attr->default_number.i);
}

static void add_attrs(Text *page, AttrList attrs, const AttrDef *compiled)
{
    for (int i = 0; i < attrs.count; i++) {
        item_begin(page, i, attrs.at[i].name);
        text_printf(page, ": %s", attrs.at[i].form.text);
        if (attrs.at[i].presence == PRESENCE_DEFAULT)
            add_default(page, &compiled[i]);
        text_add(page, attrs.at[i].presence == PRESENCE_OPTIONAL ? "?`" : "`");
    }
    text_add(page, " | ");
}

typedef struct Row {
    const OpSyntax *syntax;
    const OpDef *def;
} Row;

static void add_row(Text *page, Row row)
{
    const OpSyntax *op = row.syntax;
    if (op->domain)
        text_printf(page, "| %s | %s | ", op_def_file_name(row.def), op->domain);
    else
        text_printf(page, "| %s | %d | ", row.def->name, row.def->since);
    add_ports(page, op->operands);
    add_attrs(page, op->attrs, row.def->attrs);
    add_ports(page, op->results);
    for (int i = 0; i < op->constraints.count; i++) {
        item_begin(page, i, op->constraints.at[i].variable);
        add_types(page, op->constraints.at[i].types);
        text_add(page, "`");
    }
    text_add(page, " | ");
    add_escaped(page, op->summary);
    for (int i = 0; i < op->refused.count; i++)
        text_printf(page, "%s`%s`", i ? ", " : " Not supported: ", op->refused.at[i].text);
    text_add(page, op->refused.count ? ". |\n" : " |\n");
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(op_def_file_name(((const Row *)a)->def),
                      op_def_file_name(((const Row *)b)->def));
}

/* ONNX's own operators, or those with a `domain`. */
static void add_section(Text *page, const SourceFile *file, const OpTable *table, bool standard)
{
    Row *rows = ARENA_NEW(file->arena, Row, table->count);
    int count = 0;
    for (int i = 0; i < table->count; i++)
        if (standard ? table->ops[i].since != 0 : table->ops[i].domain != NULL)
            rows[count++] = (Row){&file->ops.at[i], &table->ops[i]};
    if (!count)
        return;
    qsort(rows, (size_t)count, sizeof *rows, compare_names);
    text_printf(page, standard ? introduction : other_domains, count);
    text_printf(page, heading, standard ? "Since" : "Domain");
    for (int i = 0; i < count; i++)
        add_row(page, rows[i]);
}

void emit_reference(Text *page, const SourceFile *file, const OpTable *table)
{
    add_section(page, file, table, true);
    add_section(page, file, table, false);
}
