/* Times chains of multiplications and additions, enough of them to hide their latency. */
#include "runtime/run/peak.h"

#include "runtime/run/bench.h"

#include <string.h>

enum { CHAINS = 12, STEPS = 200000, TRIES = 20 };

#ifdef __x86_64__
#include <immintrin.h>
#define FOR_TARGET(features) __attribute__((target(features)))
#define SSE_STEP(a, b, c) _mm_add_ps(_mm_mul_ps(a, b), c)
#define REGISTER "+v"
#else
#include <arm_neon.h>
#define NEON_STEP(a, b, c) vfmaq_f32(a, b, c)
#define REGISTER "+w"
#endif

/* Returns the lanes of its vectors. The empty assembly keeps the chains apart, and alive. */
#define DEFINE_CHAINS(name, Vector, step)                                                          \
    static int name(void)                                                                          \
    {                                                                                              \
        Vector sums[CHAINS] = {{0}}, zero = {0};                                                   \
        __asm__ volatile("" : REGISTER(zero));                                                     \
        for (int i = 0; i < STEPS; i++) {                                                          \
            _Pragma("GCC unroll 12") for (int c = 0; c < CHAINS; c++)                              \
            {                                                                                      \
                Vector sum = step(sums[c], zero, zero);                                            \
                __asm__ volatile("" : REGISTER(sum));                                              \
                sums[c] = sum;                                                                     \
            }                                                                                      \
        }                                                                                          \
        return sizeof(Vector) / sizeof(float);                                                     \
    }

#ifdef __x86_64__
DEFINE_CHAINS(baseline_chains, __m128, SSE_STEP)
FOR_TARGET("avx2,fma")
DEFINE_CHAINS(avx2_chains, __m256, _mm256_fmadd_ps)
FOR_TARGET("avx512f")
DEFINE_CHAINS(avx512_chains, __m512, _mm512_fmadd_ps)
#else
DEFINE_CHAINS(baseline_chains, float32x4_t, NEON_STEP)
#endif

static int run_chains(const char *target)
{
#ifdef __x86_64__
    if (strstr(target, "x86-64-v4") && __builtin_cpu_supports("avx512f"))
        return avx512_chains();
    if (strstr(target, "x86-64-v3") && __builtin_cpu_supports("fma"))
        return avx2_chains();
#endif
    (void)target;
    return baseline_chains();
}

double peak_gflops(const char *target)
{
    double best = 0;
    for (int i = 0; i < TRIES; i++) {
        double before = bench_now();
        double operations = 2.0 * run_chains(target) * CHAINS * STEPS;
        double rate = operations / ((bench_now() - before) * 1e6);
        best = rate > best ? rate : best;
    }
    return best;
}
