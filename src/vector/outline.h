/* The outline of a set of cells. */
#ifndef HAMLET_VECTOR_OUTLINE_H
#define HAMLET_VECTOR_OUTLINE_H

#include <ogr_api.h>

#include "vector/groups.h"

/* A valid MultiPolygon in cell coordinates, with a polygon for each part that is joined by sides.
 * The runs, of which no two in a row may touch, are sorted in place. */
OGRGeometryH hm_outline(hm_runs *runs, hm_error *error);

#endif
