/* The datasets that a VRT is made of. GDAL's own file list leaves out all that are not files. */
#ifndef HAMLET_SOURCE_VRT_MEMBERS_H
#define HAMLET_SOURCE_VRT_MEMBERS_H

#include <gdal.h>

#include "base/window.h"

typedef enum hm_member_kind {
    HM_PLACED_MEMBER, /* a raster whose pixels the VRT places by itself */
    HM_OTHER_MEMBER,  /* a raster whose georeferencing may count too */
    HM_PLAIN_FILE     /* raw pixels, or a model */
} hm_member_kind;

typedef struct hm_vrt_member {
    char *name; /* resolved as GDAL does */
    hm_member_kind kind;
} hm_vrt_member;

typedef struct hm_vrt_members {
    hm_vrt_member *list; /* each once, in order */
    int count;
    int64_t alignment; /* the largest power of two that divides every member's offset; 1 if the
                        * members are warped or resampled */
    bool runs_code;    /* its pixels may depend on more than its members, as through Python */
    bool runs_python;
    bool rescales; /* its values are not simply its members' */
} hm_vrt_members;

/* False, with no members, if the dataset is not a raster VRT. */
bool hm_find_vrt_members(GDALDatasetH dataset, hm_vrt_members *members);
void hm_free_vrt_members(hm_vrt_members *members);

#endif
