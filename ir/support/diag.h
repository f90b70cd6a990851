/* Locations, and the diagnostics that point at them. Libraries never print: they hand each
 * diagnostic to the handler that their caller installed. */
#ifndef GOPT_IR_SUPPORT_DIAG_H
#define GOPT_IR_SUPPORT_DIAG_H

#include "ir/support/text.h"

typedef enum LocKind { LOC_FILE, LOC_NODE, LOC_FUSED } LocKind;

/* Immutable. NULL is the unknown location. */
typedef const struct Location *Loc;

struct Location {
    LocKind kind;
    const char *name; /* a file's path, or an ONNX node's name */
    int line, column; /* in a file; 0 for the file as a whole */
    int count;        /* of `parts`, none of which is itself fused */
    const Loc *parts;
    const char *excerpt; /* borrowed: the text from the start of that line on, or NULL */
};

Loc loc_file(Arena *arena, const char *path, int line, int column);
/* The same, with the text for a diagnostic to show. It must outlast the location. */
Loc loc_in_text(Arena *arena, const char *path, int line, int column, const char *excerpt);
Loc loc_node(Arena *arena, const char *name);
/* The places of both, in order and without repeats. */
Loc loc_merge(Arena *arena, Loc first, Loc second);
/* Any location as a list of plain ones. */
int loc_part_count(Loc loc);
Loc loc_part(Loc loc, int number);
/* `path:line:column` or `node "name"`; of a fused location, its first part. */
void loc_format(Text *text, Loc loc);

typedef enum Severity { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_REMARK } Severity;

typedef void DiagHandler(void *user, Severity severity, Loc loc, const char *message);

typedef struct Diag {
    DiagHandler *handler; /* NULL drops everything */
    void *user;
    int error_count;
    bool met_limit;                   /* an error was one of op_unsupported */
    struct RemarkListener *listeners; /* see ir/remark.h */
} Diag;

/* Always returns false, so that a caller can report and fail in one statement. */
bool diag_error(Diag *diag, Loc loc, const char *format, ...) PRINTF_LIKE(3);
void diag_warning(Diag *diag, Loc loc, const char *format, ...) PRINTF_LIKE(3);
void diag_vreport(Diag *diag, Severity severity, Loc loc, const char *format, va_list arguments);

/* `fallback` is the place to name when the location is unknown, such as the program's name. */
void diag_format_place(Text *text, const char *fallback, Loc loc);
/* The line `place: severity: message`. An excerpt follows, with a caret. */
void diag_format(Text *text, const char *fallback, Severity severity, Loc loc, const char *message);
/* A handler for tools, which writes that to standard error. `user` is the fallback. */
void diag_print(void *user, Severity severity, Loc loc, const char *message);
const char *severity_name(Severity severity);

#endif
