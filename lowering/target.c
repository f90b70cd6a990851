/* The table of targets. A register tile holds rows x vectors sums, and leaves registers for one row
 * of weights and the broadcast inputs. */
#include "lowering/target.h"

#include "common/targets.h"

#define X86_V2 "cx16,popcnt,sse3,ssse3,sse4.1,sse4.2"
#define X86_V3 X86_V2 ",avx,avx2,bmi,bmi2,f16c,fma,lzcnt,movbe"
#define X86_V4 X86_V3 ",avx512f,avx512bw,avx512cd,avx512dq,avx512vl"
#define X86_TRIPLE "x86_64-unknown-linux-gnu"
#define LEVEL_3(suffix, more)                                                                      \
    "x86-64-v3" suffix, ARCH_X86_64, X86_TRIPLE, "x86-64-v3", X86_V3 more, true, 32, 16, 6, 2
#define LEVEL_4(suffix, more)                                                                      \
    "x86-64-v4" suffix, ARCH_X86_64, X86_TRIPLE, "x86-64-v4", X86_V4 more, true, 64, 32, 6, 4
#define ARM(suffix, more)                                                                          \
    "aarch64" suffix, ARCH_AARCH64, "aarch64-unknown-linux-gnu", "generic", "neon" more, true, 16, \
        32, 5, 4
#define NVIDIA(number, kilobytes, count)                                                           \
    {"sm_" #number,                                                                                \
     ARCH_NVPTX,                                                                                   \
     "nvptx64-nvidia-cuda",                                                                        \
     "sm_" #number,                                                                                \
     "ptx78",                                                                                      \
     true,                                                                                         \
     16,                                                                                           \
     .sm = number,                                                                                 \
     .shared_bytes = kilobytes * 1024,                                                             \
     .multiprocessors = count},

static const Target targets[] = {{"x86-64-v2", ARCH_X86_64, X86_TRIPLE, "x86-64-v2", X86_V2, false,
                                  16, 16, 4, .tile_vectors = 2},
                                 {LEVEL_3("", ""), .has_dot = false},
                                 {LEVEL_3("+vnni", ",avxvnni"), .has_dot = true},
                                 {LEVEL_4("", ""), .has_dot = false},
                                 {LEVEL_4("+vnni", ",avx512vnni"), .has_dot = true},
                                 {ARM("", ""), .has_dot = false},
                                 {ARM("+dotprod", ",dotprod"), .has_dot = true},
                                 GPU_TARGETS(NVIDIA)};

const Target *target_list(int *count)
{
    *count = COUNT_OF(targets);
    return targets;
}

const Target *target_find(const char *name)
{
    if (!strcmp(name, "native"))
        name = native_target_name();
    for (int i = 0; i < COUNT_OF(targets); i++)
        if (!strcmp(targets[i].name, name))
            return &targets[i];
    return NULL;
}

bool target_widens_f16(const Target *target)
{
    return target->arch == ARCH_AARCH64 || strstr(target->features, "f16c");
}

Elem target_byte(const Target *target)
{
    return target->arch == ARCH_X86_64 ? ELEM_U8 : ELEM_I8;
}

double byte_rate(const Target *target)
{
    return target->has_dot ? 3.5 : target->arch == ARCH_X86_64 ? 2.2 : 1.6;
}

double word_rate(const Target *target)
{
    return target->arch == ARCH_X86_64 ? 1.7 : 1;
}

const Target *module_target(const Module *module)
{
    const char *name = op_attr(module->op, "target") ? op_string(module->op, "target") : "native";
    const Target *target = target_find(name);
    if (!target)
        op_error(module->op, "there is no target \"%s\"; gopt --help lists them", name);
    return target;
}

const Target *module_host_target(const Module *module)
{
    const Target *target = module_target(module);
    if (!target || target->arch != ARCH_NVPTX)
        return target;
    const char *name =
        op_attr(module->op, "host") ? op_string(module->op, "host") : BASELINE_TARGET;
    const Target *host = target_find(name);
    if (host && host->arch != ARCH_NVPTX)
        return host;
    op_error(module->op, "the host must be a CPU, not \"%s\"; gopt --help lists the targets", name);
    return NULL;
}
