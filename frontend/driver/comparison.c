/* The two lists of operators are sorted by name, and then walked in step. */
#include "frontend/driver/comparison.h"

#include <inttypes.h>
#include <stdlib.h>

enum { NAME_WIDTH = 32, NUMBER_WIDTH = 11 };

static int by_name(const void *a, const void *b)
{
    return strcmp((*(const OperatorCount *const *)a)->name,
                  (*(const OperatorCount *const *)b)->name);
}

static void sort_operators(const ModelSummary *summary)
{
    if (summary->operators.count)
        qsort(summary->operators.at, (size_t)summary->operators.count,
              sizeof *summary->operators.at, by_name);
}

static void print_counts(FILE *out, const char *name, int64_t before, int64_t after)
{
    Text printable = {0};
    text_add_printable(&printable, name);
    fprintf(out, "%-*s %*" PRId64 " %*" PRId64, NAME_WIDTH, text_string(&printable), NUMBER_WIDTH,
            before, NUMBER_WIDTH, after);
    if (before != after)
        fprintf(out, " %+*" PRId64, NUMBER_WIDTH, after - before);
    fputc('\n', out);
    text_release(&printable);
}

void print_comparison(FILE *out, const ModelSummary *before, const ModelSummary *after)
{
    sort_operators(before);
    sort_operators(after);
    fprintf(out, "%-*s %*s %*s %*s\n", NAME_WIDTH, "operator", NUMBER_WIDTH, "before", NUMBER_WIDTH,
            "after", NUMBER_WIDTH, "change");
    int64_t totals[2] = {0};
    for (int i = 0, j = 0; i < before->operators.count || j < after->operators.count;) {
        int order = i == before->operators.count ? 1
                    : j == after->operators.count
                        ? -1
                        : by_name(&before->operators.at[i], &after->operators.at[j]);
        const char *name = (order <= 0 ? before->operators.at[i] : after->operators.at[j])->name;
        int64_t old = order <= 0 ? before->operators.at[i++]->count : 0;
        int64_t new = order >= 0 ? after->operators.at[j++]->count : 0;
        print_counts(out, name, old, new);
        totals[0] += old;
        totals[1] += new;
    }
    fputc('\n', out);
    print_counts(out, "nodes", totals[0], totals[1]);
    print_counts(out, "initializers", before->initializers, after->initializers);
    print_counts(out, "bytes", before->bytes, after->bytes);
    print_counts(out, "opset", before->opset, after->opset);
}
