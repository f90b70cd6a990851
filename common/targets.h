/* What must be known of the targets to choose one without loading the compiler. */
#ifndef GOPT_COMMON_TARGETS_H
#define GOPT_COMMON_TARGETS_H

#ifdef __x86_64__
#define BASELINE_TARGET "x86-64-v2"
#else
#define BASELINE_TARGET "aarch64"
#endif

/* F(compute capability, KB of shared memory for a block, multiprocessors), in ascending order. */
#define GPU_TARGETS(F)                                                                             \
    F(75, 64, 40)   /* T4 */                                                                       \
    F(80, 163, 108) /* A100 */                                                                     \
    F(86, 99, 72)   /* A10 */                                                                      \
    F(89, 99, 58)   /* L4 */                                                                       \
    F(90, 227, 132) /* H100 */

/* What `native` stands for on this machine. */
const char *native_target_name(void);

#endif
