/* Picks the best target that this CPU can run. */
#include "common/targets.h"

#include <stdbool.h>

#ifdef __x86_64__
#include <cpuid.h>

/* Older compilers' __builtin_cpu_supports does not know it. */
static bool has_avx_vnni(void)
{
    unsigned eax = 0, unused;
    __get_cpuid_count(7, 1, &eax, &unused, &unused, &unused);
    return eax & bit_AVXVNNI;
}
#else
#include <sys/auxv.h>
#endif

const char *native_target_name(void)
{
#ifdef __x86_64__
    bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
              __builtin_cpu_supports("bmi2");
    bool v4 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (v3 && v4)
        return __builtin_cpu_supports("avx512vnni") ? "x86-64-v4+vnni" : "x86-64-v4";
    if (v3)
        return has_avx_vnni() ? "x86-64-v3+vnni" : "x86-64-v3";
#else
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        return "aarch64+dotprod";
#endif
    return BASELINE_TARGET;
}
