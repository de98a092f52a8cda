/* The first pass of training: which cells of which images are labelled. It reads no imagery. */
#ifndef HAMLET_LEARN_TRAIN_SURVEY_H
#define HAMLET_LEARN_TRAIN_SURVEY_H

#include "learn/labels.h"
#include "products/texture/records.h"

enum { HM_TILE_CELLS = HM_TILE / HM_CELL };

typedef struct hm_labelled_tile {
    int image;
    hm_tile_index at;
    bool always_kept; /* it is among the first with some class */
    uint8_t classes[HM_TILE_CELLS][HM_TILE_CELLS];
} hm_labelled_tile;

typedef struct hm_training_image {
    const char *name, *labels;
    bool has_size;         /* on the ground, of its own */
    int64_t width, height; /* in cells */
    struct hm_range range; /* once a pass has settled it */
} hm_training_image;

/* The caller fills in the first part. Images are open only while a pass is at them. */
typedef struct hm_survey {
    hm_training_image *images;
    int image_count;
    hm_options options;
    const hm_label_options *label_options;
    double assumed_size; /* of the pixels of an image with no CRS; 0 if unknown */
    uint64_t seed;
    bool corrects; /* the model has its classes and its pixel size already */

    hm_classes classes;
    int64_t cells[HM_MAX_CLASSES]; /* all that are labelled */
    int64_t cells_at_edges;        /* those beside a cell of another class */
    double image_cells;            /* of all the images, labelled or not */
    bool all_rgb;
    double coarsest_size;    /* of any image's pixels; 0 if none has a size, and when correcting */
    hm_labelled_tile *tiles; /* by image; of a great many, a random few thousand */
    size_t tile_count;
} hm_survey;

/* Reads the labels, and sets the model's pixel size. The model says which bands are needed. */
bool hm_survey_labels(hm_survey *survey, hm_model *model, const hm_progress *progress,
                      hm_error *error);
void hm_survey_free(hm_survey *survey);

/* Opens an image, and describes its working grid for the model. */
hm_source *hm_open_training_image(const hm_survey *survey, int index, const hm_model *model,
                                  hm_working_grid *working, hm_error *error);
hm_cell_grid hm_cells_of_image(const hm_survey *survey, const hm_working_grid *working);

/* A cell that was drawn for training. */
typedef struct hm_site {
    int image;
    int32_t x, y;
    uint8_t label;
    int32_t mark; /* for a correction: the feature that labels it */
} hm_site;

typedef struct hm_sites {
    hm_site *list; /* for free(); the sites of an image are together */
    size_t count;
} hm_sites;

/* Draws about `total` of the labelled cells, or all if there are no more. Classes keep their
 * shares, but each gets about `least` if it has so many. */
bool hm_draw_sites(const hm_survey *survey, size_t total, size_t least, hm_sites *sites,
                   hm_error *error);

/* One image and its run of sites, for the length of a call. */
typedef struct hm_visit {
    const hm_working_grid *working;
    hm_stage *pixels; /* borrowed */
    const hm_site *sites;
    size_t first, count; /* of those that are in this image */
    const hm_progress *progress;
} hm_visit;

/* Opens in turn each image that has sites, on the model's working grid. */
typedef bool hm_image_visitor(void *context, const hm_visit *visit, hm_error *error);
bool hm_visit_images(hm_survey *survey, const hm_model *model, const hm_sites *sites,
                     hm_image_visitor *visitor, void *context, const hm_progress *progress,
                     hm_error *error);

#endif
