#include "kernels/candidates.h"

#include <math.h>

static double length_of(const float *centre, int length)
{
    double square = 0;
    for (int value = 0; value < length; value++)
        square += (double)centre[value] * centre[value];
    return sqrt(square);
}

static bool repeats_an_earlier(const hm_codebook *codebook, int word, int length)
{
    const float *centre = codebook->centres + word * length;
    for (const float *other = codebook->centres; other < centre; other += length) {
        int equal = 0;
        while (equal < length && other[equal] == centre[equal])
            equal++;
        if (equal == length)
            return true;
    }
    return false;
}

hm_candidates hm_find_candidates(hm_texture texture, const hm_codebook *codebook)
{
    const int length = hm_texture_length(texture);
    const double longest_vector = texture == HM_TEXTONS ? sqrt(HM_LM_FILTERS) / 2 : 1;
    double lengths[HM_MAX_WORDS], shortest = INFINITY;
    for (int word = 0; word < codebook->words; word++) {
        lengths[word] = length_of(codebook->centres + word * length, length);
        shortest = fmin(shortest, lengths[word]);
    }
    hm_candidates candidates = {0};
    for (int word = 0; word < codebook->words; word++) {
        if (lengths[word] > shortest + 2 * longest_vector ||
            repeats_an_earlier(codebook, word, length))
            continue;
        for (size_t at = candidates.count; at < HM_COUNT(candidates.words); at++) {
            candidates.words[at] = word;
            candidates.half_squares[at] =
                (float)((lengths[word] - shortest) * (lengths[word] + shortest) / 2);
        }
        candidates.count++;
    }
    return candidates;
}
