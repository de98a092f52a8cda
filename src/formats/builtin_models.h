/* The models that are compiled in. */
#ifndef HAMLET_FORMATS_BUILTIN_MODELS_H
#define HAMLET_FORMATS_BUILTIN_MODELS_H

#include "kernels/model.h"

HM_BEGIN_C

#define HM_BUILTIN_TEXTURES "builtin:textures"
#define HM_BUILTIN_NETWORK "builtin:network"

/* Whether a model's name is no path: it is "builtin", or starts with "builtin:", in any case. */
bool hm_is_builtin_model(const char *name);

/* The name to open where a map is wanted, rather than words or features. There, plain "builtin"
 * means the network; everywhere else it means the texture model. */
const char *hm_model_for_maps(const char *name);

/* Each is parsed once and kept. Release it with hm_model_release(). Any thread may call. */
hm_model *hm_open_builtin_model(const char *name, hm_error *error);

HM_END_C
#endif
