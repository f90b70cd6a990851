/* Questions about kernels that fusion, layout and scheduling all ask, so that each predicts what
 * the others will do. */
#ifndef GOPT_LOWERING_KERNEL_H
#define GOPT_LOWERING_KERNEL_H

#include "dialects/tile/simplify.h"

/* Whether `op` is a kernel with no schedule yet, and so open to fusion and to another layout. */
bool is_open_kernel(const Op *op);
/* Whether it leaves its function: as an output, or into a body. */
bool is_returned(const Value *value);
/* Whether only open kernels read it, so that its type may change. */
bool has_only_open_readers(const Value *value);

/* How many operations with that code are `op` or lie inside it. */
int op_count_nested(const Op *op, int code);
/* Roughly how many instructions one evaluation of the region takes, counting loops once. */
int region_work(const Region *region);
/* Whether the region only picks elements and constants, and computes nothing. */
bool region_only_moves(const Region *region);
bool region_uses_axis(const Region *region, int axis);
/* The load that the region yields as it is, or NULL. */
Op *region_plain_load(const Region *region);
/* If `op` looks up a constant table of 256 bytes by a u8, that table and that u8; else NULL. */
const Attr *byte_table(const Op *op, Value **index);
/* The number of the kernel's region that `op` lies in. */
int kernel_region_number(const Op *kernel, const Op *op);

/* The type in which an anchor adds up. */
Elem sums_elem(const Op *anchor);

/* Where a load reads, in elements from the start of its tensor. */
Dim load_offset(const Op *load);
/* A dimension's value when every index is 0 and every size is typical, for cost estimates. */
int64_t dim_estimate(Dim d);
/* Likewise, the number of elements in a batch of images. A symbolic batch is taken to be 1. */
int64_t images_estimate(Context *ctx, Shape images);
/* Likewise, how far `offset` moves when `symbol` goes from 0 to 1. */
int64_t stride_estimate(Dim offset, Dim symbol);

/* A kernel's result is computed by a nest of loops in the order of its memory. These are their
 * indices from the outermost in, without those of extent 1. */
Index kernel_loops(const Op *kernel);

/* For a generate: the number of those loops, from the outside, that `op` varies with. `depths`
 * starts empty, and remembers the answers. */
int op_loop_depth(const Op *op, Index loops, Map *depths);
/* The number of loops that the generate's reductions vary with, or -1 if it has none. They are
 * computed at that depth, so a row's mean is computed once for the row. */
int reduction_depth(const Op *generate, Map *depths);

#endif
