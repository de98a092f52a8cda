/* The report's pictures: imagery under the outlines of layers, as inline SVG. */
#ifndef HAMLET_API_MAP_PICTURE_H
#define HAMLET_API_MAP_PICTURE_H

#include <stdio.h>

#include "api/map/district.h"

/* The whole map, with its settlements and zones. A path's class is its type, or "zones". */
bool hm_draw_overview(FILE *page, const hm_district *district, hm_error *error);

enum { HM_CLOSE_UP_METRES = 250 };

/* Buildings and outlines around one of the layer `extents`. */
bool hm_draw_close_up(FILE *page, const hm_district *district, OGRFeatureH settlement,
                      hm_error *error);

#endif
