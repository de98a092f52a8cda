/* A trained model, as held in memory. It never changes once made, so threads may share it. */
#ifndef HAMLET_CORE_MODEL_H
#define HAMLET_CORE_MODEL_H

#include "core/texture.h"

HM_BEGIN_C

enum { HM_SCALES = 5, HM_MAX_CLASSES = 255, HM_NO_CLASS = 255, HM_MAX_CONTEXT = 6 };

typedef struct hm_model {
    hm_codebook codebooks[HM_TEXTURES];
    double pixel_size; /* metres on the ground; 0 if unknown */
    bool uses_colour;  /* patches must carry colour */
    bool needs_rgb;    /* a one-band image will not do */
    bool needs_ndvi;   /* the image must have red and near-infrared bands */
    int context;       /* cells on every side that a cell's features reach, to HM_MAX_CONTEXT */
    int feature_count;
    int class_count;
    char **class_names;
    double threshold; /* with two classes, the probability from which a cell is class 1 */
    char hash[65];    /* SHA-256 of the model's file, in hex */
} hm_model;

/* Models are counted references; any thread may call. Releasing NULL does nothing. */
hm_model *hm_model_retain(hm_model *model);
void hm_model_release(hm_model *model);

/* The name of the band `feature` (from 0) of the features product. */
void hm_model_feature_name(const hm_model *model, int feature, char *name, size_t size);

HM_END_C
#endif
