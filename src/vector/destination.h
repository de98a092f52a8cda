/* Where a layer is written, and what its format can hold. */
#ifndef HAMLET_VECTOR_DESTINATION_H
#define HAMLET_VECTOR_DESTINATION_H

#include "formats/output.h"
#include "geo/crs.h"

enum { HM_ROWS_OF_A_SHEET = (1 << 20) - 1 }; /* under its headings */

/* A layer goes to a file of its own, or into a dataset that the caller has created and will
 * close. There it has the schema's name. */
typedef struct hm_destination {
    hm_output *output;
    const char *name;   /* the user's, for messages and for its extension */
    const char *format; /* a driver's name, or NULL to go by the extension */
    GDALDatasetH dataset;
} hm_destination;

/* Fails if GDAL cannot write its format. For work that is long before the layer is opened. */
bool hm_check_destination(const hm_destination *to, hm_error *error);

/* Fails if its format cannot hold so many features. The writer checks too, but only at the end. */
bool hm_check_row_count(const hm_destination *to, double rows, hm_error *error);

GDALDriverH hm_driver_of(const hm_destination *to, hm_error *error);
bool hm_check_rows(GDALDriverH driver, const char *name, double rows, hm_error *error);

bool hm_is_format(GDALDriverH driver, const char *format);
bool hm_is_workbook(GDALDriverH driver);

/* KML and GPX. A phone shows a feature's `name`, and little else. */
bool hm_is_for_phones(GDALDriverH driver);

bool hm_holds_only_degrees(GDALDriverH driver, OGRSpatialReferenceH crs);

/* A statement with no result. If it fails, GDAL's last error says why. */
bool hm_run_sql(GDALDatasetH dataset, const char *format, ...) HM_PRINTF(2);

#endif
