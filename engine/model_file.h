/* Model files, and the model that is compiled in. */
#ifndef HAMLET_ENGINE_MODEL_FILE_H
#define HAMLET_ENGINE_MODEL_FILE_H

#include "core/model.h"

HM_BEGIN_C

/* Reads a model file, or for "builtin" (in any case) gives the built-in model. Release it with
 * hm_model_release(). Any thread may call. */
hm_model *hm_model_open(const char *path, int grey_count, hm_error *error);

/* The same from a file's text. `path` is for messages. */
hm_model *hm_model_parse(const char *text, size_t size, const char *path, hm_error *error);

/* Writes a model file. `training` says how the model was made, and is not read back. */
struct json_object;
bool hm_model_write(const hm_model *model, struct json_object *training, const char *path,
                    hm_error *error);

HM_END_C
#endif
