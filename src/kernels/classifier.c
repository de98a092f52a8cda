#include "kernels/classifier.h"

/* Leaves out the class `without`, which may be none of them. */
static uint8_t most_probable(const float *cell, int class_count, size_t step, int without)
{
    int best = without == 0;
    for (int k = 0; k < class_count; k++) {
        if (isnan(cell[k * step]))
            return HM_NO_CLASS;
        if (k != without && cell[k * step] > cell[best * step])
            best = k;
    }
    return (uint8_t)best;
}

void hm_decide_classes(const float *planes, int class_count, size_t count, int settlement,
                       double threshold, uint8_t *classes)
{
    const int decided_apart = isnan(threshold) ? HM_NO_CLASS : settlement;
    for (size_t i = 0; i < count; i++) {
        classes[i] = most_probable(planes + i, class_count, count, decided_apart);
        if (classes[i] != HM_NO_CLASS && planes[settlement * count + i] >= threshold)
            classes[i] = (uint8_t)settlement;
    }
}
