/* Checked reading of the values in a parsed JSON file. Each accepts NULL, for a missing one. */
#ifndef HAMLET_FORMATS_JSON_FIELDS_H
#define HAMLET_FORMATS_JSON_FIELDS_H

#include <json-c/json.h>

#include "base/error.h"

/* NULL if there is none, or it is null. */
json_object *hm_json_member(json_object *object, const char *key);

bool hm_json_is_number(json_object *value, double least, double most);

/* NULL unless it is a string with no NUL inside. */
const char *hm_json_string(json_object *value);

/* Fails, naming `what`, unless it is a list of `least` to `most` items. */
bool hm_json_read_length(json_object *list, const char *what, int least, int most, int *length,
                         hm_error *error);

#endif
