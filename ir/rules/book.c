/* Reads files of rules with the parser and the compiler that gopt-gen uses for the built-in ones.
 */
#include "ir/rules/book.h"

#include "ir/rules/compile.h"
#include "ir/rules/index.h"

static bool has_name(const void *entry, const void *name)
{
    return !strcmp((*(const Rule *const *)entry)->name, name);
}

static uint64_t name_hash(const char *name)
{
    return hash_bytes(0, name, strlen(name));
}

int rule_book_find(const RuleBook *book, const char *name)
{
    const Rule **entry = set_find(&book->by_name, name_hash(name), has_name, name);
    return entry ? (int)(entry - book->rules.at) : -1;
}

/* The list has room for them all, so that `by_name` can point into it. */
static void add_rules(RuleBook *book, const RuleTable *table)
{
    for (int i = 0; i < table->count; i++) {
        const Rule *rule = &table->rules[i];
        if (rule_book_find(book, rule->name) >= 0)
            continue;
        set_add(&book->by_name, name_hash(rule->name), &book->rules.at[book->rules.count]);
        rule_index_add(book->index, rule->pattern);
        book->rules.at[book->rules.count++] = rule;
    }
}

bool rule_book_defines(const RuleBook *book, const OpDef *def)
{
    return book->ops.table && def->code >= book->ops.table->ops[0].code;
}

static bool has_code(const void *call, const void *code)
{
    return ((const Expr *)call)->id == *(const int *)code;
}

static bool mentions_code(const RuleBook *book, int code)
{
    return set_find(&book->mentioned, hash_mix(0, (uint64_t)code), has_code, &code);
}

bool rule_book_mentions(const RuleBook *book, const OpDef *def)
{
    return mentions_code(book, def->code);
}

static void note_mentions(RuleBook *book, const Expr *pattern)
{
    if (pattern->kind == EXPR_OP && !mentions_code(book, pattern->id))
        set_add(&book->mentioned, hash_mix(0, (uint64_t)pattern->id), pattern);
    for (int i = 0; i < subpattern_count(pattern); i++)
        note_mentions(book, &pattern->at[i]);
}

/* The operators of all the files make one table, which the rules of any of them can use. */
static const RuleTable *compile_files(SourceFile blank, NameList paths, const OpTable **ops)
{
    SourceFile *files = ARENA_NEW(blank.arena, SourceFile, paths.count), table = blank;
    for (int i = 0; i < paths.count; i++) {
        files[i] = blank;
        files[i].path = paths.at[i];
        if (!source_parse(&files[i]))
            return NULL;
        for (int k = 0; k < files[i].ops.count; k++)
            VEC_PUSH(blank.arena, &table.ops, files[i].ops.at[k]);
    }
    *ops = compile_added_ops(&table);
    return *ops ? compile_rules(files, paths.count, *ops) : NULL;
}

const RuleBook *rule_book_load(Arena *arena, Diag *diag, BuiltIn built_in, NameList paths)
{
    SourceFile blank = {.arena = arena,
                        .diag = diag,
                        .extends = built_in.dialect->table,
                        .scalar_ops = built_in.scalar_ops};
    const OpTable *ops = NULL;
    const RuleTable *loaded = paths.count ? compile_files(blank, paths, &ops) : &(RuleTable){0};
    if (!loaded)
        return NULL;
    RuleBook *book = ARENA_NEW(arena, RuleBook, 1);
    *book = (RuleBook){.loaded_count = loaded->count,
                       .ops = *built_in.dialect,
                       .by_name.arena = arena,
                       .mentioned.arena = arena,
                       .index = rule_index_create(arena)};
    book->ops.table = ops && ops->count ? ops : NULL;
    book->rules.at = ARENA_NEW(arena, const Rule *, loaded->count + built_in.rules->count);
    add_rules(book, loaded);
    add_rules(book, built_in.rules);
    for (int i = 0; i < loaded->count; i++)
        note_mentions(book, loaded->rules[i].pattern);
    return book;
}

void rule_book_register(const RuleBook *book, Context *ctx)
{
    if (book->ops.table)
        registry_add_dialect(ctx, &book->ops);
}
