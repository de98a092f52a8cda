/* An assessment, for people and for programs. */
#ifndef HAMLET_API_ASSESS_REPORT_H
#define HAMLET_API_ASSESS_REPORT_H

#include "api/command.h"
#include "learn/assess/assess.h"

/* As text, and as members of an object. A figure with nothing to divide by is a dash, or null. */
void hm_print_assessment(FILE *to, const hm_assessment *assessment);
void hm_describe_assessment(json_object *object, const hm_assessment *assessment);

#endif
