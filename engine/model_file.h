/* Model files, and the model that is compiled in. */
#ifndef HAMLET_ENGINE_MODEL_FILE_H
#define HAMLET_ENGINE_MODEL_FILE_H

#include "core/model.h"

HM_BEGIN_C

/* Reads a model file, or for "builtin" (in any case) gives the built-in model that suits an image
 * with that many grey bands (1 or 3). Release it with hm_model_release(). Any thread may call. */
hm_model *hm_model_open(const char *path, int grey_count, hm_error *error);

HM_END_C
#endif
