/* The last step before writing: each operation takes the form of its node, or the model is refused.
 */
#include "dialects/graph/expansion.h"
#include "frontend/onnx/form.h"
#include "frontend/onnx/importer.h"

#include <inttypes.h>

/* Initializers need not be inputs from this IR version on. */
enum { FREE_INITIALIZERS_SINCE = 4 };

/* The first later opset in which the node could be written, or 0. */
static int64_t opset_that_fits(const Form *form)
{
    Opset later = *form->opset;
    while (++later.version <= NEWEST_OPSET)
        if (!form_of(form->op, &later, form->scratch).misfit)
            return later.version;
    return 0;
}

static bool report_misfit(const Form *form)
{
    const Op *op = form->op;
    Diag *diag = &op->ctx->diag;
    const char *name = *onnx_op_type(op) ? onnx_op_type(op) : op->def->name;
    const char *untyped =
        has_typed_operands(op) ? "" : " while the types of its inputs are unknown";
    if (opset_avoids(form->opset, op))
        return diag_error(diag, op->loc,
                          "%s: -avoid-ops names it, but it cannot be expanded into the other "
                          "operators of opset %" PRId64 "%s",
                          name, form->opset->version, untyped);
    int64_t later = opset_that_fits(form);
    return diag_error(
        diag, op->loc,
        "%s cannot be written in opset %" PRId64 ": %s, and it cannot be expanded%s%s", name,
        form->opset->version, form->misfit, untyped,
        later ? arena_printf(form->scratch, "; -opset=%" PRId64 " has it", later) : "");
}

static void take_form(Module *module, Op *op, const Form *form)
{
    const Attr *attrs = form->attrs;
    for (int i = 0; i < op->attrs->count; i++)
        if (attr_name_is_annotation(op->attrs->entries[i].name))
            attrs =
                attr_with(op->ctx, attrs, op->attrs->entries[i].name, op->attrs->entries[i].value);
    op->attrs = attrs;
    op->result_count = form->result_count;

    for (int i = 0; i < op->operand_count; i++)
        op_set_operand(op, i, NULL);
    op->operand_count = form->inputs.count;
    op->operands = ARENA_NEW(&module->arena, Use, op->operand_count);
    Builder b = builder_before(&module->arena, op);
    b.loc = NULL; /* they are initializers, and not nodes */
    for (int i = 0; i < op->operand_count; i++) {
        Input input = form->inputs.at[i];
        op->operands[i].user = op;
        op_set_operand(op, i, input.tensor ? build_constant(&b, input.tensor) : input.value);
    }
}

/* Other domains and functions may need the IR version that the model has. */
static void set_versions(Module *module, const Opset *opset)
{
    Context *ctx = module->ctx;
    const Attr *opsets = op_attr(module->op, "onnx.opsets");
    opsets = opsets && opsets->kind == ATTR_DICT ? opsets : attr_dict(ctx, NO_ATTRS);
    int64_t own = attr_get_int(module->op->attrs, "onnx.ir_version", 0);
    if (own && opset->version == opset->source)
        return;
    opsets = attr_with(ctx, opsets, DEFAULT_DOMAIN, attr_int(ctx, opset->version));
    int64_t needed = opset_ir_version(opset->version);
    if (needed < FREE_INITIALIZERS_SINCE && own >= FREE_INITIALIZERS_SINCE)
        needed = FREE_INITIALIZERS_SINCE;
    if (own > needed && (opset->version >= opset->source || opsets->count > 1))
        needed = own;
    op_set_attr(module->op, "onnx.opsets", opsets);
    op_set_attr(module->op, "onnx.ir_version", attr_int(ctx, needed));
}

/* All forms are found first, since they read the attributes and types of other operations. */
bool spell_for_opset(Module *module)
{
    Arena scratch = {0};
    Opset opset = module_opset(module);
    VEC(Form) forms = {0};
    Map reported = {.arena = &scratch};
    FOR_NESTED_OPS(op, module->op) {
        Form form = form_of(op, &opset, &scratch);
        const char *kind = form.misfit ? intern(op->ctx, onnx_op_type(op)) : NULL;
        if (kind && !map_get(&reported, kind)) {
            map_put(&reported, kind, op);
            report_misfit(&form);
        }
        if (is_graph_op(op) && !op_is(op, GRAPH_OPAQUE))
            VEC_PUSH(&scratch, &forms, form);
    }
    for (int i = forms.count - 1; i >= 0 && !reported.count; i--) {
        Op *op = (Op *)forms.at[i].op;
        if (op_is(op, GRAPH_ALIGNATAXIS)) /* its users have taken it in */
            op_erase(op);
        else
            take_form(module, op, &forms.at[i]);
    }
    set_versions(module, &opset);
    arena_release(&scratch);
    return !reported.count;
}
