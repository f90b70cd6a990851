/* Built-in rules carry no source text, so a message spells an expression out again. */
#include "ir/rules/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { TIGHTEST = 9, MOST_ITEMS = 12 };

static const struct {
    const char *sign;
    int binding;
} operators[] = {
    [OPERATOR_OR] = {"||", 2}, [OPERATOR_AND] = {"&&", 3}, [OPERATOR_EQ] = {"==", 4},
    [OPERATOR_NE] = {"!=", 4}, [OPERATOR_LT] = {"<", 4},   [OPERATOR_LE] = {"<=", 4},
    [OPERATOR_GT] = {">", 4},  [OPERATOR_GE] = {">=", 4},  [OPERATOR_ADD] = {"+", 5},
    [OPERATOR_SUB] = {"-", 5}, [OPERATOR_MUL] = {"*", 6},  [OPERATOR_DIV] = {"/", 6},
    [OPERATOR_MOD] = {"%", 6}, [OPERATOR_NEG] = {"-", 7},  [OPERATOR_NOT] = {"!", 7},
};

/* A digit stands for that child, `N` for the name and `*` for all children. */
static const struct {
    const char *form;
    int binding;
} forms[] = {
    [EXPR_VARIABLE] = {"N", TIGHTEST},    [EXPR_STRING] = {"\"N\"", TIGHTEST},
    [EXPR_LIST] = {"[*]", TIGHTEST},      [EXPR_COMPREHENSION] = {"[1 for N in 0]", TIGHTEST},
    [EXPR_LET] = {"let N = 0 in 1", 0},   [EXPR_CONDITIONAL] = {"0 ? 1 : 2", 0},
    [EXPR_DEFAULT] = {"0 ?? 1", 1},       [EXPR_OPTIONAL] = {"0?", TIGHTEST},
    [EXPR_SPREAD] = {"0...", 1},          [EXPR_INDEX] = {"0[1]", TIGHTEST},
    [EXPR_FUNCTION] = {"N(*)", TIGHTEST}, [EXPR_ABOUT] = {"~0", 7},
};

static bool has_form(const Expr *expr)
{
    return expr->kind < COUNT_OF(forms) && forms[expr->kind].form;
}

static void format_within(Text *text, const Expr *expr, int least_binding);

static void format_by_form(Text *text, const Expr *expr)
{
    bool filters = expr->kind == EXPR_COMPREHENSION && expr->count == 3;
    bool inside = false;
    for (const char *c = filters ? "[1 for N in 0 if 2]" : forms[expr->kind].form; *c; c++) {
        inside |= *c == '[';
        if (*c >= '0' && *c <= '2')
            format_within(text, &expr->at[*c - '0'], inside ? 0 : forms[expr->kind].binding);
        else if (*c == 'N')
            text_add(text, expr->name);
        else if (*c != '*')
            text_append(text, c, 1);
        for (int i = 0; *c == '*' && i < expr->count; i++) {
            text_add(text, i ? ", " : "");
            format_expr(text, &expr->at[i]);
        }
    }
}

static void format_operator(Text *text, const Expr *expr)
{
    int binding = operators[expr->id].binding;
    if (expr->count == 2)
        format_within(text, expr->at, binding);
    text_printf(text, expr->count == 2 ? " %s " : "%s", operators[expr->id].sign);
    format_within(text, &expr->at[expr->count - 1], binding + 1);
}

static void format_within(Text *text, const Expr *expr, int least_binding)
{
    int binding = has_form(expr) ? forms[expr->kind].binding : TIGHTEST;
    if (expr->kind == EXPR_OPERATOR)
        binding = operators[expr->id].binding;
    text_add(text, binding < least_binding ? "(" : "");
    if (has_form(expr))
        format_by_form(text, expr);
    else if (expr->kind == EXPR_OPERATOR)
        format_operator(text, expr);
    else if (expr->name) /* a constant such as f32, or an operation */
        text_printf(text, "%s%s", expr->name, expr->count ? "(...)" : "");
    else if (expr->kind == EXPR_INT)
        text_printf(text, "%" PRId64, expr->number.i);
    else if (expr->kind == EXPR_FLOAT)
        text_printf(text, "%.9g", expr->number.f);
    else
        text_add(text, "...");
    text_add(text, binding < least_binding ? ")" : "");
}

void format_expr(Text *text, const Expr *expr)
{
    format_within(text, expr, 0);
}

/* An f32 that was written as 0.6 is not shown as 0.600000024. */
static void format_number(Text *text, double number)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%g", number);
    text_printf(text, strtof(digits, NULL) == number ? "%g" : "%.9g", number);
}

static void format_attr(Text *text, Context *ctx, const Attr *attr)
{
    switch (attr->kind) {
    case ATTR_INT:
    case ATTR_DIM: text_add(text, dim_string(attr->dim)); break;
    case ATTR_FLOAT: format_number(text, attr->number.f); break;
    case ATTR_STRING: text_quote(text, attr->string); break;
    case ATTR_TYPE:
    case ATTR_TENSOR: text_add(text, type_string(ctx, attr->type)); break;
    case ATTR_DICT: text_add(text, "{...}"); break;
    case ATTR_LIST:
        text_add(text, "[");
        for (int i = 0; i < attr->count && i < MOST_ITEMS; i++) {
            text_add(text, i ? ", " : "");
            format_attr(text, ctx, attr->items[i]);
        }
        text_add(text, attr->count > MOST_ITEMS ? ", ...]" : "]");
    }
}

void format_datum(Text *text, Context *ctx, Datum datum)
{
    if (datum.kind == DATUM_ATTR)
        format_attr(text, ctx, datum.attr);
    else if (datum.kind == DATUM_VALUE)
        text_add(text, type_string(ctx, datum.value->type));
    else if (datum.kind == DATUM_VALUES)
        text_printf(text, "%d tensor%s", datum.values.count, datum.values.count == 1 ? "" : "s");
    else
        text_add(text, datum.kind == DATUM_FAILED ? "undefined" : "absent");
}
