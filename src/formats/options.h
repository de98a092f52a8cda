/* The one table of options, behind strings, recipes, open options, flags and the manual. */
#ifndef HAMLET_FORMATS_OPTIONS_H
#define HAMLET_FORMATS_OPTIONS_H

#include <stdint.h>

#include "tiles/devices.h"

HM_BEGIN_C

typedef enum hm_product_id {
    HM_NDVI,
    HM_LM_RESPONSES,
    HM_DSIFT_DESCRIPTORS,
    HM_TEXTON_WORDS,
    HM_DSIFT_WORDS,
    HM_TEXTON_HISTOGRAMS,
    HM_DSIFT_HISTOGRAMS,
    HM_FEATURES,
    HM_PROBABILITY,
    HM_SETTLEMENT,
    HM_COMPONENTS,
    HM_PSRM,
    HM_PRODUCTS
} hm_product_id;

const char *hm_product_name(hm_product_id id);

typedef struct hm_number {
    bool given;
    double value;
} hm_number;

typedef struct hm_range {
    bool given;
    double low, high;
} hm_range;

enum { HM_MAX_PIXEL_FACTOR = 64 };

/* Working pixels are `reduce` source pixels wide, or 1 / `enlarge`. One of the two is 1. */
typedef struct hm_pixel_factor {
    int reduce, enlarge; /* both 0: auto */
} hm_pixel_factor;

/* Parsed options, with their defaults. Band numbers count from 1; 0 means not given. */
typedef struct hm_options {
    hm_product_id product; /* HM_PRODUCTS: not given */
    hm_device_choice device;
    struct hm_nodata_option {
        enum { HM_NODATA_SOURCE, HM_NODATA_NONE, HM_NODATA_VALUE } kind;
        double value;
    } nodata;
    struct hm_bands_option {
        int count, numbers[3];
    } bands;
    int red, nir;
    hm_number band_scale, band_offset;
    hm_range range;
    const char *model; /* a path, or "builtin"; points into the list that was parsed */
    hm_pixel_factor pixel_factor;
    hm_number threshold;
    int preview;      /* 0 or 1 */
    int connectivity; /* 4 or 8 */
    hm_number value;
    int algorithm; /* auto, sauf, bbdt, drag: 0 to 3 */
    int psrm_size, projections;
    int variant; /* shared, reference: 0 or 1 */
    double step;
} hm_options;

typedef struct hm_option {
    const char *key;
    uint32_t products;    /* bit n: the product of id n takes it */
    const char *type;     /* as in a driver's OpenOptionList */
    const char *values;   /* the valid ones, in words; for a string-select, separated by ", " */
    const char *fallback; /* the default; NULL if it comes from the source or the model */
    const char *meaning;
    bool (*parse)(const struct hm_option *option, const char *text, void *field);
    size_t offset;
    double least, most;
} hm_option;

/* Ends with a NULL key. */
extern const hm_option hm_option_table[];

/* Keys ignore case. NULL if there is no such option. */
const hm_option *hm_find_option(const char *key);

/* Whether the product takes the option. HM_PRODUCTS takes all. */
bool hm_option_applies(const hm_option *option, hm_product_id product);

/* The table as a driver's OpenOptionList, for CPLFree(). */
char *hm_open_option_list(void);

/* Parses a list of KEY=VALUE, which may be NULL. An unknown or repeated key, a key of another
 * product and a bad value are errors that list the valid ones. */
bool hm_parse_options(const char *const *list, hm_options *options, hm_error *error);

/* A whole text as a number, whatever the locale. "nan" and "inf" count. */
bool hm_parse_number(const char *text, double *value);

HM_END_C
#endif
