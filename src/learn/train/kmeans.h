#ifndef HAMLET_LEARN_TRAIN_KMEANS_H
#define HAMLET_LEARN_TRAIN_KMEANS_H

#include "kernels/texture.h"

/* Finds codebook->words centres among `count` (at least 1) vectors, one after another, and
 * allocates codebook->centres. It starts by k-means++ and goes on by Lloyd's rounds. */
bool hm_kmeans(const float *vectors, size_t count, int length, uint64_t seed, hm_codebook *codebook,
               hm_error *error);

#endif
