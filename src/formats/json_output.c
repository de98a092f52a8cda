#include "formats/json_output.h"

#include <math.h>
#include <stdio.h>

#include <cpl_conv.h>
#include <cpl_string.h>

json_object *hm_json_number(double number)
{
    if (!isfinite(number))
        return NULL;
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (CPLAtof(text) == number)
            break;
    }
    return json_object_new_double_s(number, text);
}

json_object *hm_json_text(const char *text)
{
    char *clean = CPLIsUTF8(text, -1) ? CPLStrdup(text) : CPLForceToASCII(text, -1, '?');
    json_object *string = json_object_new_string(clean);
    CPLFree(clean);
    return string;
}

void hm_print_json(json_object *object)
{
    puts(json_object_to_json_string_ext(object, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                    JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(object);
}
