/* Opening a file of labels, and finding the classes that it names. */
#ifndef HAMLET_LEARN_LABEL_FILE_H
#define HAMLET_LEARN_LABEL_FILE_H

#include <gdal.h>

#include "formats/options.h"
#include "learn/classes.h"

typedef struct hm_label_options {
    const char *field;   /* holds each feature's class, as a number or a name */
    const char *layer;   /* needed if the file has several */
    const char *classes; /* the names of classes 0, 1, ..., separated by commas */
    const char *area;    /* polygons, or a box, outside which all is unknown */
    hm_number buffer;    /* metres around each feature */
} hm_label_options;

typedef struct hm_label_file {
    const char *name; /* these three are borrowed */
    const hm_label_options *options;
    const hm_classes *classes;
    GDALDatasetH dataset;
    OGRLayerH layer; /* NULL for a raster */
    int field;       /* -1 for a raster, and for footprints */
} hm_label_file;

/* Whether a file opens as vectors, and has a layer. */
bool hm_has_layers(const char *name);

/* The classes may be NULL if no label is to be read. Close it whether or not this succeeds. */
bool hm_label_file_open(hm_label_file *file, const char *name, const hm_label_options *options,
                        const hm_classes *classes, hm_error *error);
void hm_label_file_close(hm_label_file *file);

/* The class in a feature's field, or -1 if it has none. It is an hm_shape_value of the file. */
int hm_class_of_feature(const void *file, OGRFeatureH feature);

/* The place of a field that `hamlet sample` wrote, as a Shapefile or GPX has renamed it; or -1. */
int hm_sample_field(OGRLayerH layer, const char *name);

/* Whether a layer, which may be NULL, has such a field for its strata. */
bool hm_is_sample(OGRLayerH layer);

/* Many tools tag a mask so, though its 0 is other land. */
bool hm_has_nodata_0(GDALDatasetH raster);

/* The text of a feature's field, without the spaces around it; empty if it is not set. It is good
 * until the thread's next few calls of CPLSPrintf(). */
const char *hm_label_of(OGRFeatureH feature, int field);

/* Reads the labels of each file once, gives them classes, and warns of features that are of no
 * use. The files are a string list, and may repeat. Call it before labels are read. */
bool hm_gather_classes(char *const *files, const hm_label_options *options, hm_classes *classes,
                       hm_error *error);

#endif
