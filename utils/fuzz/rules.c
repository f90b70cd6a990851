/* The input is a file for -rules, which is read, resolved, vetted and indexed. The built-in rules
 * are left out, since indexing them would take most of the time. */
#include "dialects/graph/graph.h"
#include "dialects/loop/arith.h"
#include "fuzz.h"
#include "ir/rules/book.h"
#include "modules.h"

#include <assert.h>
#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const RuleTable no_rules;
    const char *path = input_file(data, size);
    Context *ctx = open_context();
    const RuleBook *book =
        rule_book_load(&ctx->arena, &ctx->diag, (BuiltIn){&no_rules, &graph_dialect, &arith_ops},
                       (NameList){.count = 1, .at = &path});
    assert((book != NULL) == !ctx->diag.error_count);
    if (book) {
        rule_book_register(book, ctx);
        printf("%d rules\n", book->rules.count);
    }
    context_destroy(ctx);
    return 0;
}
