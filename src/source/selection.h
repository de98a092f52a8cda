/* Which bands of a source a product reads, and what makes a pixel invalid. */
#ifndef HAMLET_SOURCE_SELECTION_H
#define HAMLET_SOURCE_SELECTION_H

#include <gdal.h>

#include "base/number.h"
#include "tiles/stage.h"

HM_BEGIN_C

enum {
    HM_SELECT_GREY = 1, /* one band, or red, green and blue; a palette is expanded */
    HM_SELECT_NDVI = 2, /* red and near infrared */
    HM_SELECT_BAND = 4  /* one band's values as they are; by default band 1 */
};
enum { HM_MAX_PLANES = 5 };

enum hm_nodata_kind { HM_NODATA_SOURCE, HM_NODATA_NONE, HM_NODATA_VALUE };

typedef struct hm_nodata_option {
    enum hm_nodata_kind kind;
    double value;
} hm_nodata_option;

typedef struct hm_band_list {
    int count, numbers[3];
} hm_band_list;

/* What the user says of the source's bands. Numbers count from 1; 0 means not given. */
typedef struct hm_band_options {
    hm_nodata_option nodata;
    hm_band_list bands;
    int red, nir;
    hm_number band_scale, band_offset;
    const char *exclude;   /* NULL, or a file of land not to map */
    bool exclude_may_miss; /* it serves several images, so it need not meet this one */
} hm_band_options;

typedef struct hm_plane {
    int band;          /* from 1 */
    bool signed_bytes; /* Byte that stands for Int8, as in GDAL 3.6 */
    int bits;          /* of a Byte band: 8, or fewer if it says so */
    bool has_nodata;
    double nodata;        /* one that the band's type can hold, and never NaN */
    double scale, offset; /* the band's own, or the options' */
} hm_plane;

/* Planes are in order: the grey bands, then red and near infrared. */
typedef struct hm_selection {
    int count, grey_count; /* grey_count is 0, 1 or 3 */
    hm_plane planes[HM_MAX_PLANES];
    GDALDataType type; /* holds every plane's values */
    int mask_count;    /* alpha bands and masks: a pixel is invalid where any is 0 */
    struct hm_mask {
        int band;      /* 0 for land that is excluded, or between scenes */
        bool is_alpha; /* the band itself, or else its mask band */
    } masks[HM_MAX_PLANES + 1];
    double collar_pixel_size; /* in metres, if collars are to be found; else 0 */
    int palette_size;         /* if not 0, the planes are one band's red, green and blue */
    uint8_t palette[256][4];
} hm_selection;

/* Chooses bands by the options, the colour tags and the bands' descriptions. `wanted` is a sum of
 * HM_SELECT_ flags. Where it cannot tell, the error asks. */
bool hm_select_bands(GDALDatasetH dataset, const char *name, const hm_band_options *options,
                     int wanted, hm_selection *selection, hm_error *error);

/* The same planes in one scene of a mosaic, with the scene's own nodata and masks. `bands` has the
 * scene's number for each of the mosaic's bands. Unless `any_plane` is zero, the scene has no
 * masks and all its bands are like that, so GDAL is not asked. */
void hm_select_in_scene(GDALDatasetH scene, const hm_band_options *options, hm_plane any_plane,
                        const hm_selection *of_mosaic, const int *bands, hm_selection *selection);

/* Whether a band has a mask that holds for all bands, and is no alpha band. */
bool hm_has_shared_mask(GDALRasterBandH band, hm_nodata_option nodata);

HM_END_C
#endif
