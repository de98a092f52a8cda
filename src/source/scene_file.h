/* What the header of one raster in a folder says. */
#ifndef HAMLET_SOURCE_SCENE_FILE_H
#define HAMLET_SOURCE_SCENE_FILE_H

#include <cpl_quad_tree.h>

#include "geo/frame.h"
#include "source/selection.h"
#include "source/tiff_header.h"

typedef struct hm_scene_file {
    char *name;
    char **siblings;    /* NULL, or the few files of a large folder that may be its sidecars */
    bool is_plain_tiff; /* and they are no more than itself, a world file and a .prj */
    int width, height;

    double pixel_size; /* in metres; 0 if it has no place on Earth */
    CPLRectObj box;    /* in degrees */
    double transform[6];
    bool has_transform; /* and not GCPs or RPCs */
    hm_digest crs;      /* of its WKT */

    int band_count, all_bands; /* without a last one that is alpha, and with it */
    int colours[4];            /* its red, green, blue and near infrared; 0 where it cannot tell */
    hm_digest layout;          /* of what its bands are said to be */
    GDALDataType type;
    int bits;
    double scale, offset;
    hm_plane any_plane; /* what all its bands are, if they are alike and have no mask; else zero */

    /* These are for fitness.h to say. */
    char *why_unfit;
    bool is_named_as_derived; /* as a preview, a mask or a relief map is */
    bool covers_others;
    bool is_covered;      /* better scenes show its land */
    bool replaces_others; /* some were left out for its sake */
} hm_scene_file;

/* A folder's files are mostly alike, and setting up a CRS costs far more than opening one. So the
 * last is kept. It starts zeroed. */
typedef struct hm_last_scene {
    hm_frame frame; /* for hm_frame_close() */
    hm_tiff_header tiff;
    hm_scene_file file; /* its pointers are not valid */
    bool is_pattern;    /* for the files that differ from it only in their tie points */
} hm_last_scene;

/* If it fails, GDAL's last error says why, or is empty. */
GDALDatasetH hm_open_scene(const char *name, CSLConstList siblings);

/* The dataset has bands. `tiff` is known only if no sidecar can give it another CRS, and has a tie
 * point only if there is no sidecar at all. */
void hm_describe_scene_file(hm_scene_file *file, GDALDatasetH dataset, hm_tiff_header tiff,
                            const hm_band_options *options, hm_last_scene *last);

/* The same without opening it. False unless the last scene is its pattern. */
bool hm_describe_by_pattern(hm_scene_file *file, hm_tiff_header tiff, hm_last_scene *last);

void hm_free_scene_file(hm_scene_file *file);

/* The dataset's bands, less a last one that is alpha. */
int hm_count_picture_bands(GDALDatasetH dataset, const hm_band_options *options);

/* Whether two files' values mean the same. */
static inline bool hm_have_same_units(const hm_scene_file *a, const hm_scene_file *b)
{
    return a->type == b->type && a->scale == b->scale && a->offset == b->offset;
}

#endif
