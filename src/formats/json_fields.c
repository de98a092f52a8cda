#include "formats/json_fields.h"

#include <string.h>

json_object *hm_json_member(json_object *object, const char *key)
{
    json_object *value = NULL;
    json_object_object_get_ex(object, key, &value);
    return value;
}

bool hm_json_is_number(json_object *value, double least, double most)
{
    return (json_object_is_type(value, json_type_double) ||
            json_object_is_type(value, json_type_int)) &&
           json_object_get_double(value) >= least && json_object_get_double(value) <= most;
}

bool hm_json_read_length(json_object *list, const char *what, int least, int most, int *length,
                         hm_error *error)
{
    if (json_object_is_type(list, json_type_array)) {
        const size_t items = json_object_array_length(list);
        *length = (int)items;
        if (items >= (size_t)least && items <= (size_t)most)
            return true;
    }
    return least == most ? hm_fail(error, "%s must be a list of %d items", what, least)
                         : hm_fail(error, "%s must be a list of %d to %d items", what, least, most);
}

const char *hm_json_string(json_object *value)
{
    if (!json_object_is_type(value, json_type_string))
        return NULL;
    const char *text = json_object_get_string(value);
    return strlen(text) == (size_t)json_object_get_string_len(value) ? text : NULL;
}
