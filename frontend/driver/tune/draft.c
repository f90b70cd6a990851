/* In a copy, each chain's location is a made-up node that names its group. Diagnostics, buffers and
 * the labels of launches all carry locations, and so lead back to the group. */
#include "frontend/driver/tune/draft.h"

#include "dialects/loop/loop.h"
#include "frontend/driver/trial.h"
#include "ir/pass_manager.h"
#include "lowering/passes.h"

#include <inttypes.h>
#include <stdlib.h>

#define MARK "group#"

static void add_chain(Draft *draft, Chain chain)
{
    uint64_t key = chain_key(chain);
    int g = 0;
    while (g < draft->groups.count && draft->groups.at[g].key != key)
        g++;
    if (g == draft->groups.count) {
        Group group = {key, .untuned = chain_schedules(chain), .chosen = chain_schedules(chain)};
        PassContext pass = {draft->module->ctx, draft->module, draft->arena, &draft->pass};
        if (chain.count == 1)
            group.alternatives = schedule_alternatives(&pass, chain.at[0]);
        VEC_PUSH(draft->arena, &draft->groups, group);
    }
    VEC_PUSH(draft->arena, &draft->groups.at[g].chains, chain);
}

bool draft_open(Draft *draft, const Module *module, const Variants *variants)
{
    Arena *arena = variants->arena;
    *draft = (Draft){module_copy(module, &(Map){.arena = arena}), variants->options, variants->pass,
                     .arena = arena};
    op_set_attr(draft->module->op, TACTICS, NULL);
    if (!trial_lower(draft->module, draft->pass, LEVEL_TILE))
        return false;
    FOR_NESTED_OPS(op, draft->module->op)
        if (chain_ending_at(op).count)
            add_chain(draft, chain_ending_at(op));
    return true;
}

void draft_close(Draft *draft)
{
    module_destroy(draft->module);
}

int draft_group_of_label(const Draft *draft, const char *label)
{
    const char *mark = strstr(label, MARK);
    long group = mark ? strtol(mark + strlen(MARK), NULL, 10) : -1;
    return group >= 0 && group < draft->groups.count ? (int)group : -1;
}

static int group_of_loc(const Draft *draft, Loc loc)
{
    return loc && loc->kind == LOC_NODE ? draft_group_of_label(draft, loc->name) : -1;
}

static void prepare_copy(const Draft *draft, const Attr *const *schedules, Module *copy,
                         const Map *mapping)
{
    Arena *arena = &copy->ctx->arena;
    FOR_NESTED_OPS(op, copy->op)
        op->loc = NULL;
    for (int g = 0; g < draft->groups.count; g++) {
        for (int c = 0; c < draft->groups.at[g].chains.count; c++) {
            Chain chain = draft->groups.at[g].chains.at[c];
            Loc loc = loc_node(arena, arena_printf(arena, MARK "%d", g));
            for (int i = 0; i < chain.count; i++) {
                chain.at[i] = value_mapped(mapping, op_result(chain.at[i]))->op;
                for (Op *op = chain.at[i]; op; op = op_walk(op, chain.at[i]))
                    op->loc = loc;
            }
            chain_set_schedules(chain, schedules[g]);
        }
    }
}

/* Whether only the stages of the chain that made the buffer use it. */
static bool is_scratch(const Op *alloc)
{
    FOR_USES(use, op_result(alloc))
        if (use->user->loc != alloc->loc || use->user->parent == alloc->parent)
            return false;
    return true;
}

/* A chain's buffers follow one another. */
static bool fits_workspace(const Draft *draft, const Module *lowered, Refusal *refusal)
{
    int64_t most = draft->options->tune.workspace;
    Loc last = NULL;
    Dim bytes = NULL;
    FOR_NESTED_OPS(op, lowered->op) {
        if (!op_is(op, LOOP_ALLOC) || !op->loc || !is_scratch(op))
            continue;
        Dim own = type_bytes(op->ctx, op_result(op)->type);
        bytes = op->loc == last ? dim_add(bytes, own) : own;
        last = op->loc;
        if (bytes->high > most) {
            *refusal = (Refusal){
                group_of_loc(draft, op->loc),
                arena_printf(draft->arena,
                             "it needs %s bytes of scratch memory, but -workspace is %" PRId64,
                             dim_string(bytes), most)};
            return false;
        }
    }
    return true;
}

typedef struct Listener {
    const Draft *draft;
    Refusal *refusal;
} Listener;

static void note_refusal(void *user, Severity severity, Loc loc, const char *message)
{
    const Listener *l = user;
    if (severity == SEVERITY_ERROR)
        *l->refusal =
            (Refusal){group_of_loc(l->draft, loc), arena_printf(l->draft->arena, "%s", message)};
}

Module *draft_lower(const Draft *draft, const Attr *const *schedules, Refusal *refusal)
{
    Arena scratch = {0};
    Map mapping = {.arena = &scratch};
    Module *copy = module_copy(draft->module, &mapping);
    prepare_copy(draft, schedules, copy, &mapping);
    arena_release(&scratch);

    Context *ctx = copy->ctx;
    Diag outer = ctx->diag;
    *refusal = (Refusal){-1, ""};
    ctx->diag = (Diag){.handler = note_refusal, .user = &(Listener){draft, refusal}};
    bool fine =
        pass_manager_run(&(PassManager){.options = draft->pass}, &pass_tile_to_loop, copy) &&
        (!draft->options->tune.has_workspace || fits_workspace(draft, copy, refusal));
    ctx->diag = outer;
    if (fine)
        return copy;
    module_destroy(copy);
    return NULL;
}
