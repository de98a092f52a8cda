#include "learn/assess/accuracy.h"

#include <math.h>
#include <stdlib.h>

void hm_confusion_add(hm_confusion *confusion, int reference, int mapped, int64_t cells,
                      double area)
{
    if (mapped == HM_NO_CLASS) {
        confusion->unmapped += cells;
        return;
    }
    confusion->cells[reference][mapped] += cells;
    confusion->reference_area[reference] += area;
    confusion->map_area[mapped] += area;
}

bool hm_confusion_merge(hm_confusion *confusion, const uint8_t rows[HM_MAX_CLASSES],
                        const uint8_t columns[HM_MAX_CLASSES], hm_error *error)
{
    hm_confusion *merged = hm_allocate(1, sizeof *merged, error);
    if (!merged)
        return false;
    merged->has_areas = confusion->has_areas;
    merged->unmapped = confusion->unmapped;
    for (int k = 0; k < HM_MAX_CLASSES; k++) {
        merged->reference_area[rows[k]] += confusion->reference_area[k];
        merged->map_area[columns[k]] += confusion->map_area[k];
        for (int column = 0; column < HM_MAX_CLASSES; column++)
            merged->cells[rows[k]][columns[column]] += confusion->cells[k][column];
    }
    *confusion = *merged;
    free(merged);
    return true;
}

int64_t hm_reference_cells(const hm_confusion *confusion, int class_number)
{
    int64_t cells = 0;
    for (int column = 0; column < HM_MAX_CLASSES; column++)
        cells += confusion->cells[class_number][column];
    return cells;
}

int64_t hm_mapped_cells(const hm_confusion *confusion, int class_number)
{
    int64_t cells = 0;
    for (int row = 0; row < HM_MAX_CLASSES; row++)
        cells += confusion->cells[row][class_number];
    return cells;
}

int64_t hm_confusion_total(const hm_confusion *confusion)
{
    int64_t total = 0;
    for (int k = 0; k < HM_MAX_CLASSES; k++)
        total += hm_reference_cells(confusion, k);
    return total;
}

static double ratio(int64_t part, int64_t whole)
{
    return whole ? (double)part / (double)whole : NAN;
}

double hm_confusion_figure(const hm_confusion *confusion, hm_figure figure, int class_number)
{
    const int64_t reference = hm_reference_cells(confusion, class_number);
    const int64_t mapped = hm_mapped_cells(confusion, class_number);
    const int64_t right = confusion->cells[class_number][class_number];
    switch (figure) {
    case HM_USERS_ACCURACY:
        return ratio(right, mapped);
    case HM_PRODUCERS_ACCURACY:
        return ratio(right, reference);
    case HM_F1:
        return ratio(2 * right, reference + mapped);
    case HM_IOU:
        return ratio(right, reference + mapped - right);
    case HM_REFERENCE_AREA:
        return confusion->reference_area[class_number];
    case HM_MAP_AREA:
        return confusion->map_area[class_number];
    default:
        break;
    }
    int64_t diagonal = 0;
    for (int k = 0; k < HM_MAX_CLASSES; k++)
        diagonal += confusion->cells[k][k];
    return ratio(diagonal, hm_confusion_total(confusion));
}
