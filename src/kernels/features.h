/* A feature is one statistic of the records summed over one window of cells. A model file names
 * its features, so a name means the same for ever: add statistics, never change one. */
#ifndef HAMLET_KERNELS_FEATURES_H
#define HAMLET_KERNELS_FEATURES_H

#include <math.h>

#include "kernels/cells.h"

HM_BEGIN_C

enum { HM_SCALES = 5, HM_FEATURE_NAME_SIZE = 48 };

/* The groups that `hamlet train --features` chooses among. */
typedef enum hm_feature_group {
    HM_GROUP_TEXTONS = HM_TEXTONS,
    HM_GROUP_DSIFT = HM_DSIFT,
    HM_GROUP_STRUCTURE,
    HM_GROUP_COLOUR,
    HM_GROUP_NDVI,
    HM_GROUP_NETWORK,
    HM_GROUPS
} hm_feature_group;

extern const char *const hm_group_names[HM_GROUPS];

/* The network's features are of the cell alone, and do not come from the records. These are the
 * means of three outputs and the logit of the first; the means of its hidden channels follow. */
enum {
    HM_NETWORK_NEAR = 0,
    HM_NETWORK_ROOF = 1,
    HM_NETWORK_CORE = 2,
    HM_NETWORK_LOGIT = 3,
    HM_NETWORK_STATISTICS = 4
};

/* It keeps NaN, and is finite at 0 and 1. */
static inline float hm_network_logit(float near)
{
    return logf((near + 1e-4f) / (1 - near + 1e-4f));
}

/* How a feature comes from the means a, b and c of three entries of the record. Amounts are
 * compressed by 8 (x^(1/8) - 1): that is nearly a logarithm, so contrast all but adds a constant,
 * and every device computes it exactly. The floor keeps noise from being magnified. */
typedef enum hm_form {
    HM_MEAN,     /* a */
    HM_ROOT,     /* sqrt(a) */
    HM_AMOUNT,   /* a + floor, compressed */
    HM_SPREAD,   /* sqrt(b - a^2 + floor^2), compressed: b is the mean square */
    HM_RATIO,    /* a / (b + floor) */
    HM_RESULTANT /* sqrt(a^2 + c^2) / (b + floor): how far vectors of length b agree */
} hm_form;

typedef struct hm_formula {
    hm_form form;
    float floor;
    int a, b, c;
} hm_formula;

typedef struct hm_feature {
    hm_feature_group group;
    int statistic; /* within its group; for a texture, the word */
    int scale;     /* the window is 2 scale + 1 cells a side */
    hm_formula formula;
} hm_feature;

static inline bool hm_is_hidden_channel(hm_feature feature)
{
    return feature.group == HM_GROUP_NETWORK && feature.statistic >= HM_NETWORK_STATISTICS;
}

/* How many statistics a group has, given the codebooks. The network's hidden channels are extra. */
int hm_group_size(hm_feature_group group, const hm_codebook codebooks[HM_TEXTURES]);

hm_feature hm_make_feature(hm_feature_group group, int statistic, int scale,
                           const hm_codebook codebooks[HM_TEXTURES]);

/* Fills HM_SCALES x words features: the bands of a texture's histogram product. */
void hm_list_shares(hm_texture texture, const hm_codebook codebooks[HM_TEXTURES],
                    hm_feature *features);

/* Names are like "texton7_3x3", "brightness_9x9" and "network12_1x1". Parsing fails on any other
 * text, and on a word that the codebooks lack. It does not know how many hidden channels the
 * network has. */
void hm_feature_name(hm_feature feature, char name[HM_FEATURE_NAME_SIZE]);
bool hm_parse_feature(const char *name, const hm_codebook codebooks[HM_TEXTURES],
                      hm_feature *feature);

HM_INLINE float hm_compress(float amount)
{
    return 8 * (sqrtf(sqrtf(sqrtf(amount))) - 1);
}

HM_INLINE float hm_feature_value(hm_form form, float floor, float a, float b, float c)
{
    switch (form) {
    case HM_ROOT:
        return sqrtf(a);
    case HM_AMOUNT:
        return hm_compress(a + floor);
    case HM_SPREAD:
        return hm_compress(sqrtf(hm_positive(b - a * a) + floor * floor));
    case HM_RATIO:
        return a / (b + floor);
    case HM_RESULTANT:
        return sqrtf(a * a + c * c) / (b + floor);
    default:
        return a;
    }
}

HM_END_C
#endif
