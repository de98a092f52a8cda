/* Model files. */
#ifndef HAMLET_FORMATS_MODEL_FILE_H
#define HAMLET_FORMATS_MODEL_FILE_H

#include "kernels/model.h"

HM_BEGIN_C

enum { HM_MAX_MODEL_SIZE = 32 << 20 }; /* bytes */

/* From a file's text. `path` is for messages. */
hm_model *hm_model_parse(const char *text, size_t size, const char *path, hm_error *error);

/* The same from parsed JSON. It leaves the hash to the caller, and may skip a network's numbers. */
struct json_object;
hm_model *hm_model_from_json(struct json_object *root, const char *path, bool whole,
                             hm_error *error);

/* The text of a model's file, for free(). `training` is JSON that says how it was made. */
char *hm_model_to_json(const hm_model *model, const char *training, hm_error *error);

HM_END_C
#endif
