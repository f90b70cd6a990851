/* Kernels that run together, a line of an image at a time. See `ring` in tile.ops. */
#ifndef GOPT_LOWERING_CPU_LINES_H
#define GOPT_LOWERING_CPU_LINES_H

#include "lowering/schedule.h"

enum { ITEM_AXIS, CHANNEL_AXIS, LINE_AXIS, PIXEL_AXIS, IMAGE_RANK };

/* The rings of one chain. The rest of the stack is for its kernels' sums. */
enum { MOST_RING_BYTES = 160 << 10, MOST_CHAINED = 4 };

/* Line l of a reader needs `count` lines, from `l * stride + first` on. */
typedef struct Window {
    int64_t stride, first, count;
} Window;

/* Whether the kernel makes images whose channels are innermost and whose lines have a fixed size.
 */
bool makes_lines(const Op *kernel);
int64_t line_bytes(const Value *image);
/* Whether `reader` needs only a window of `image`, which passes over every line in order. */
bool find_window(const Op *reader, const Value *image, Window *window);
/* The kernel that alone reads `image`, or NULL. */
Op *only_reader(const Value *image);
/* The kernel with a `ring` that runs in the tasks of `reader`, or NULL. */
Op *chained_before(const Op *reader);

/* Checks a kernel's `ring`, and gives its result the type that addresses it. */
bool prepare_ring(const PassContext *pass, Op *kernel);
/* Builds one parallel loop for `last` and the kernels that are chained before it. The rings are
 * added to `buffers`, which is the emitter's map. */
bool lower_chain(const PassContext *pass, Op *last, const Emitter *e, Map *buffers);

#endif
