/* The first pass: a map, read once, as runs of settlement in a temporary file. A second pass is
 * needed because a hole is known to be one only after the islands in it have gone by. */
#ifndef HAMLET_APPS_POLYGONS_SURVEY_H
#define HAMLET_APPS_POLYGONS_SURVEY_H

#include "apps/map.h"
#include "apps/polygons/groups.h"
#include "apps/shapes.h"

typedef struct hm_survey_plan {
    hm_map *map;
    hm_window window;
    hm_shapes *area;             /* on the map's cells; may be NULL */
    double value;                /* of the cells that are settlement */
    GDALRasterBandH probability; /* may be NULL */
    hm_number largest_hole;      /* to be filled; if not given, none is */
} hm_survey_plan;

typedef struct hm_survey hm_survey;

hm_survey *hm_survey_map(const hm_survey_plan *plan, const hm_progress *progress, hm_error *error);
void hm_survey_free(hm_survey *survey);

/* Replaces `row` by the settlement in the window's next row, with its holes filled. */
bool hm_survey_next_row(hm_survey *survey, hm_runs *row, hm_error *error);

#endif
