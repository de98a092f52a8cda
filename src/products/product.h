/* A product is a lazy raster computed from a source. The driver is a thin shim over this. */
#ifndef HAMLET_PRODUCTS_PRODUCT_H
#define HAMLET_PRODUCTS_PRODUCT_H

#include <gdal.h>

#include "formats/options.h"
#include "formats/recipe.h"
#include "source/source.h"
#include "tiles/scan.h"

HM_BEGIN_C

typedef struct hm_product hm_product;

/* A read, as GDAL's RasterIO asks for it. A buffer of another size than the window takes the
 * nearest pixels. */
typedef struct hm_request {
    hm_window window;
    int band_count;
    const int *bands; /* from 1 */
    void *buffer;
    int64_t buffer_width, buffer_height;
    GDALDataType buffer_type;
    int64_t pixel_space, line_space, band_space; /* in bytes; they may be negative */
    /* The product's column for each of the buffer's, and likewise rows; never decreasing. Both
     * are NULL if the buffer is simply the window. */
    const int64_t *columns, *rows;
    const hm_progress *progress;
} hm_request;

typedef struct hm_product_type {
    const char *summary; /* one line, for the list of subdatasets */
    size_t state_size;   /* of product->state, which starts zeroed */

    /* Checks the options against the source and describes the product. Reads no pixels, and never
     * touches CUDA. */
    bool (*open)(hm_product *product, hm_error *error);
    /* At the first read, on the reader's thread: gives the stage whose planes are the bands. It
     * runs again after a failure, and in a forked child. */
    hm_stage *(*start)(hm_product *product, const hm_progress *progress, hm_error *error);
    /* Optional, once started: answers a request without the stage, or leaves `done` false. */
    bool (*read)(hm_product *product, const hm_request *request, bool *done, hm_error *error);
    /* Optional: the name of a band (from 0). By default, the product's. */
    void (*band_name)(const hm_product *product, int band, char *name, size_t size);
    /* Optional: frees what the state owns, also after a failed open. */
    void (*close)(hm_product *product);
} hm_product_type;

/* Like a GDAL dataset, a product is for one thread at a time. */
struct hm_product {
    const hm_product_type *type;
    hm_recipe recipe; /* with the open options merged in */
    hm_options options;
    hm_source *source;
    void *state;

    /* open() sets these. They start as one Float32 band, nodata NaN, on the source's grid. */
    int64_t width, height;
    double pixel_span;             /* source pixels along one product pixel's side */
    int block_width, block_height; /* GDAL's blocks; best the stage's tiles */
    int band_count;
    GDALDataType data_type;
    hm_number nodata;
    bool categorical;      /* classes, words or labels: never averaged */
    char **class_names;    /* a borrowed string list; gives a colour table too */
    hm_range known;        /* bounds on every value, for approximate statistics and styles */
    bool sampling_is_slow; /* a first read costs the whole raster, so statistics never sample */
    char **metadata;
    int metadata_revision;

    hm_device *device; /* set by hm_product_choose_device() */
    struct hm_reader *reader;
};

/* The products in the order of their ids. */
extern const hm_product_type *const hm_product_types[HM_PRODUCTS];

/* Opens a hamlet:// string or recipe file. `overrides` are open options, and may be NULL. If no
 * product is named, the result has no type and no bands. */
hm_product *hm_product_open(const char *name, const char *const *overrides, hm_error *error);
void hm_product_close(hm_product *product);

/* The products that suit the source, as the SUBDATASETS metadata, for CSLDestroy(). */
char **hm_product_list_suitable(const hm_product *product);

/* Starts the product if it has not started. The stage is borrowed. */
hm_stage *hm_product_start(hm_product *product, const hm_progress *progress, hm_error *error);

bool hm_product_read(hm_product *product, const hm_request *request, hm_error *error);

/* A read of the overview that holds every `step`th pixel, in whose pixels the request's window is.
 * `exact` is NULL, or that window with its fractions: x, y, width and height. */
bool hm_product_read_overview(hm_product *product, const hm_request *request, int64_t step,
                              const double *exact, hm_error *error);

/* Fills a request, whose columns and rows are settled, from a stage with the product's bands. */
bool hm_read_stage(hm_stage *stage, GDALDataType type, const hm_request *request, hm_error *error);

/* Notes that a window is about to be scanned. It computes nothing. */
void hm_product_advise(hm_product *product, hm_window window);

/* For open() and start(): records a resolved option, or another fact, in the dataset's metadata. */
void hm_product_note(hm_product *product, const char *key, const char *format, ...) HM_PRINTF(3);

/* For start(): sets product->device and notes it. While a GPU starts, the pool computes the tiles
 * of `early` (the source's stage, or NULL) that the first read will need. */
bool hm_product_choose_device(hm_product *product, hm_preference preference, hm_stage *early,
                              hm_error *error);

HM_END_C
#endif
