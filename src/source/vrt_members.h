/* The datasets that a VRT is made of. GDAL's own file list leaves out all that are not files. */
#ifndef HAMLET_SOURCE_VRT_MEMBERS_H
#define HAMLET_SOURCE_VRT_MEMBERS_H

#include <gdal.h>

#include "base/window.h"

typedef struct hm_vrt_members {
    char **names; /* each once, in order, and resolved; free with CSLDestroy() */
    int count;
    int64_t alignment; /* the largest power of two that divides every member's offset; 1 if the
                        * members are warped or resampled */
} hm_vrt_members;

/* False, with no members, if the dataset is not a VRT. */
bool hm_find_vrt_members(GDALDatasetH dataset, hm_vrt_members *members);

#endif
