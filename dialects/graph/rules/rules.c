/* Joins the table that gopt-gen wrote to the rewriter and the graph dialect's folder. */
#include "dialects/graph/rules/rules.h"

#include "dialects/graph/builtin_rules.h"
#include "dialects/graph/graph.h"
#include "dialects/loop/arith.h"
#include "ir/steps.h"

const RuleBook *load_rules(Arena *arena, Diag *diag, NameList paths)
{
    return rule_book_load(arena, diag, (BuiltIn){&builtin_rules, &graph_dialect, &arith_ops},
                          paths);
}

Rewriter graph_rewriter(const PassOptions *options, unsigned sets, Arena *arena)
{
    return (Rewriter){.book = options->rules,
                      .sets = sets,
                      .loosest = options->fast ? FIDELITY_APPROX : FIDELITY_ROUNDING,
                      .disabled = options->disabled,
                      .enabled = options->enabled,
                      .arena = arena,
                      .fold = graph_fold};
}

typedef struct Admitter {
    PassContext *pass;
    Admission *admit;
} Admitter;

static bool admit_as_step(void *user, const Proposal *proposal)
{
    const Admitter *a = user;
    return (!a->admit || a->admit(a->pass, proposal)) &&
           step_allowed(a->pass,
                        (PassStep){STEP_RULE, proposal->rule->name, proposal->matched_count,
                                   (Op *const *)proposal->matched});
}

bool apply_rules(PassContext *pass, Op *func, RuleSet set, Admission *admit)
{
    Rewriter rewriter =
        graph_rewriter(pass->options, 1U << SET_CANONICAL | 1U << set, &pass->module->arena);
    rewriter.limit = pass->options->rewrite_limit;
    rewriter.admit = admit_as_step;
    rewriter.user = &(Admitter){pass, admit};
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
