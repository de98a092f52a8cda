/* Telling whether two GeoTIFFs have the same header. GDAL gives no access to their tags, and takes
 * longer to turn them into a CRS than to decode a small file. */
#ifndef HAMLET_SOURCE_TIFF_HEADER_H
#define HAMLET_SOURCE_TIFF_HEADER_H

#include "base/sha256.h"

typedef struct hm_tiff_header {
    bool is_known;
    bool has_one_image;  /* so it has no overviews, and no mask */
    double tie_point[2]; /* its x and y in the CRS; NaN unless it has just one */
    hm_digest keys;      /* of the tags that make its CRS */
    hm_digest others;    /* of the rest, but for that point, its date and where its pixels lie */
} hm_tiff_header;

/* Unknown unless it is a little-endian TIFF, not a big one, whose tags lie together. */
hm_tiff_header hm_read_tiff_header(const char *name);

#endif
