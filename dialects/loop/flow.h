/* Sizes and control flow that depend on data. flow.ops says what each operation means. */
#ifndef GOPT_DIALECTS_LOOP_FLOW_H
#define GOPT_DIALECTS_LOOP_FLOW_H

#include "dialects/loop/flow_ops.h"
#include "ir/builtin.h"
#include "ir/defined_sizes.h"

enum { IMAGE_CHANNELS = 3 };

extern const Dialect flow_dialect;

bool is_flow_op(const Op *op);
/* Whether it is a flow operation that works on the host even where there is a GPU. */
bool flow_needs_host(const Op *op);
/* The body in a region of a flow.if or flow.repeat. */
Op *flow_body(const Op *op, int region);

/* A new size with the value of the one element of `count`. */
Dim flow_read_size(Builder *b, Value *count, const char *message);
void flow_define_size(Builder *b, Dim symbol, Dim value, const char *message);
Value *flow_decode_image(Builder *b, Value *stream);

#endif
