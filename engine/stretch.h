/* The range of source values that stands for black to white, where the user gave none. */
#ifndef HAMLET_ENGINE_STRETCH_H
#define HAMLET_ENGINE_STRETCH_H

#include "engine/selection.h"

static inline float hm_grey(float red, float green, float blue)
{
    return 0.299f * red + 0.587f * green + 0.114f * blue;
}

/* From a fixed, evenly spread sample of the grey values. The range is left not given if no pixel
 * of the sample is valid. */
bool hm_sample_range(hm_source *source, const hm_selection *selection, hm_range *range,
                     hm_error *error);

#endif
