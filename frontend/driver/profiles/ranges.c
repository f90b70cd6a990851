/* Reads ranges of sizes, and finds the symbols that they are for. */
#include "frontend/driver/profiles/ranges.h"

#include "frontend/driver/specialize.h"
#include "runtime/cli/flags.h"

#include <inttypes.h>

#define FLAG "shape-profile"

const char *const corner_names[CORNER_COUNT] = {"least", "typical", "greatest"};

bool range_parse(const char *name, char *text, SizeRange *range, ErrorText *error)
{
    *range = (SizeRange){.symbol = name};
    int count = 0;
    for (; text && count < CORNER_COUNT; count++)
        if (!cli_parse_integer(FLAG, strsep(&text, ":"), 0, LARGEST_SIZE, &range->at[count], error))
            return false;
    if (text || count < CORNER_COUNT)
        return error_text_set(
            error, "-" FLAG ": '%s' needs its least, typical and greatest size, as in %s=1:8:32",
            name, name);
    for (int c = 1; c < CORNER_COUNT; c++)
        if (range->at[c - 1] > range->at[c])
            return error_text_set(
                error,
                "-" FLAG ": the %s size of '%s' is %" PRId64 ", which is above the %s, %" PRId64,
                corner_names[c - 1], name, range->at[c - 1], corner_names[c], range->at[c]);
    return true;
}

bool profiles_check_flags(const CompileOptions *options, ErrorText *error)
{
    if (options->profiles.count && options->product == PRODUCT_ONNX)
        return error_text_set(error, "-" FLAG " is for engines, but -o names an ONNX file");
    if (options->profiles.count && options->product == PRODUCT_ENGINE && options->has_passes)
        return error_text_set(error,
                              "-" FLAG " with -passes gives one variant's IR, and no engine");
    return options->profiles.count <= 1 || options->product == PRODUCT_ENGINE ||
           error_text_set(error, "-" FLAG ": only an engine can have several profiles");
}

static bool resolve(const Op *func, SizeRange range, Arena *arena, SizeRanges *ranges,
                    ErrorText *error)
{
    Dim size = find_input_size(func, FLAG, range.symbol, error);
    if (!size)
        return false;
    if (size->kind != DIM_SIZE)
        return (dim_is(size, range.at[CORNER_LEAST]) && dim_is(size, range.at[CORNER_GREATEST])) ||
               error_text_set(error, "-" FLAG ": %s is always %s, so it can have no other range",
                              range.symbol, dim_string(size));
    const SizeRange *earlier = range_of(*ranges, size->name);
    if (earlier)
        return !memcmp(earlier->at, range.at, sizeof range.at) ||
               error_text_set(error,
                              "-" FLAG ": %s is the size '%s', which has another range already; "
                              "repeat the flag for a second profile",
                              range.symbol, size->name);
    range.symbol = size->name;
    VEC_PUSH(arena, ranges, range);
    return true;
}

bool ranges_resolve(const Op *func, SizeRanges given, Arena *arena, SizeRanges *ranges)
{
    *ranges = (SizeRanges){0};
    ErrorText error;
    for (int i = 0; i < given.count; i++)
        if (!resolve(func, given.at[i], arena, ranges, &error))
            return diag_error(&func->ctx->diag, func->loc, "%s", error.text);
    return ranges->count ||
           diag_error(&func->ctx->diag, func->loc, "-" FLAG ": every size that it names is fixed");
}

SizeRanges ranges_at(SizeRanges ranges, Corner corner, Arena *arena)
{
    SizeRanges point = {0};
    for (int i = 0; i < ranges.count; i++) {
        int64_t size = ranges.at[i].at[corner];
        VEC_PUSH(arena, &point, (SizeRange){ranges.at[i].symbol, {size, size, size}});
    }
    return point;
}

const char *ranges_string(SizeRanges ranges, Arena *arena)
{
    Text text = {0};
    for (int i = 0; i < ranges.count; i++) {
        text_add(&text, i ? "," : "");
        text_add_printable(&text, ranges.at[i].symbol);
        for (int c = 0; c < (ranges_are_points(ranges) ? 1 : CORNER_COUNT); c++)
            text_printf(&text, "%c%" PRId64, c ? ':' : '=', ranges.at[i].at[c]);
    }
    return text_finish(&text, arena);
}

typedef struct Binder {
    SizeRanges ranges;
    Corner corner;
} Binder;

static Dim corner_value(const void *user, Dim symbol)
{
    const Binder *binder = user;
    const SizeRange *range =
        symbol->kind == DIM_SIZE ? range_of(binder->ranges, symbol->name) : NULL;
    return range ? dim_const(symbol->ctx, range->at[binder->corner]) : NULL;
}

Dim dim_at_corner(Dim d, SizeRanges ranges, Corner corner)
{
    return dim_evaluate(d, corner_value, &(Binder){ranges, corner});
}
