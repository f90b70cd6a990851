/* A file of the language as it was written: an op table, or rules. Nothing in it has been checked
 * beyond the grammar. */
#ifndef GOPT_IR_RULES_SYNTAX_H
#define GOPT_IR_RULES_SYNTAX_H

#include "common/nearest.h"
#include "ir/registry.h"
#include "ir/rules/expr.h"

typedef struct Word {
    const char *text;
    Place place;
} Word;

typedef VEC(Word) Words;
typedef VEC(Expr) Exprs;

typedef struct PortSyntax {
    Word name;
    Arity arity;
    Words types;
} PortSyntax;

typedef struct AttrSyntax {
    Word name, form;
    Presence presence;
    Expr default_value;
} AttrSyntax;

typedef struct Constraint {
    Word variable;
    Words types;
} Constraint;

typedef VEC(PortSyntax) PortList;
typedef VEC(AttrSyntax) AttrList;

typedef struct OpSyntax {
    Word name;
    const char *summary;
    PortList operands, results;
    AttrList attrs;
    VEC(Constraint) constraints;
    Words traits, refused;
    const char *domain, *file_name;
    int64_t regions, since;
    Word native;
    const Expr *body;
} OpSyntax;

typedef struct PatternSyntax {
    Word name;
    Words parameters;
    Expr body;
} PatternSyntax;

typedef struct RuleSyntax {
    Word name, fidelity;
    const char *summary;
    Expr pattern; /* the `let` and `if` lines are part of it, as EXPR_WITH and EXPR_GUARDED */
    Expr replacement;
    Exprs checks; /* for each line, a list of EXPR_ATTRIBUTE */
} RuleSyntax;

typedef struct SourceFile {
    const char *path;
    Arena *arena; /* owns the syntax, and all that is compiled from it */
    Diag *diag;
    /* For a file that is loaded at run time: the operators that there are without it, and those
     * that a pointwise body can call. */
    const OpTable *extends, *scalar_ops;

    Word dialect, set; /* the text is NULL if the file has no such line */
    int64_t first_code;
    VEC(OpSyntax) ops;
    VEC(PatternSyntax) patterns;
    VEC(RuleSyntax) rules;
} SourceFile;

/* Reads `file->path` and fills in the rest, or reports the first fault and returns false. */
bool source_parse(SourceFile *file);
/* The same for a further file, whose declarations join those that `file` has. */
bool source_parse_more(SourceFile *file, const char *path);
/* Reports an error in the file, and returns false. */
bool source_error(const SourceFile *file, Place place, const char *format, ...) PRINTF_LIKE(3);
/* The same, with the nearest right name if there is one. */
bool source_unknown(const SourceFile *file, Place place, const NearestName *nearest,
                    const char *format, ...) PRINTF_LIKE(4);
/* `path` stands in if the place has none. */
Loc place_loc(Arena *arena, Place place, const char *path);

#endif
