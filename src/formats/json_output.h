/* What the commands print with --json. */
#ifndef HAMLET_FORMATS_JSON_OUTPUT_H
#define HAMLET_FORMATS_JSON_OUTPUT_H

#include <json-c/json.h>

/* The shortest decimal that reads back the same; null if the number is not finite. */
json_object *hm_json_number(double number);

/* Bytes that are not UTF-8 become question marks. */
json_object *hm_json_text(const char *text);

/* Prints the object on standard output, and releases it. */
void hm_print_json(json_object *object);

#endif
