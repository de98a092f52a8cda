/* One layer of points or polygons, in any vector format that GDAL can create. */
#ifndef HAMLET_VECTOR_WRITER_H
#define HAMLET_VECTOR_WRITER_H

#include "vector/destination.h"
#include "vector/packed_index.h"

enum { HM_MOST_FIELDS = 16 };

typedef struct hm_schema {
    const char *layer_name;  /* for a stream; a file's layer is named after the file */
    OGRwkbGeometryType type; /* wkbPoint or wkbMultiPolygon */
    struct {
        const char *name; /* NULL after the last */
        OGRFieldType type;
    } fields[HM_MOST_FIELDS];
} hm_schema;

/* The text if there is one, or else the number. NaN leaves the field null. */
typedef struct hm_field_value {
    double number;
    const char *text;
} hm_field_value;

typedef struct hm_writer {
    hm_output *output; /* NULL if the dataset is the caller's */
    const char *name;  /* the user's, for messages */
    GDALDatasetH dataset;
    GDALDriverH driver;
    OGRLayerH layer;
    int field_count, *fields; /* each one's place in the layer, or -1 */
    int title, title_from; /* the layer's field that a phone shows, and a row's to fill it; or -1 */
    bool is_table;         /* for a spreadsheet: it gets no geometries */
    bool adds_position;    /* for a spreadsheet too: two columns with a point of each geometry */
    int position[2];
    bool keeps_order, warned_of_formulas;
    bool in_transaction;
    bool packs_index; /* of a schema's layer in the caller's GeoPackage */
    hm_packed_index index;
    bool clockwise;  /* the format wants its shells so */
    bool in_degrees; /* it holds only longitudes and latitudes */
    OGRCoordinateTransformationH to_degrees;
    double period; /* of the CRS that they come from */
    int64_t count;
} hm_writer;

/* `crs` may be NULL. Close the writer whether or not this succeeds; a zeroed one may be closed too.
 */
bool hm_writer_open(hm_writer *writer, const hm_destination *to, const hm_schema *schema,
                    OGRSpatialReferenceH crs, hm_error *error);

/* The same for polygons with any fields; the definition's name is as a schema's. CSV, XLSX and ODS
 * get the fields alone, in a form that keeps text as text in a spreadsheet. */
bool hm_writer_open_table(hm_writer *writer, const hm_destination *to, OGRFeatureDefnH fields,
                          OGRSpatialReferenceH crs, hm_error *error);

/* Takes over a geometry, which may be NULL, and copies the fields of a feature of that definition.
 */
bool hm_writer_add_row(hm_writer *writer, OGRGeometryH geometry, OGRFeatureH row, hm_error *error);

/* Takes over a geometry in that CRS. There is a value for each field of the schema. */
bool hm_writer_add(hm_writer *writer, OGRGeometryH geometry, const hm_field_value *values,
                   hm_error *error);

/* Ends its transaction, so that others may write to the dataset. */
bool hm_writer_commit(hm_writer *writer, hm_error *error);

/* For a layer that is written already. If it fails, GDAL's last error says why. */
bool hm_add_field(OGRLayerH layer, const char *name, OGRFieldType type);

/* Returns whether `ok` is true and all was written. Only its count is left. */
bool hm_writer_close(hm_writer *writer, bool ok, hm_error *error);

#endif
