/* The cells that a correction learns from: the labelled ones, and anchors. An anchor is a cell with
 * no label, where the model's own answer is what should not change without cause. */
#ifndef HAMLET_LEARN_CORRECT_EXAMPLES_H
#define HAMLET_LEARN_CORRECT_EXAMPLES_H

#include "learn/train/samples.h"

/* One feature of a layer of classes. */
typedef struct hm_mark {
    int image;
    int64_t id;    /* its FID */
    int label;     /* among the survey's classes */
    bool is_rough; /* a polygon, which may hold more than what it marks */
    double x, y;   /* its middle, in cells */
    int64_t cells;
} hm_mark;

/* A site's `mark` is its place in `marks`, or one of these. */
enum {
    HM_NO_MARK = -1,    /* a cell of a raster or of footprints, or an anchor near labels */
    HM_EVEN_ANCHOR = -2 /* an anchor from land that was drawn without regard to labels */
};

/* Start from zeroes. An anchor's label is HM_NO_CLASS. */
typedef struct hm_examples {
    hm_samples samples;
    hm_mark *marks;
    size_t mark_count, mark_capacity;
} hm_examples;

/* Draws the sites of a finished survey. A small feature keeps all its cells, however large the
 * others are. */
bool hm_draw_examples(const hm_survey *survey, const hm_model *model, hm_examples *examples,
                      hm_error *error);
void hm_examples_free(hm_examples *examples);

#endif
