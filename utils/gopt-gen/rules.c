/* Writes a table of rules. */
#include "emit.h"

static void add_rule(Emitter *out, Text *rows, const Rule *rule)
{
    /* The folder is left out, so that the program does not depend on where it was built. */
    text_printf(rows, "    {\"%s\", %s, %s, {%d, %d, NULL, NULL}, %d, %d, %d", rule->name,
                c_string(out, rule->summary), c_string(out, basename(rule->path)), rule->place.line,
                rule->place.column, rule->set, rule->fidelity, rule->slot_count);
    text_printf(rows, ", %s", c_exprs(out, rule->pattern, 1));
    text_printf(rows, ", %s", c_exprs(out, rule->replacement, 1));
    text_printf(rows, ", %s},\n", c_exprs(out, rule->checks, 1));
}

void emit_rule_table(Emitter *out, const char *name, const RuleTable *table)
{
    text_printf(&out->header, "#include \"ir/rules/rule.h\"\n\nextern const RuleTable %s;\n", name);
    text_add(&out->source, "#include \"ir/support/arena.h\"\n\n");
    Text rows = {0};
    for (int i = 0; i < table->count; i++)
        add_rule(out, &rows, &table->rules[i]);
    text_printf(&out->source, "\nstatic const Rule rules[] = {\n%s};\n\n", text_string(&rows));
    text_release(&rows);
    text_printf(&out->source, "const RuleTable %s = {COUNT_OF(rules), rules};\n", name);
}
