/* Which bands of a source a product reads, and what makes a pixel invalid. */
#ifndef HAMLET_SOURCE_SELECTION_H
#define HAMLET_SOURCE_SELECTION_H

#include "formats/options.h"
#include "source/source.h"

HM_BEGIN_C

enum {
    HM_SELECT_GREY = 1, /* one band, or red, green and blue; a palette is expanded */
    HM_SELECT_NDVI = 2, /* red and near infrared */
    HM_SELECT_BAND = 4  /* one band's values as they are; by default band 1 */
};
enum { HM_MAX_PLANES = 5 };

typedef struct hm_plane {
    int band;          /* from 1 */
    bool signed_bytes; /* Byte that stands for Int8, as in GDAL 3.6 */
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
        int band;
        bool is_alpha; /* the band itself, or else its mask band */
    } masks[HM_MAX_PLANES];
    int palette_size; /* if not 0, the planes are one band's red, green and blue */
    uint8_t palette[256][4];
} hm_selection;

/* Chooses bands by the options, the colour tags and the bands' descriptions. `wanted` is a sum of
 * HM_SELECT_ flags. Where it cannot tell, the error asks. */
bool hm_select(const hm_source *source, const hm_options *options, int wanted,
               hm_selection *selection, hm_error *error);

/* Reads a window's planes in the selection's type, one after another. If `valid` is not NULL, it
 * gets 0 where a mask or alpha band is 0, else 1; values are not looked at. Any thread may call. */
bool hm_selection_read(hm_source *source, const hm_selection *selection, hm_window window,
                       void *planes, uint8_t *valid, hm_error *error);

/* Clears `valid` where the values of `count` pixels, as they were read, make them invalid. */
void hm_selection_mark_invalid(const hm_selection *selection, const void *planes, size_t count,
                               uint8_t *valid);

/* The stage of the selected planes, masked if any pixel can be invalid: by a mask, by a value
 * that is not finite, or by nodata (in all grey bands; in red or near infrared). A source that is
 * itself a product joins the chain, which starts it. Call it at the first read, not at open. */
struct hm_progress;
hm_stage *hm_pixel_stage(hm_source *source, const hm_selection *selection,
                         const struct hm_progress *progress, hm_error *error);

HM_END_C
#endif
