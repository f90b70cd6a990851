/* Remarks say what an optimization did, or why it did nothing. They go to the listeners of the
 * context's Diag, so whatever silences diagnostics for a trial silences remarks too. */
#ifndef GOPT_IR_REMARK_H
#define GOPT_IR_REMARK_H

#include "ir/ir.h"

typedef enum RemarkKind { REMARK_DONE, REMARK_MISSED, REMARK_KINDS } RemarkKind;

/* It lasts only for the call that it is passed to, but for `name` and `loc`. */
typedef struct Remark {
    RemarkKind kind;
    const char *name; /* of a rule or a pass: what -Rpass and -Rpass-missed select by */
    Loc loc;          /* of all the nodes concerned */
    const char *message;
} Remark;

typedef struct RemarkListener {
    bool (*wants)(void *user, RemarkKind kind, const char *name);
    void (*hear)(void *user, const Remark *remark);
    void *user;
    struct RemarkListener *next; /* private */
} RemarkListener;

/* The listener must last until it is taken off again. */
void remarks_listen(Context *ctx, RemarkListener *listener);
void remarks_unlisten(Context *ctx, const RemarkListener *listener);

/* For a caller whose message takes work to find. */
bool remark_wanted(const Context *ctx, RemarkKind kind, const char *name);
void remark_at(Context *ctx, RemarkKind kind, const char *name, Loc loc, const char *format, ...)
    PRINTF_LIKE(5);
/* The same, at an operation. Nothing is evaluated unless someone listens. */
#define REMARK(kind, name, op, ...)                                                                \
    (remark_wanted((op)->ctx, kind, name)                                                          \
         ? remark_at((op)->ctx, kind, name, (op)->loc, __VA_ARGS__)                                \
         : (void)0)

/* What a user calls it: by its ONNX node, or else by its name in the text. These last as long as
 * the context. */
const char *op_place(const Op *op);
const char *value_place(const Value *value);
/* "has a second user, NODE" or "is also an output", for a value that others than `user` read. */
const char *describe_other_use(const Value *value, const Op *user);

#endif
