#include "maps/codes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "formats/inputs.h"
#include "source/layout.h"

enum { MOST_UNNAMED_CLASSES = 48 }; /* the largest common legend of land cover has 44 */

bool hm_check_class_raster(GDALDatasetH dataset, const char *name, hm_error *error)
{
    const int bands = GDALGetRasterCount(dataset);
    if (bands == 1 || (bands == 2 && GDALGetMaskFlags(GDALGetRasterBand(dataset, 1)) & GMF_ALPHA))
        return true;
    return hm_fail(error,
                   "%s has %d bands, and a raster of classes has one, with 0 for other and 1 for "
                   "settlement",
                   name, bands);
}

static bool looks_like_imagery(const char *name, int values, hm_error *error)
{
    return hm_fail(error,
                   "%s has over %d different values, so it looks like imagery and is not a map of "
                   "classes: hamlet vrt makes a map of imagery",
                   name, values);
}

bool hm_check_not_imagery(GDALDatasetH dataset, hm_error *error)
{
    enum { SIDE = 64, WINDOWS = 3 };
    const hm_window whole = {0, 0, GDALGetRasterXSize(dataset), GDALGetRasterYSize(dataset)};
    if (CSLCount(hm_code_names(dataset)) > 0)
        return true;
    hm_codes codes = {0};
    for (int i = 0; i < WINDOWS * WINDOWS; i++) {
        uint8_t indices[SIDE * SIDE];
        const hm_window window = {whole.width * (i % WINDOWS) / WINDOWS,
                                  whole.height * (i / WINDOWS) / WINDOWS, SIDE, SIDE};
        if (!hm_read_codes(dataset, hm_window_intersect(window, whole), &codes, indices, error))
            return false;
    }
    return codes.count <= MOST_UNNAMED_CLASSES ||
           looks_like_imagery(GDALGetDescription(dataset), MOST_UNNAMED_CLASSES, error);
}

bool hm_add_code(const char *name, hm_codes *codes, double value, uint8_t *index, hm_error *error)
{
    const int found = hm_code_index(codes, value);
    *index = (uint8_t)(found >= 0 ? found : codes->count);
    if (found >= 0)
        return true;
    if (value != floor(value) || !isfinite(value))
        return hm_fail(error,
                       "%s holds the value %g, so it is not a map of classes: if that value means "
                       "unknown, make it the file's nodata",
                       name, value);
    if (codes->only.given && value != codes->only.value && codes->count > 2) {
        *index = codes->list[0] == codes->only.value;
        return true;
    }
    if (codes->count == HM_MAX_CLASSES)
        return looks_like_imagery(name, HM_MAX_CLASSES, error);
    codes->list[codes->count++] = value;
    return true;
}

static bool index_of(const hm_coder *self, double value, uint8_t *index, hm_error *error)
{
    *index = HM_NO_CLASS;
    return isnan(value) || (self->nodata.given && value == self->nodata.value) ||
           hm_add_code(self->name, self->codes, value, index, error);
}

static bool find_in_bytes(hm_coder *self, const uint8_t *bytes, const uint8_t *valid, int64_t count,
                          uint8_t *indices, hm_error *error)
{
    for (int64_t i = 0; i < count;) {
        const uint8_t byte = bytes[i];
        if (valid && !valid[i]) {
            indices[i++] = HM_NO_CLASS;
            continue;
        }
        const int value = self->is_signed && byte > INT8_MAX ? byte - 256 : byte;
        if (!self->known[byte] && !index_of(self, value, &self->table[byte], error))
            return false;
        self->known[byte] = true;
        /* Maps have long runs, which go a word at a time. */
        const uint64_t ones = UINT64_MAX / 255, from = byte * ones, to = self->table[byte] * ones;
        indices[i++] = self->table[byte];
        for (uint64_t word = from; !valid && word == from && i + 8 <= count;) {
            memcpy(&word, bytes + i, 8);
            CPL_LSBPTR64(&word);
            memcpy(indices + i, &to, 8);
            i += word == from ? 8 : __builtin_ctzll(word ^ from) / 8;
        }
    }
    return true;
}

bool hm_find_codes(hm_coder *self, const void *values, const uint8_t *valid, int64_t count,
                   uint8_t *indices, hm_error *error)
{
    enum { RUN = 256 };
    if (valid && !memchr(valid, 0, (size_t)count))
        valid = NULL;
    if (self->type == GDT_Byte)
        return find_in_bytes(self, values, valid, count, indices, error);
    const int size = GDALGetDataTypeSizeBytes(self->type);
    double wide[RUN];
    for (int64_t i = 0; i < count; i++) {
        if (i % RUN == 0)
            GDALCopyWords64((const char *)values + i * size, self->type, size, wide, GDT_Float64,
                            sizeof *wide, hm_min(RUN, count - i));
        if (!index_of(self, valid && !valid[i] ? NAN : wide[i % RUN], &indices[i], error))
            return false;
    }
    return true;
}

/* Before GDAL 3.7, signed bytes are Byte with a note, and a negative nodata masks none of them. */
bool hm_read_codes(GDALDatasetH dataset, hm_window window, hm_codes *codes, uint8_t *indices,
                   hm_error *error)
{
    GDALRasterBandH band = GDALGetRasterBand(dataset, 1);
    const bool is_byte = GDALGetRasterDataType(band) == GDT_Byte;
    int has_nodata = false;
    const double nodata = is_byte ? GDALGetRasterNoDataValue(band, &has_nodata) : 0;
    hm_coder coder = {.name = GDALGetDescription(dataset),
                      .type = is_byte ? GDT_Byte : GDT_Float64,
                      .is_signed = hm_has_signed_bytes(band),
                      .nodata = {has_nodata, nodata},
                      .codes = codes};
    const int flags = GDALGetMaskFlags(band);
    const bool masked = flags != GMF_ALL_VALID && !(is_byte && flags == GMF_NODATA);
    const int64_t count = hm_window_area(window), size = GDALGetDataTypeSizeBytes(coder.type);
    uint8_t *values = hm_allocate((size_t)count, (size_t)size + 1, error);
    uint8_t *valid = values && masked ? values + count * size : NULL;
    const bool ok =
        values && hm_read_window(band, window, values, coder.type, error) &&
        (!masked || hm_read_window(GDALGetMaskBand(band), window, valid, GDT_Byte, error)) &&
        hm_find_codes(&coder, values, valid, count, indices, error);
    free(values);
    return ok;
}

int hm_code_index(const hm_codes *codes, double code)
{
    int index = codes->count - 1;
    while (index >= 0 && codes->list[index] != code)
        index--;
    return index;
}

bool hm_code_is_unknown(const hm_codes *codes, int index)
{
    return codes->list[index] == HM_NO_CLASS && hm_code_index(codes, 1) >= 0;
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
