#include "kernels/classifier.h"

static uint8_t most_probable(const float *cell, int class_count, size_t step)
{
    int best = 0;
    for (int k = 0; k < class_count; k++) {
        if (isnan(cell[k * step]))
            return HM_NO_CLASS;
        if (cell[k * step] > cell[best * step])
            best = k;
    }
    return (uint8_t)best;
}

void hm_decide_classes(const float *planes, int class_count, size_t count, double threshold,
                       uint8_t *classes)
{
    for (size_t i = 0; i < count; i++) {
        classes[i] = most_probable(planes + i, class_count, count);
        if (class_count == 2 && classes[i] != HM_NO_CLASS)
            classes[i] = planes[count + i] >= threshold;
    }
}
