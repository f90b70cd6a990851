/* Opens up ONNX Runtime's fused operators. Their weights can then be folded, the masks that every
 * layer builds can be shared, and rules and fusion treat them as they do any other model. */
#include "dialects/graph/expansion.h"
#include "dialects/graph/widening.h"
#include "ir/defined_sizes.h"
#include "ir/rules/book.h"

/* One that defines run-time sizes stays, since binding those takes more than graph operators. */
static bool is_composite(const Op *op)
{
    return can_expand(op) && !op->def->since && op->def->body &&
           !op_has_trait(op, TRAIT_POINTWISE) && !op_defined_count(op);
}

static bool open_up(Arena *arena, Op *op)
{
    Region definition = {0};
    bool fine = expand(arena, op, &definition);
    if (fine) {
        narrow_unpacked_codes(arena, op, &definition);
        replace_by_definition(op, &definition);
    }
    region_clear(&definition);
    return fine;
}

typedef bool Selection(const RuleBook *book, const OpDef *def);

static bool no_rule_awaits(const RuleBook *book, const OpDef *def)
{
    return !rule_book_mentions(book, def);
}

static bool concerns_loaded_rules(const RuleBook *book, const OpDef *def)
{
    return rule_book_mentions(book, def) || rule_book_defines(book, def);
}

/* Going backwards meets the operators that a definition adds. */
static bool standardize_region(PassContext *pass, Region *region, Selection *selects)
{
    for (Op *after = region->last; after && after->prev;) {
        Op *op = after->prev;
        for (int i = 0; i < op->region_count; i++)
            if (!standardize_region(pass, &op->regions[i], selects))
                return false;
        if (!is_composite(op) || !selects(pass->options->rules, op->def))
            after = op;
        else if (!open_up(&pass->module->arena, op))
            return false;
    }
    return true;
}

static bool run(PassContext *pass, Op *func)
{
    return standardize_region(pass, &func->regions[0], no_rule_awaits);
}

static bool run_for_loaded(PassContext *pass, Op *func)
{
    return standardize_region(pass, &func->regions[0], concerns_loaded_rules);
}

const Pass pass_standardize = {"standardize",
                               "Replace ONNX Runtime's operators by the ones that define them",
                               AT_GRAPH, .run = run};
const Pass pass_open_loaded = {"open-loaded",
                               "Open up the composite operators that loaded rules match or build",
                               AT_GRAPH, .run = run_for_loaded};
