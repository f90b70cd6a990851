/* Tests for CPU features. On x86-64 the operating system must also save the registers that a
 * feature uses; on AArch64 it reports only what can be used. */
#include "runtime/format/host.h"

#include <string.h>

typedef enum FeatureWord {
    /* x86-64: a register that cpuid fills, by leaf and subleaf */
    LEAF1_ECX,
    LEAF1_EDX,
    LEAF7_EBX,
    LEAF7_ECX,
    LEAF7_EDX,
    LEAF7_1_EAX,
    EXTENDED_ECX,
    /* AArch64: an entry of the auxiliary vector */
    HWCAP_1,
    HWCAP_2,
    WORD_COUNT,
} FeatureWord;

/* Bits of XCR0. */
enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };

typedef struct Feature {
    const char *name;
    FeatureWord word;
    int bit;
    uint64_t saved_state;
} Feature;

static const Feature features[] = {
    {"cmov", LEAF1_EDX, 15, 0},
    {"sse", LEAF1_EDX, 25, 0},
    {"sse2", LEAF1_EDX, 26, 0},
    {"sse3", LEAF1_ECX, 0, 0},
    {"ssse3", LEAF1_ECX, 9, 0},
    {"fma", LEAF1_ECX, 12, SAVES_YMM},
    {"cx16", LEAF1_ECX, 13, 0},
    {"sse4.1", LEAF1_ECX, 19, 0},
    {"sse4.2", LEAF1_ECX, 20, 0},
    {"movbe", LEAF1_ECX, 22, 0},
    {"popcnt", LEAF1_ECX, 23, 0},
    {"xsave", LEAF1_ECX, 26, 0},
    {"avx", LEAF1_ECX, 28, SAVES_YMM},
    {"f16c", LEAF1_ECX, 29, SAVES_YMM},
    {"bmi", LEAF7_EBX, 3, 0},
    {"avx2", LEAF7_EBX, 5, SAVES_YMM},
    {"bmi2", LEAF7_EBX, 8, 0},
    {"avx512f", LEAF7_EBX, 16, SAVES_ZMM},
    {"evex512", LEAF7_EBX, 16, SAVES_ZMM},
    {"avx512dq", LEAF7_EBX, 17, SAVES_ZMM},
    {"adx", LEAF7_EBX, 19, 0},
    {"avx512ifma", LEAF7_EBX, 21, SAVES_ZMM},
    {"avx512cd", LEAF7_EBX, 28, SAVES_ZMM},
    {"avx512bw", LEAF7_EBX, 30, SAVES_ZMM},
    {"avx512vl", LEAF7_EBX, 31, SAVES_ZMM},
    {"avx512vbmi", LEAF7_ECX, 1, SAVES_ZMM},
    {"avx512vbmi2", LEAF7_ECX, 6, SAVES_ZMM},
    {"gfni", LEAF7_ECX, 8, 0},
    {"avx512vnni", LEAF7_ECX, 11, SAVES_ZMM},
    {"avx512bitalg", LEAF7_ECX, 12, SAVES_ZMM},
    {"avx512vpopcntdq", LEAF7_ECX, 14, SAVES_ZMM},
    {"avx512fp16", LEAF7_EDX, 23, SAVES_ZMM},
    {"avxvnni", LEAF7_1_EAX, 4, SAVES_YMM},
    {"avx512bf16", LEAF7_1_EAX, 5, SAVES_ZMM},
    {"sahf", EXTENDED_ECX, 0, 0},
    {"lzcnt", EXTENDED_ECX, 5, 0},
    {"sse4a", EXTENDED_ECX, 6, 0},
    {"prfchw", EXTENDED_ECX, 8, 0},
    {"fp-armv8", HWCAP_1, 0, 0},
    {"neon", HWCAP_1, 1, 0},
    {"lse", HWCAP_1, 8, 0},
    {"fullfp16", HWCAP_1, 10, 0},
    {"rdm", HWCAP_1, 12, 0},
    {"dotprod", HWCAP_1, 20, 0},
    {"sve", HWCAP_1, 22, 0},
    {"fp16fml", HWCAP_1, 23, 0},
    {"sve2", HWCAP_2, 1, 0},
    {"i8mm", HWCAP_2, 13, 0},
    {"bf16", HWCAP_2, 14, 0},
};

typedef struct Host {
    const char *architecture;
    uint64_t words[WORD_COUNT];
    uint64_t saved_state;
} Host;

#if defined(__x86_64__)
#include <cpuid.h>

typedef struct Registers {
    unsigned eax, ebx, ecx, edx;
} Registers;

/* All zeros for a leaf that the CPU lacks. */
static Registers read_cpuid(unsigned leaf, unsigned subleaf)
{
    Registers r = {0};
    __get_cpuid_count(leaf, subleaf, &r.eax, &r.ebx, &r.ecx, &r.edx);
    return r;
}

static Host read_host(void)
{
    Registers leaf1 = read_cpuid(1, 0);
    Registers leaf7 = read_cpuid(7, 0);
    Host host = {.architecture = "x86_64"};
    host.words[LEAF1_ECX] = leaf1.ecx;
    host.words[LEAF1_EDX] = leaf1.edx;
    host.words[LEAF7_EBX] = leaf7.ebx;
    host.words[LEAF7_ECX] = leaf7.ecx;
    host.words[LEAF7_EDX] = leaf7.edx;
    host.words[LEAF7_1_EAX] = read_cpuid(7, 1).eax;
    host.words[EXTENDED_ECX] = read_cpuid(0x80000001, 0).ecx;
    if (leaf1.ecx & bit_OSXSAVE) {
        unsigned low = 0;
        __asm__("xgetbv" : "=a"(low) : "c"(0) : "edx");
        host.saved_state = low;
    }
    return host;
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

static Host read_host(void)
{
    Host host = {.architecture = "aarch64"};
    host.words[HWCAP_1] = getauxval(AT_HWCAP);
    host.words[HWCAP_2] = getauxval(AT_HWCAP2);
    return host;
}
#else
#error "gopt runs on x86-64 and AArch64"
#endif

static const Feature *find_feature(const char *name, size_t length)
{
    for (size_t i = 0; i < sizeof features / sizeof *features; i++)
        if (strlen(features[i].name) == length && memcmp(features[i].name, name, length) == 0)
            return &features[i];
    return NULL;
}

static bool host_has(const Host *host, const Feature *feature)
{
    return (host->words[feature->word] >> feature->bit & 1) &&
           (host->saved_state & feature->saved_state) == feature->saved_state;
}

int engine_host_match(const EngineCode *code, ErrorText *why_not)
{
    Host host = read_host();
    if (strcmp(code->architecture, host.architecture) != 0) {
        error_text_append(why_not, "is for %s, not %s", code->architecture, host.architecture);
        return -1;
    }
    int needed = 0;
    int missing = 0;
    for (const char *name = code->features; *name; needed++) {
        size_t length = strcspn(name, ",");
        const Feature *feature = find_feature(name, length);
        if (!feature || !host_has(&host, feature))
            error_text_append(why_not, "%s%.*s", missing++ ? ", " : "needs ", (int)length, name);
        name += length + (name[length] == ',');
    }
    return missing ? -1 : needed;
}
