/* report.html: one page that needs no other file. */
#ifndef HAMLET_API_MAP_REPORT_H
#define HAMLET_API_MAP_REPORT_H

#include "api/map/district.h"

/* The page of a district whose layers are written, for free(). `command` is a list of words. */
char *hm_district_report(const hm_district *district, char **command, hm_error *error);

#endif
