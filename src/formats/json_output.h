/* Building the commands' results. */
#ifndef HAMLET_FORMATS_JSON_OUTPUT_H
#define HAMLET_FORMATS_JSON_OUTPUT_H

#include <json-c/json.h>

/* The shortest decimal that reads back the same; null if the number is not finite. */
json_object *hm_json_number(double number);

/* Bytes that are not UTF-8 become question marks. */
json_object *hm_json_text(const char *text);

/* These add a member to an object. A NULL text is null. */
void hm_json_add_number(json_object *object, const char *key, double number);
void hm_json_add_integer(json_object *object, const char *key, int64_t number);
void hm_json_add_text(json_object *object, const char *key, const char *text);

/* Each makes an empty part of a result, which belongs to its parent. */
static inline json_object *hm_json_add_object(json_object *parent, const char *key)
{
    json_object_object_add(parent, key, json_object_new_object());
    return json_object_object_get(parent, key);
}

static inline json_object *hm_json_add_list(json_object *parent, const char *key)
{
    json_object_object_add(parent, key, json_object_new_array());
    return json_object_object_get(parent, key);
}

static inline json_object *hm_json_append_object(json_object *list)
{
    json_object *object = json_object_new_object();
    json_object_array_add(list, object);
    return object;
}

/* The object, indented. It owns the text. */
const char *hm_json_to_text(json_object *object);

#endif
