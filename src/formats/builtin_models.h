/* The models that come with Hamlet. All but the large one are compiled in. */
#ifndef HAMLET_FORMATS_BUILTIN_MODELS_H
#define HAMLET_FORMATS_BUILTIN_MODELS_H

#include "kernels/model.h"

HM_BEGIN_C

#define HM_BUILTIN_TEXTURES "builtin:textures"
#define HM_BUILTIN_NETWORK "builtin:network"
#define HM_BUILTIN_LARGE "builtin:large"

/* Whether a model's name is no path: it is "builtin", or starts with "builtin:", in any case. */
bool hm_is_builtin_model(const char *name);

/* The name to open where a map is wanted, rather than words or features. There, plain "builtin"
 * means the network; everywhere else it means the texture model. */
const char *hm_model_for_maps(const char *name);

/* Whether it is the large model, or a path that ends in .onnx. */
bool hm_is_onnx_model(const char *name);

/* The large model's installed file, for CPLFree(). */
char *hm_find_large_model(hm_error *error);

/* Reads a model file, or gives the built-in model of that name, which is parsed once and kept.
 * Release it with hm_model_release(). Any thread may call. */
hm_model *hm_model_open(const char *path, hm_error *error);

/* The same, but the built-in network is only an outline, without the weights that take most of the
 * time to parse. That can describe a product. Completing it puts the whole model in its place. */
hm_model *hm_model_open_outline(const char *path, hm_error *error);
bool hm_model_is_outline(const hm_model *model);
bool hm_model_complete(hm_model **model, hm_error *error);

HM_END_C
#endif
