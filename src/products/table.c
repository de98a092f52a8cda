#include "products/table.h"

const hm_product_type *const hm_product_types[HM_PRODUCTS] = {
    [HM_NDVI] = &hm_ndvi_product,
    [HM_LM_RESPONSES] = &hm_lm_responses_product,
    [HM_DSIFT_DESCRIPTORS] = &hm_dsift_descriptors_product,
    [HM_TEXTON_WORDS] = &hm_texton_words_product,
    [HM_DSIFT_WORDS] = &hm_dsift_words_product,
    [HM_TEXTON_HISTOGRAMS] = &hm_textons_product,
    [HM_DSIFT_HISTOGRAMS] = &hm_dsift_product,
    [HM_FEATURES] = &hm_features_product,
    [HM_PROBABILITY] = &hm_probability_product,
    [HM_SETTLEMENT] = &hm_settlement_product,
    [HM_COMPONENTS] = &hm_components_product,
    [HM_PSRM] = &hm_psrm_product,
};
