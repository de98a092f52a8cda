#include "learn/train/kmeans.h"

#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "learn/random.h"
#include "learn/train/matrix.h"

enum { ROUNDS = 25, CANDIDATES = 4096, BATCH = 16 };

static float squared_distance(const float *a, const float *b, int length)
{
    float sum = 0;
    for (int i = 0; i < length; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

/* Each centre is a candidate, drawn by its squared distance from the centres so far. */
static void choose_starts(const float *vectors, size_t count, int length, uint64_t seed,
                          hm_codebook *codebook)
{
    const float *candidates[CANDIDATES];
    float distances[CANDIDATES];
    for (int i = 0; i < CANDIDATES; i++) {
        candidates[i] = vectors + hm_random(&seed) % count * length;
        distances[i] = INFINITY;
    }
    for (int word = 0, chosen = 0; word < codebook->words; word++) {
        float *centre = codebook->centres + word * length;
        memcpy(centre, candidates[chosen], length * sizeof *centre);
        double left = 0;
        for (int i = 0; i < CANDIDATES; i++)
            left += distances[i] =
                fminf(distances[i], squared_distance(candidates[i], centre, length));
        left *= hm_uniform(&seed);
        for (chosen = 0; chosen + 1 < CANDIDATES && left >= distances[chosen]; chosen++)
            left -= distances[chosen];
    }
}

typedef struct lloyd {
    int length, words;
    float columns[HM_DSIFT_VALUES * (HM_MAX_WORDS + 1)]; /* the centres, as padded columns */
    float half_norms[HM_MAX_WORDS];
    double sums[HM_MAX_WORDS][HM_DSIFT_VALUES], members[HM_MAX_WORDS];
} lloyd;

static void begin_round(lloyd *l, const float *centres)
{
    memset(l->sums, 0, sizeof l->sums);
    for (int word = 0; word < l->words; word++) {
        l->members[word] = l->half_norms[word] = 0;
        for (int i = 0; i < l->length; i++, centres++) {
            l->columns[i * hm_padded(l->words) + word] = *centres;
            l->half_norms[word] += *centres * *centres / 2;
        }
    }
}

/* The nearest centre c is the one with the highest v.c - c.c / 2. */
static void assign(lloyd *l, const float *vectors, int count)
{
    const int columns = hm_padded(l->words);
    float products[BATCH * (HM_MAX_WORDS + 1)];
    hm_multiply((hm_matrix_product){count, l->length, columns, vectors, l->length, 1, l->columns,
                                    products});
    for (int v = 0; v < count; v++, vectors += l->length) {
        int nearest = 0;
        float highest = -INFINITY;
        for (int word = 0; word < l->words; word++) {
            const float score = products[v * columns + word] - l->half_norms[word];
            nearest = score > highest ? word : nearest;
            highest = score > highest ? score : highest;
        }
        l->members[nearest]++;
        for (int i = 0; i < l->length; i++)
            l->sums[nearest][i] += vectors[i];
    }
}

bool hm_kmeans(const float *vectors, size_t count, int length, uint64_t seed, hm_codebook *codebook,
               hm_error *error)
{
    codebook->centres = hm_allocate(codebook->words, length * sizeof(float), error);
    lloyd *l = codebook->centres ? hm_allocate(1, sizeof *l, error) : NULL;
    if (!l)
        return false;
    l->length = length;
    l->words = codebook->words;
    choose_starts(vectors, count, length, seed, codebook);
    for (int round = 0; round < ROUNDS && !hm_cancelled(); round++) {
        begin_round(l, codebook->centres);
        for (size_t first = 0; first < count; first += BATCH)
            assign(l, vectors + first * length, hm_min(BATCH, count - first));
        for (int word = 0; word < l->words; word++)
            for (int i = 0; i < length && l->members[word] > 0; i++)
                codebook->centres[word * length + i] = l->sums[word][i] / l->members[word];
    }
    free(l);
    return hm_keep_going(error);
}
