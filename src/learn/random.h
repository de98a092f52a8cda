/* Training and sampling draw every random number from a seed, by SplitMix64, to be repeatable. */
#ifndef HAMLET_LEARN_RANDOM_H
#define HAMLET_LEARN_RANDOM_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t hm_random(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

/* From 0 up to, but never, 1. */
static inline double hm_uniform(uint64_t *state)
{
    return (double)(hm_random(state) >> 11) * 0x1p-53;
}

/* A state that depends on a place alone, so that a draw there is the same in any order of work. */
static inline uint64_t hm_random_at(uint64_t seed, int64_t x, int64_t y)
{
    uint64_t state = hm_random(&seed) + (uint64_t)x;
    state = hm_random(&state) + (uint64_t)y;
    return hm_random(&state);
}

static inline void hm_shuffle(void *items, size_t count, size_t size, uint64_t *state)
{
    for (char *first = items; count > 1; count--) {
        char *last = first + (count - 1) * size, *other = first + hm_random(state) % count * size;
        for (size_t i = 0; i < size; i++) {
            const char moved = last[i];
            last[i] = other[i];
            other[i] = moved;
        }
    }
}

#endif
