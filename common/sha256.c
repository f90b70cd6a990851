/* A model can have gigabytes, so the CPU's own instructions are used where it has them. */
#include "common/sha256.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

enum { BLOCK = 64, ROUNDS = 64, WORDS = 8 };

/* The fractions of the square roots, and of the cube roots, of the first primes. */
static const uint32_t first_state[WORDS] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                            0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
static const uint32_t round_constants[ROUNDS] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

static uint32_t rotate(uint32_t x, int by)
{
    return x >> by | x << (32 - by);
}

static void compress_plainly(uint32_t *state, const unsigned char *block)
{
    uint32_t w[ROUNDS], v[WORDS];
    memcpy(w, block, BLOCK);
    for (int i = 0; i < 16; i++)
        w[i] = __builtin_bswap32(w[i]);
    for (int i = 16; i < ROUNDS; i++)
        w[i] = w[i - 16] + (rotate(w[i - 15], 7) ^ rotate(w[i - 15], 18) ^ w[i - 15] >> 3) +
               w[i - 7] + (rotate(w[i - 2], 17) ^ rotate(w[i - 2], 19) ^ w[i - 2] >> 10);
    memcpy(v, state, sizeof v);
#pragma GCC unroll 8
    for (int i = 0; i < ROUNDS; i++) {
        uint32_t a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6];
        uint32_t first = v[7] + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) +
                         (g ^ (e & (f ^ g))) + round_constants[i] + w[i];
        uint32_t second =
            (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) | (c & (a | b)));
        memcpy(v, (uint32_t[]){first + second, a, b, c, d + first, e, f, g}, sizeof v);
    }
    for (int i = 0; i < WORDS; i++)
        state[i] += v[i];
}

#ifdef __x86_64__
/* The instructions keep the words a to h in two vectors, and take four rounds' words at a time. */
__attribute__((target("sha,ssse3"))) static void
compress_quickly(uint32_t *state, const unsigned char *data, size_t blocks)
{
    const int *s = (const int *)state;
    __m128i abef = _mm_set_epi32(s[0], s[1], s[4], s[5]),
            cdgh = _mm_set_epi32(s[2], s[3], s[6], s[7]);
    const __m128i swap = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
    for (; blocks > 0; blocks--, data += BLOCK) {
        __m128i w[ROUNDS / 4], abef_before = abef, cdgh_before = cdgh;
#pragma GCC unroll 16
        for (int i = 0; i < ROUNDS / 4; i++) {
            if (i < 4)
                w[i] = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)data + i), swap);
            else
                w[i] = _mm_sha256msg2_epu32(_mm_add_epi32(_mm_sha256msg1_epu32(w[i - 4], w[i - 3]),
                                                          _mm_alignr_epi8(w[i - 1], w[i - 2], 4)),
                                            w[i - 1]);
            __m128i sums =
                _mm_add_epi32(w[i], _mm_loadu_si128((const __m128i *)round_constants + i));
            cdgh = _mm_sha256rnds2_epu32(cdgh, abef, sums);
            abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_srli_si128(sums, 8));
        }
        abef = _mm_add_epi32(abef, abef_before);
        cdgh = _mm_add_epi32(cdgh, cdgh_before);
    }
    uint32_t v[WORDS];
    memcpy(v, (__m128i[]){abef, cdgh}, sizeof v);
    memcpy(state, (uint32_t[]){v[3], v[2], v[7], v[6], v[1], v[0], v[5], v[4]}, sizeof v);
}
#endif

static void compress(uint32_t *state, const unsigned char *data, size_t blocks)
{
#ifdef __x86_64__
    unsigned a, b, c, d;
    if (__get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_SHA) {
        compress_quickly(state, data, blocks);
        return;
    }
#endif
    for (size_t i = 0; i < blocks; i++)
        compress_plainly(state, data + i * BLOCK);
}

/* `data` is the end of a message of `total` bytes. */
static Sha256 finish(uint32_t *state, const unsigned char *data, size_t bytes, uint64_t total)
{
    size_t left = bytes % BLOCK;
    compress(state, data, bytes / BLOCK);

    unsigned char end[2 * BLOCK] = {0};
    uint64_t bits = __builtin_bswap64(total * 8);
    size_t length = left + sizeof bits < BLOCK ? BLOCK : 2 * BLOCK;
    if (left > 0)
        memcpy(end, data + bytes - left, left);
    end[left] = 0x80;
    memcpy(end + length - sizeof bits, &bits, sizeof bits);
    for (size_t at = 0; at < length; at += BLOCK)
        compress_plainly(state, end + at);

    Sha256 hash;
    for (size_t i = 0; i < WORDS; i++)
        snprintf(hash.text + 8 * i, sizeof hash.text - 8 * i, "%08x", state[i]);
    return hash;
}

Sha256 sha256_of(const void *data, size_t bytes)
{
    uint32_t state[WORDS];
    memcpy(state, first_state, sizeof state);
    return finish(state, data, bytes, bytes);
}

bool sha256_of_file(const char *path, Sha256 *hash)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    uint32_t state[WORDS];
    memcpy(state, first_state, sizeof state);
    unsigned char chunk[1024 * BLOCK];
    size_t bytes, before = 0;
    for (; (bytes = fread(chunk, 1, sizeof chunk, file)) == sizeof chunk; before += bytes)
        compress(state, chunk, bytes / BLOCK);
    *hash = finish(state, chunk, bytes, before + bytes);
    bool failed = ferror(file);
    return fclose(file) == 0 && !failed;
}
