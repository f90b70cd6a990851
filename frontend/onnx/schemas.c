/* The op table has only the newest form of each operator. The older ones are generated from ONNX's
 * own schemas, sorted by name and then by opset. */
#include "frontend/onnx/schemas.h"

#include "dialects/graph/graph_ops.h"
#include "frontend/onnx/opsets.h"

#include <ctype.h>

#include "frontend/onnx/schemas.inc"

_Static_assert(COUNT_OF(ir_versions) == NEWEST_OPSET + 1, "run utils/onnx-schemas.py again");

/* The first row that comes after the operator as that opset has it. */
static const Schema *row_after(const char *op_type, int64_t opset)
{
    int low = 0, high = COUNT_OF(schemas);
    while (low < high) {
        int middle = (low + high) / 2, order = strcmp(schemas[middle].op_type, op_type);
        if (order < 0 || (!order && schemas[middle].since <= opset))
            low = middle + 1;
        else
            high = middle;
    }
    return schemas + low;
}

const Schema *schema_find(const char *op_type, int64_t opset)
{
    const Schema *after = row_after(op_type, opset);
    bool found = after > schemas && !strcmp(after[-1].op_type, op_type) && !after[-1].deprecated;
    return found ? after - 1 : NULL;
}

int schema_next_change(const char *op_type, int64_t opset)
{
    const Schema *row = row_after(op_type, opset);
    for (; row < schemas + COUNT_OF(schemas) && !strcmp(row->op_type, op_type); row++)
        if (!row->deprecated)
            return row->since;
    return 0;
}

bool schema_has_attribute(const Schema *schema, const char *name)
{
    for (const char *word = schema->attributes; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (length == strlen(name) && !strncmp(word, name, length))
            return true;
        word += length;
    }
    return false;
}

SchemaPort schema_port(const Schema *schema, const char *ports, int number)
{
    for (; *ports; ports += ispunct((unsigned char)ports[1]) ? 2 : 1, number--) {
        int variable = *ports - 'a';
        if (ports[1] == '*' || ports[1] == '+')
            return (SchemaPort){schema->types[variable], ports[1] == '*' ? variable : -1,
                                ARITY_VARIADIC};
        if (!number)
            return (SchemaPort){schema->types[variable], variable,
                                ports[1] == '?' ? ARITY_OPTIONAL : ARITY_ONE};
    }
    return (SchemaPort){.arity = ARITY_OPTIONAL};
}

int opset_ir_version(int64_t opset)
{
    return ir_versions[opset < NEWEST_OPSET ? opset : NEWEST_OPSET];
}

static bool offer(NearestName *nearest, const char *name)
{
    nearest_name_offer(nearest, name);
    return !strcmp(name, nearest->typed);
}

bool is_operator_name(NearestName *nearest)
{
    bool found = false;
    for (int i = 0; i < COUNT_OF(schemas); i++)
        found |= offer(nearest, schemas[i].op_type);
    for (int i = 0; i < graph_ops.count; i++)
        if (graph_ops.ops[i].domain)
            found |= offer(nearest, op_def_file_name(&graph_ops.ops[i]));
    return found;
}
