#include "learn/class_raster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "formats/inputs.h"
#include "source/layout.h"

enum { MOST_UNNAMED_CLASSES = 48 }; /* the largest common legend of land cover has 44 */

bool hm_check_class_raster(GDALDatasetH dataset, hm_error *error)
{
    const int bands = GDALGetRasterCount(dataset);
    if (bands == 1 || (bands == 2 && GDALGetMaskFlags(GDALGetRasterBand(dataset, 1)) & GMF_ALPHA))
        return true;
    return hm_fail(error,
                   "%s has %d bands, and a raster of classes has one, with 0 for other and 1 for "
                   "settlement",
                   GDALGetDescription(dataset), bands);
}

static bool looks_like_imagery(GDALDatasetH dataset, int values, hm_error *error)
{
    return hm_fail(error,
                   "%s has over %d different values, so it looks like imagery and is not a map of "
                   "classes: hamlet vrt makes a map of imagery",
                   GDALGetDescription(dataset), values);
}

bool hm_check_not_imagery(GDALDatasetH dataset, hm_error *error)
{
    enum { SIDE = 64, WINDOWS = 3 };
    const hm_window whole = {0, 0, GDALGetRasterXSize(dataset), GDALGetRasterYSize(dataset)};
    if (CSLCount(hm_code_names(dataset)) > 0)
        return true;
    hm_codes codes = {0};
    for (int i = 0; i < WINDOWS * WINDOWS; i++) {
        uint8_t places[SIDE * SIDE];
        const hm_window window = {whole.width * (i % WINDOWS) / WINDOWS,
                                  whole.height * (i / WINDOWS) / WINDOWS, SIDE, SIDE};
        if (!hm_read_codes(dataset, hm_window_intersect(window, whole), &codes, places, error))
            return false;
    }
    return codes.count <= MOST_UNNAMED_CLASSES ||
           looks_like_imagery(dataset, MOST_UNNAMED_CLASSES, error);
}

static bool find_place(GDALDatasetH dataset, hm_codes *codes, double value, uint8_t *place,
                       hm_error *error)
{
    for (*place = 0; *place < codes->count; ++*place)
        if (codes->list[*place] == value)
            return true;
    if (value != floor(value) || !isfinite(value))
        return hm_fail(error,
                       "%s holds the value %g, so it is not a map of classes: if that value means "
                       "unknown, make it the file's nodata",
                       GDALGetDescription(dataset), value);
    if (codes->count == HM_MAX_CLASSES)
        return looks_like_imagery(dataset, HM_MAX_CLASSES, error);
    codes->list[codes->count++] = value;
    return true;
}

/* Before GDAL 3.7, signed bytes are Byte with a note, and a negative nodata masks none of them. */
static bool read_bytes(GDALDatasetH dataset, hm_window window, const uint8_t *valid,
                       hm_codes *codes, uint8_t *places, hm_error *error)
{
    GDALRasterBandH band = GDALGetRasterBand(dataset, 1);
    const bool is_signed = hm_has_signed_bytes(band);
    int has_nodata;
    const double nodata = GDALGetRasterNoDataValue(band, &has_nodata);
    bool known[256] = {false};
    uint8_t table[256];
    if (!hm_read_window(band, window, places, GDT_Byte, error))
        return false;
    for (int64_t i = 0, count = hm_window_area(window); i < count;) {
        const uint8_t byte = places[i];
        if (valid && !valid[i]) {
            places[i++] = HM_NO_CLASS;
            continue;
        }
        if (!known[byte]) {
            const int value = is_signed && byte > INT8_MAX ? byte - 256 : byte;
            known[byte] = true;
            table[byte] = HM_NO_CLASS;
            if (!(has_nodata && value == nodata) &&
                !find_place(dataset, codes, value, &table[byte], error))
                return false;
        }
        /* Maps have long runs, which go a word at a time. */
        const uint64_t ones = UINT64_MAX / 255, from = byte * ones, to = table[byte] * ones;
        places[i++] = table[byte];
        for (; !valid && i + 8 <= count && memcmp(places + i, &from, 8) == 0; i += 8)
            memcpy(places + i, &to, 8);
    }
    return true;
}

static bool read_wide(GDALDatasetH dataset, hm_window window, const uint8_t *valid, hm_codes *codes,
                      uint8_t *places, hm_error *error)
{
    const int64_t count = hm_window_area(window);
    double *values = hm_allocate((size_t)count, sizeof *values, error);
    bool ok =
        values && hm_read_window(GDALGetRasterBand(dataset, 1), window, values, GDT_Float64, error);
    for (int64_t i = 0; ok && i < count; i++) {
        places[i] = HM_NO_CLASS;
        ok = isnan(values[i]) || (valid && !valid[i]) ||
             find_place(dataset, codes, values[i], &places[i], error);
    }
    free(values);
    return ok;
}

bool hm_read_codes(GDALDatasetH dataset, hm_window window, hm_codes *codes, uint8_t *places,
                   hm_error *error)
{
    GDALRasterBandH band = GDALGetRasterBand(dataset, 1);
    const int flags = GDALGetMaskFlags(band);
    const bool is_byte = GDALGetRasterDataType(band) == GDT_Byte;
    const bool needs_mask = flags != GMF_ALL_VALID && !(is_byte && flags == GMF_NODATA);
    uint8_t *valid = needs_mask ? hm_allocate((size_t)hm_window_area(window), 1, error) : NULL;
    const bool ok =
        (!needs_mask ||
         (valid && hm_read_window(GDALGetMaskBand(band), window, valid, GDT_Byte, error))) &&
        (is_byte ? read_bytes : read_wide)(dataset, window, valid, codes, places, error);
    free(valid);
    return ok;
}

bool hm_has_code(const hm_codes *codes, double code)
{
    for (int i = 0; i < codes->count; i++)
        if (codes->list[i] == code)
            return true;
    return false;
}

bool hm_code_is_unknown(const hm_codes *codes, int place)
{
    return codes->list[place] == HM_NO_CLASS && hm_has_code(codes, 1);
}

char **hm_code_names(GDALDatasetH dataset)
{
    /* A GeoTIFF reads its .aux.xml when asked for its georeferencing, but not for these. */
    double geotransform[6];
    GDALGetGeoTransform(dataset, geotransform);
    return GDALGetRasterCategoryNames(GDALGetRasterBand(dataset, 1));
}

const char *hm_code_name(GDALDatasetH dataset, double code)
{
    char **names = hm_code_names(dataset);
    return code >= 0 && code < CSLCount(names) && *names[(int)code] ? names[(int)code] : NULL;
}

bool hm_classes_of_codes(GDALDatasetH dataset, const hm_codes *codes, const hm_classes *classes,
                         uint8_t table[HM_NO_CLASS + 1], hm_error *error)
{
    char **labels = NULL;
    for (int i = 0; i < codes->count; i++) {
        const char *name = hm_code_name(dataset, codes->list[i]);
        const bool by_name = name && hm_classes_find(classes, name) >= 0;
        labels = CSLAddString(labels, by_name ? name : CPLSPrintf("%.17g", codes->list[i]));
        table[i] = (uint8_t)hm_classes_find(classes, labels[i]);
    }
    table[HM_NO_CLASS] = HM_NO_CLASS;
    const bool ok = hm_classes_check(classes, labels, error);
    CSLDestroy(labels);
    return ok || hm_fail(error, "%s: %s", GDALGetDescription(dataset), error->message);
}
