/* Plans the inner loop of a product of bytes, so that it is exact on any weights.
 *
 * A step multiplies four neighbouring bytes of a row by four weights of each column. Without a dot
 * instruction, two products meet in 16 bits before they are widened, and large weights overflow
 * those. But the weights are known. So those that could overflow are shared out over two steps with
 * the same inputs, and two steps that are small enough are paired, to be widened as one. Each step
 * has the offset of its inputs in a table, so any two can be paired, and one of zeros is left out.
 */
#ifndef GOPT_LOWERING_CPU_BYTE_STEPS_H
#define GOPT_LOWERING_CPU_BYTE_STEPS_H

#include "lowering/target.h"

enum { STEP_DEPTH = 4 };

/* How the products of a step get into 32 bits. */
typedef enum ByteMethod {
    BYTES_BY_DOT,    /* at once: vpdpbusd, sdot */
    BYTES_BY_PAIRS,  /* neighbours meet in 16 bits: pmaddubsw */
    BYTES_BY_HALVES, /* the two halves of a vector do: smull, smlal */
} ByteMethod;

ByteMethod byte_method(const Target *target);

/* The steps come in lists, one for each run of the inner loop: first its pairs, then the rest. */
typedef struct ByteSteps {
    const Attr *weights; /* i8, by step */
    const Attr *offsets; /* i32, by step */
    const Attr *starts;  /* i32: of each list's pairs and of its rest, and then the end */
    int64_t count, paired;
} ByteSteps;

/* `slabs` is i16[block, tap, step, column, STEP_DEPTH] under any leading axes. Step s of block b
 * reads from byte `min(STEP_DEPTH * (b * steps + s), depth - STEP_DEPTH)` on. Returns false after a
 * diagnostic. */
bool plan_byte_steps(const Op *kernel, const Target *target, const Attr *slabs, int64_t depth,
                     ByteSteps *steps);

#endif
