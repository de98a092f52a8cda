/* The one table of options, behind strings, recipes, open options, flags and the manual. */
#ifndef HAMLET_FORMATS_OPTIONS_H
#define HAMLET_FORMATS_OPTIONS_H

#include "kernels/components.h"
#include "kernels/psrm.h"
#include "tiles/devices.h"

HM_BEGIN_C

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

struct hm_bands_option {
    int count, numbers[3];
};

/* Parsed options, with their defaults. Band numbers count from 1; 0 means not given. */
typedef struct hm_options {
    const char *product; /* NULL if not given. Like all text here, it points into the parsed list */
    hm_device_choice device;
    struct hm_nodata_option {
        enum { HM_NODATA_SOURCE, HM_NODATA_NONE, HM_NODATA_VALUE } kind;
        double value;
    } nodata;
    struct hm_bands_option bands;
    int red, nir;
    hm_number band_scale, band_offset;
    hm_range range;
    const char *model; /* a path, or "builtin" */
    hm_pixel_factor pixel_factor;
    hm_number pixel_size; /* in metres */
    hm_number threshold;
    int preview;      /* 0 or 1 */
    int connectivity; /* 4 or 8 */
    hm_number value;
    hm_labeller algorithm;
    int psrm_size, projections;
    hm_psrm_variant variant;
    double step;
} hm_options;

typedef struct hm_option {
    const char *key;
    const char *type;     /* as in a driver's OpenOptionList */
    const char *values;   /* the valid ones, in words; for a string-select, separated by ", ". NULL
                           * for   product: see hm_option_values() */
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

/* Whether the option names a file, so that a recipe holds it as a relative path. */
bool hm_option_is_path(const char *key);

/* Whether a key is among `keys`, which are separated by spaces. */
bool hm_lists_key(const char *keys, const char *key);

/* Parses a list of KEY=VALUE, which may be NULL, for the product `owner`, which takes `keys`. With
 * both NULL, any option will do. An unknown or repeated key, a key of another product and a bad
 * value are errors that list the valid ones. hm_parse_options() finds the product first. */
bool hm_parse_option_list(const char *const *list, const char *owner, const char *keys,
                          hm_options *options, hm_error *error);

/* A whole text as a number, whatever the locale. "nan" and "inf" count. */
bool hm_parse_number(const char *text, double *value);

HM_END_C
#endif
