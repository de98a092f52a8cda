/* GDAL calls a pixel function for every block and keeps no state for it, so the models last used
 * are kept here. The file is read on every call, and parsed only if its bytes have changed. */
#ifndef HAMLET_PIXELFUNCTIONS_MODEL_CACHE_H
#define HAMLET_PIXELFUNCTIONS_MODEL_CACHE_H

#include "kernels/classifier.h"

typedef struct hm_cached_model hm_cached_model;

/* `path` is a model file, a built-in model's name, or NULL for "builtin". Any thread may call. */
hm_cached_model *hm_cached_model_open(const char *path, hm_error *error);
void hm_cached_model_release(hm_cached_model *cached);

/* Both are borrowed until the release. A plan is made once for each device. */
const hm_model *hm_cached_model_get(const hm_cached_model *cached);
const hm_classifier_plan *hm_cached_model_plan(hm_cached_model *cached, hm_device *device,
                                               hm_error *error);

#endif
