/* Stages that turn the network's records into planes, masked where it saw nothing. Each takes over
 * the reference to `records`. */
#ifndef HAMLET_PRODUCTS_NETWORK_DECODE_H
#define HAMLET_PRODUCTS_NETWORK_DECODE_H

#include "kernels/network.h"
#include "products/network/regrid.h"

/* What a network says of each of its output pixels. */
typedef enum hm_estimate {
    HM_NEAR_PROBABILITY,
    HM_ROOF_PROBABILITY,
    HM_CORE_PROBABILITY,
    HM_CLOUD_PROBABILITY,
    HM_BUILDING_COUNT,     /* in that pixel */
    HM_IS_ROOF,            /* 1 from the network's threshold up, else 0 */
    HM_CLASS_PROBABILITIES /* of an ONNX model: a plane for each class */
} hm_estimate;

hm_network_output hm_output_behind(hm_estimate estimate);

typedef struct hm_estimates {
    int count;
    hm_estimate list[4];
    /* Their tiles lie half a tile off the usual grid, so that a later tile with its halo meets four
     * of them rather than nine. */
    bool for_halo;
    double least; /* pixels that are surely under this in the first, a probability, are HM_FAINT */
} hm_estimates;

enum { HM_ZERO_CODE = 128, HM_CODES_PER_LOGIT = 16 };

/* What each code of an estimate stands for. */
void hm_find_meanings(const hm_network *network, hm_estimate estimate, hm_code_meanings meanings);

/* A plane of codes for each estimate, with a pixel for each 2 x 2 of the network's input. It is
 * also masked where the probability of cloud reaches `hidden_from`, unless that is 0. */
hm_stage *hm_estimate_stage(hm_stage *records, const hm_network *network, hm_estimates estimates,
                            double hidden_from, hm_error *error);

/* A Byte plane for each feature, with a pixel for each record, which must have the features. */
hm_stage *hm_network_feature_stage(hm_stage *records, hm_error *error);

#endif
