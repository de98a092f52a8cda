/* A confusion matrix, and the figures that come from it. */
#ifndef HAMLET_LEARN_ASSESS_ACCURACY_H
#define HAMLET_LEARN_ASSESS_ACCURACY_H

#include "learn/classes.h"

typedef struct hm_confusion {
    int64_t cells[HM_MAX_CLASSES][HM_MAX_CLASSES]; /* by reference class, then by map class */
    double reference_area[HM_MAX_CLASSES], map_area[HM_MAX_CLASSES]; /* square metres */
    bool has_areas;
    int64_t unmapped; /* cells that are labelled, and nodata in the map */
} hm_confusion;

/* Cells that the map has as HM_NO_CLASS are unmapped. */
void hm_confusion_add(hm_confusion *confusion, int reference, int mapped, int64_t cells,
                      double area);

/* Moves each row and each column to the class that its table gives. */
bool hm_confusion_merge(hm_confusion *confusion, const uint8_t rows[HM_MAX_CLASSES],
                        const uint8_t columns[HM_MAX_CLASSES], hm_error *error);

int64_t hm_confusion_total(const hm_confusion *confusion);

/* The cells that the reference, and the map, give a class. */
int64_t hm_reference_cells(const hm_confusion *confusion, int class_number);
int64_t hm_mapped_cells(const hm_confusion *confusion, int class_number);

typedef enum hm_figure {
    HM_USERS_ACCURACY,
    HM_PRODUCERS_ACCURACY,
    HM_F1,
    HM_IOU,
    HM_REFERENCE_AREA,
    HM_MAP_AREA,
    HM_OVERALL_ACCURACY /* the same for every class */
} hm_figure;

/* A figure is the ratio of two sums. This is what one cell or point adds above and below the line.
 * An area has nothing below it. */
typedef struct hm_terms {
    double above, below;
} hm_terms;
hm_terms hm_terms_of(int reference, int map, hm_figure figure, int class_number);

/* NaN where there is nothing to divide by. */
double hm_confusion_figure(const hm_confusion *confusion, hm_figure figure, int class_number);

#endif
