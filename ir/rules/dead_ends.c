/* Two operations are alike if all that a short pattern and its guards can see is the same: the
 * operators, attributes, types and small constants nearby, which values are the same, and which
 * have one use. A rule that looks further is always tried. */
#include "ir/rules/dead_ends.h"

#include "ir/rules/index.h"
#include "ir/rules/match.h"

enum { MANY_RULES = 32, SIGHT = 4 /* operations that a short pattern has on one path */ };

enum { PROSPECT_UNKNOWN, PROSPECT_NONE, PROSPECT_SOME };

typedef struct Likeness {
    VEC(uintptr_t) words;
    uint8_t *prospects; /* by rule */
} Likeness;

typedef struct Survey {
    Arena *arena;
    Likeness likeness;
    Map seen; /* a Visit for each value */
} Survey;

typedef struct Visit {
    int number, sight;
} Visit;

static void add_word(Survey *s, uintptr_t word)
{
    VEC_PUSH(s->arena, &s->likeness.words, word);
}

static void survey(Survey *s, const Value *value, int sight)
{
    Visit *visit = value ? map_get(&s->seen, value) : NULL;
    if (value && !visit) {
        visit = arena_copy(s->arena, &(Visit){(int)s->seen.count + 1, -1}, sizeof *visit);
        map_put(&s->seen, value, visit);
    }
    add_word(s, visit ? (uintptr_t)visit->number : 0);
    if (!visit || visit->sight >= sight)
        return;
    visit->sight = sight;
    const Op *op = value->op;
    const Attr *tensor = value_constant(value);
    bool is_large = tensor && !tensor->splat && tensor->blob->size > SMALL_TENSOR_BYTES;
    add_word(s, (uintptr_t)value->type);
    add_word(s, value_has_one_use(value));
    add_word(s, op ? (uintptr_t)op->def : 0);
    add_word(s, is_large);
    if (!op)
        return;
    add_word(s, (uintptr_t)(value - op->results));
    for (int i = 0; i < op->def->attr_count && !is_large; i++)
        add_word(s, (uintptr_t)op_attr(op, op->def->attrs[i].name));
    add_word(s, (uintptr_t)op->operand_count);
    for (int i = 0; sight && i < op->operand_count; i++)
        survey(s, op_operand(op, i), sight - 1);
}

static bool is_in_sight(const Expr *expr, int sight)
{
    if (expr->kind == EXPR_FUNCTION && function_looks_far(expr->id))
        return false;
    sight -= expr->kind == EXPR_PRODUCT ? expr->count - 1 : expr->kind == EXPR_OP;
    for (int i = 0; i < expr->count && sight >= 0; i++)
        if (!is_in_sight(&expr->at[i], sight))
            return false;
    return sight >= 0;
}

static bool accept_any(Matcher *matcher, void *user)
{
    (void)matcher;
    (void)user;
    return true;
}

static bool may_match(const Rule *rule, const Op *op, Arena *scratch)
{
    Datum *slots = ARENA_NEW(scratch, Datum, rule->slot_count);
    Matcher matcher = {.guards = {.ctx = op->ctx, .scratch = scratch, .slots = slots},
                       .accept = accept_any};
    return !is_in_sight(rule->pattern, SIGHT) ||
           match_pattern(&matcher, rule->pattern, op_result(op));
}

static size_t size_of_words(const Likeness *likeness)
{
    return (size_t)likeness->words.count * sizeof(uintptr_t);
}

static bool is_alike(const void *member, const void *probe)
{
    const Likeness *a = member, *b = probe;
    return a->words.count == b->words.count && !memcmp(a->words.at, b->words.at, size_of_words(a));
}

static Likeness *find_likeness(Map *known, const RuleBook *book, const Op *op, Arena *scratch)
{
    Survey s = {scratch, .seen.arena = scratch};
    survey(&s, op_result(op), SIGHT);
    uint64_t hash = hash_bytes(0, s.likeness.words.at, size_of_words(&s.likeness));
    Likeness *like = set_find(known, hash, is_alike, &s.likeness);
    if (like)
        return like;
    like = arena_copy(known->arena, &s.likeness, sizeof *like);
    like->words.at = arena_copy(known->arena, like->words.at, size_of_words(like));
    like->prospects = ARENA_NEW(known->arena, uint8_t, book->rules.count);
    set_add(known, hash, like);
    return like;
}

RuleList rules_worth_trying(Map *known, const RuleBook *book, const Op *op, Arena *scratch)
{
    RuleNumbers numbers = rule_index_find(book->index, op, scratch);
    Likeness *like = known && numbers.count >= MANY_RULES && op->result_count
                         ? find_likeness(known, book, op, scratch)
                         : NULL;
    RuleList rules = {0};
    for (int i = 0; i < numbers.count; i++) {
        const Rule *rule = book->rules.at[numbers.at[i]];
        uint8_t *prospect = like ? &like->prospects[numbers.at[i]] : NULL;
        if (prospect && *prospect == PROSPECT_UNKNOWN)
            *prospect = may_match(rule, op, scratch) ? PROSPECT_SOME : PROSPECT_NONE;
        if (!prospect || *prospect == PROSPECT_SOME)
            VEC_PUSH(scratch, &rules, rule);
    }
    return rules;
}
