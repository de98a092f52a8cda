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

hm_terms hm_terms_of(int reference, int map, hm_figure figure, int class_number)
{
    const double is = reference == class_number, mapped = map == class_number, both = is * mapped;
    switch (figure) {
    case HM_USERS_ACCURACY:
        return (hm_terms){both, mapped};
    case HM_PRODUCERS_ACCURACY:
        return (hm_terms){both, is};
    case HM_F1:
        return (hm_terms){2 * both, is + mapped};
    case HM_IOU:
        return (hm_terms){both, is + mapped - both};
    case HM_REFERENCE_AREA:
        return (hm_terms){is, 0};
    case HM_MAP_AREA:
        return (hm_terms){mapped, 0};
    default:
        return (hm_terms){reference == map, 1};
    }
}

double hm_confusion_figure(const hm_confusion *confusion, hm_figure figure, int class_number)
{
    if (figure == HM_REFERENCE_AREA)
        return confusion->reference_area[class_number];
    if (figure == HM_MAP_AREA)
        return confusion->map_area[class_number];
    hm_terms sum = {0};
    for (int row = 0; row < HM_MAX_CLASSES; row++)
        for (int column = 0; column < HM_MAX_CLASSES; column++) {
            const double cells = (double)confusion->cells[row][column];
            if (cells == 0)
                continue;
            const hm_terms terms = hm_terms_of(row, column, figure, class_number);
            sum.above += terms.above * cells;
            sum.below += terms.below * cells;
        }
    return sum.below > 0 ? sum.above / sum.below : NAN;
}
