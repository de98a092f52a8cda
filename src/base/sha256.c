#include "base/sha256.h"

#include <string.h>

#include "base/processor.h"

#ifdef __x86_64__
#define HAS_INSTRUCTIONS
#include <immintrin.h>
#endif

/* The fractional parts of the cube roots of the first 64 primes. */
static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t rotate(uint32_t word, int bits)
{
    return word >> bits | word << (32 - bits);
}

static void absorb_plainly(uint32_t state[8], const uint8_t chunk[64])
{
    uint32_t w[64];
    for (int i = 0; i < 16; i++, chunk += 4)
        w[i] = (uint32_t)chunk[0] << 24 | chunk[1] << 16 | chunk[2] << 8 | chunk[3];
    for (int i = 16; i < 64; i++) {
        const uint32_t early = w[i - 15], late = w[i - 2];
        w[i] = w[i - 16] + (rotate(early, 7) ^ rotate(early, 18) ^ early >> 3) + w[i - 7] +
               (rotate(late, 17) ^ rotate(late, 19) ^ late >> 10);
    }

    uint32_t v[8];
    memcpy(v, state, sizeof v);
#pragma GCC unroll 8
    for (int i = 0; i < 64; i++) {
        const uint32_t a = v[0], e = v[4];
        const uint32_t first = v[7] + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) +
                               ((e & v[5]) ^ (~e & v[6])) + round_constants[i] + w[i];
        const uint32_t second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) +
                                ((a & v[1]) ^ (a & v[2]) ^ (v[1] & v[2]));
        const uint32_t next[8] = {first + second, a, v[1], v[2], v[3] + first, e, v[5], v[6]};
        memcpy(v, next, sizeof v);
    }
    for (int i = 0; i < 8; i++)
        state[i] += v[i];
}

#ifdef HAS_INSTRUCTIONS
/* Opening a model hashes megabytes, so this is worth having. It makes four words at a time. */
__attribute__((target("sha,ssse3"))) static void absorb_with_instructions(uint32_t state[8],
                                                                          const uint8_t chunk[64])
{
    const __m128i big_endian = _mm_set_epi64x(0x0c0d0e0f08090a0b, 0x0405060700010203);
    const int *before = (const int *)state;
    __m128i abef = _mm_set_epi32(before[0], before[1], before[4], before[5]);
    __m128i cdgh = _mm_set_epi32(before[2], before[3], before[6], before[7]);
    __m128i w[16];
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++) {
        if (i < 4)
            w[i] = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)chunk + i), big_endian);
        else
            w[i] = _mm_sha256msg2_epu32(_mm_add_epi32(_mm_sha256msg1_epu32(w[i - 4], w[i - 3]),
                                                      _mm_alignr_epi8(w[i - 1], w[i - 2], 4)),
                                        w[i - 1]);
        const __m128i words =
            _mm_add_epi32(w[i], _mm_loadu_si128((const __m128i *)round_constants + i));
        cdgh = _mm_sha256rnds2_epu32(cdgh, abef, words);
        abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_srli_si128(words, 8));
    }
    static const int places[8] = {3, 2, 7, 6, 1, 0, 5, 4};
    uint32_t after[8];
    _mm_storeu_si128((__m128i *)after, abef);
    _mm_storeu_si128((__m128i *)after + 1, cdgh);
    for (int i = 0; i < 8; i++)
        state[i] += after[places[i]];
}
#endif

static void absorb(uint32_t state[8], const uint8_t chunk[64])
{
#ifdef HAS_INSTRUCTIONS
    if (hm_this_processor().sha) {
        absorb_with_instructions(state, chunk);
        return;
    }
#endif
    absorb_plainly(state, chunk);
}

hm_digest hm_sha256(const void *data, size_t size)
{
    uint32_t state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                         0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    const uint8_t *bytes = data;
    size_t left = size;
    for (; left >= 64; left -= 64, bytes += 64)
        absorb(state, bytes);

    uint8_t tail[128] = {0};
    const size_t tail_size = left < 56 ? 64 : 128;
    if (left)
        memcpy(tail, bytes, left);
    tail[left] = 0x80;
    for (size_t i = 0; i < 8; i++)
        tail[tail_size - 1 - i] = (uint8_t)((uint64_t)size * 8 >> 8 * i);
    for (size_t at = 0; at < tail_size; at += 64)
        absorb(state, tail + at);

    hm_digest digest;
    for (int i = 0; i < 32; i++)
        digest.bytes[i] = (uint8_t)(state[i / 4] >> (24 - 8 * (i % 4)));
    return digest;
}

void hm_digest_to_hex(const hm_digest *digest, char hex[65])
{
    for (size_t i = 0; i < 2 * sizeof digest->bytes; i++)
        *hex++ = "0123456789abcdef"[digest->bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    *hex = '\0';
}

void hm_extend_digest(hm_digest *digest, const void *data, size_t size)
{
    const hm_digest both[2] = {*digest, hm_sha256(data, size)};
    *digest = hm_sha256(both, sizeof both);
}

void hm_add_checksum(hm_digest *digest, const char *data, size_t size)
{
    uint64_t sum = size;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, data + at, sizeof word);
        sum = (sum ^ word) * 0x9e3779b97f4a7c15u;
        sum ^= sum >> 32;
    }
    hm_extend_digest(digest, &sum, sizeof sum);
    hm_extend_digest(digest, data + at, size - at);
}
