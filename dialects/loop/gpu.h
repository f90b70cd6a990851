/* Builds the operations that only a GPU has. gpu.ops says what each one means. */
#ifndef GOPT_DIALECTS_LOOP_GPU_H
#define GOPT_DIALECTS_LOOP_GPU_H

#include "dialects/loop/gpu_ops.h"
#include "dialects/loop/loop.h"

enum { WARP_THREADS = 32, MOST_BLOCK_THREADS = 1024, SHARED_ALIGNMENT = 128 };

extern const Dialect gpu_dialect;

/* Whether `op` is a loop.parallel or a loop.kernel that binds a block and a thread. */
bool gpu_is_kernel(const Op *op);
/* The nearest such operation around `op`, or NULL if `op` runs on the host. */
const Op *gpu_kernel_around(const Op *op);
/* Whether `op` is a cast between f32 and a 16-bit float in a GPU kernel, which needs no expanding.
 */
bool gpu_is_native_cast(const Op *op);

void gpu_copy(Builder *b, Value *from, Value *to, Dim count);
void gpu_wait(Builder *b);

Value *gpu_shared(Builder *b, Elem elem, int64_t count);
void gpu_barrier(Builder *b);
void gpu_copy_async(Builder *b, Value *from, Dim from_at, Value *to, Dim to_at, Shape conditions);
void gpu_commit_copies(Builder *b);
void gpu_wait_copies(Builder *b, int pending);
Value *gpu_swizzle(Builder *b, Value *buffer, Dim at, Dim by);

/* These three take scalars and vectors. */
Value *gpu_round_tf32(Builder *b, Value *x);
Value *gpu_exp2(Builder *b, Value *x);
Value *gpu_exchange(Builder *b, Value *x, Dim lane, bool butterfly);

Value *gpu_dot(Builder *b, Value *x, Value *y, Value *sums);
Value *gpu_load_matrices(Builder *b, Value *place, int count, bool transposed);
Value *gpu_mma(Builder *b, const char *format, Value *x, Value *y, Value *sums);

#endif
