/* A confusion matrix, and the figures that come from it. */
#ifndef HAMLET_LEARN_ASSESS_ACCURACY_H
#define HAMLET_LEARN_ASSESS_ACCURACY_H

#include <stdio.h>

#include <json-c/json.h>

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

/* As text, and as members of an object. A figure with nothing to divide by is a dash, or null. */
void hm_print_accuracy(FILE *to, const hm_confusion *confusion, const hm_classes *classes);
void hm_describe_accuracy(json_object *report, const hm_confusion *confusion,
                          const hm_classes *classes);

#endif
