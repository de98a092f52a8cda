/* Reading a raster whose values are the codes of classes, in any data type. */
#ifndef HAMLET_LEARN_CLASS_RASTER_H
#define HAMLET_LEARN_CLASS_RASTER_H

#include <gdal.h>

#include "base/window.h"
#include "learn/classes.h"

/* The codes that a raster has shown so far, in the order that they came. Start from zeroes. */
typedef struct hm_codes {
    int count;
    double list[HM_MAX_CLASSES];
} hm_codes;

/* Fails unless the dataset has one band, besides any alpha. */
bool hm_check_class_raster(GDALDatasetH dataset, hm_error *error);

/* Fails if a few small windows show so many values that it must be imagery. A raster that names
 * its classes is not read. */
bool hm_check_not_imagery(GDALDatasetH dataset, hm_error *error);

/* Gives each pixel of a window the place of its value in `codes`, which grows as needed. NaN,
 * nodata and masked pixels get HM_NO_CLASS. A fraction is an error. */
bool hm_read_codes(GDALDatasetH dataset, hm_window window, hm_codes *codes, uint8_t *places,
                   hm_error *error);

/* Whether the code in that place is a 255 that stands for nodata, as it does beside a 1. */
bool hm_code_is_unknown(const hm_codes *codes, int place);
bool hm_has_code(const hm_codes *codes, double code);

/* The names that the raster gives its codes from 0 up, or NULL; and that of one code, or NULL. */
char **hm_code_names(GDALDatasetH dataset);
const char *hm_code_name(GDALDatasetH dataset, double code);

/* The class of each code of a raster of labels: by the code's name if that means one, else by the
 * code. `table` gets an entry for each place, and HM_NO_CLASS for HM_NO_CLASS. */
bool hm_classes_of_codes(GDALDatasetH dataset, const hm_codes *codes, const hm_classes *classes,
                         uint8_t table[HM_NO_CLASS + 1], hm_error *error);

#endif
