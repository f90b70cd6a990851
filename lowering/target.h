/* What schedules and the back end need to know about a machine. A target is a row in a table. */
#ifndef GOPT_LOWERING_TARGET_H
#define GOPT_LOWERING_TARGET_H

#include "ir/builtin.h"

typedef enum Arch { ARCH_X86_64, ARCH_AARCH64, ARCH_NVPTX } Arch;

/* From this compute capability on, a GPU has cp.async, tf32 and bf16. */
enum { FIRST_AMPERE = 80 };

typedef struct Target {
    const char *name; /* as -target spells it */
    Arch arch;
    const char *triple, *cpu; /* LLVM's */
    const char *features;     /* that a machine needs, by LLVM's names, between commas */
    bool has_fma;
    int vector_bytes, vector_registers;
    int tile_rows, tile_vectors; /* the register tile of a large matrix product */
    bool has_dot;                /* a CPU that adds four products of bytes to each i32 lane */

    /* Of a GPU. */
    int sm;              /* the compute capability: 86 is 8.6 */
    int shared_bytes;    /* the most that a block may have */
    int multiprocessors; /* of a typical device */
} Target;

/* All targets, those of one architecture from the least capable to the most. */
const Target *target_list(int *count);
/* NULL if there is none of that name. "native" is the best one that this machine can run. */
const Target *target_find(const char *name);
/* Whether it is a CPU with an instruction that converts f16 to f32. */
bool target_widens_f16(const Target *target);
/* The type of input that a CPU multiplies by i8: u8 or i8. */
Elem target_byte(const Target *target);
/* How many times faster than f32 a CPU multiplies bytes by constants, and i16 by i16. */
double byte_rate(const Target *target);
double word_rate(const Target *target);
/* The module's `target`, or the native one if it has none; NULL after a diagnostic. */
const Target *module_target(const Module *module);
/* The CPU that runs the module: its target, unless that is a GPU; then its `host`, or the baseline
 * of this machine's architecture. NULL after a diagnostic. */
const Target *module_host_target(const Module *module);

#endif
