/* Joins the table that gopt-gen wrote to the rewriter, the checker and the graph dialect's folder.
 */
#include "dialects/graph/rules/rules.h"

#include "dialects/graph/builtin_rules.h"
#include "dialects/graph/graph.h"
#include "ir/rules/check.h"
#include "ir/rules/rewrite.h"

bool apply_rules(PassContext *pass, Op *func, RuleSet set, Admission *admit)
{
    Rewriter rewriter = {.table = &builtin_rules,
                         .sets = 1U << SET_CANONICAL | 1U << set,
                         .loosest = pass->options->fast ? FIDELITY_APPROX : FIDELITY_ROUNDING,
                         .limit = pass->options->rewrite_limit,
                         .arena = &pass->module->arena,
                         .fold = graph_fold,
                         .admit = admit,
                         .user = pass};
    return rewrite_func(&rewriter, func);
}

static bool run_canonicalize(PassContext *pass, Op *func)
{
    return apply_rules(pass, func, SET_CANONICAL, pass->options->admit);
}

static bool run_raise(PassContext *pass, Op *func)
{
    return apply_rules(pass, func, SET_RAISE, pass->options->admit);
}

static bool run_prepare_engine(PassContext *pass, Op *func)
{
    return apply_rules(pass, func, SET_ENGINE, pass->options->admit);
}

const Pass pass_canonicalize = {"canonicalize",
                                "Simplify operators, and give each thing one spelling", AT_GRAPH,
                                .run = run_canonicalize};
const Pass pass_raise = {"raise", "Recognize attention, normalizations and GELU", AT_GRAPH,
                         .run = run_raise};
const Pass pass_prepare_engine = {"prepare-engine",
                                  "Respell operators in the ways that kernels prefer", AT_GRAPH,
                                  .run = run_prepare_engine};

bool check_builtin_rules(Context *ctx, Text *report)
{
    return check_rules(ctx, &builtin_rules, graph_fold, report);
}

void list_builtin_rules(Text *text)
{
    for (int i = 0; i < builtin_rules.count; i++) {
        const Rule *rule = &builtin_rules.rules[i];
        text_printf(text, "%-24s %-9s %-8s %s\n", rule->name, rule_set_name(rule->set),
                    fidelity_name(rule->fidelity), rule->summary);
    }
}
