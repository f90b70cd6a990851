/* Expressions and their values as text, for messages. */
#ifndef GOPT_IR_RULES_FORMAT_H
#define GOPT_IR_RULES_FORMAT_H

#include "ir/rules/interpret.h"

/* As it could have been written. Of patterns, it takes only those for attributes and numbers. */
void format_expr(Text *text, const Expr *expr);
/* A value of the IR is shown by its type. */
void format_datum(Text *text, Context *ctx, Datum datum);

#endif
