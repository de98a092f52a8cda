/* The range of source values that stands for black to white, where the user gave none. */
#ifndef HAMLET_SOURCE_STRETCH_H
#define HAMLET_SOURCE_STRETCH_H

#include "kernels/patch.h"
#include "source/selection.h"

/* From a fixed, evenly spread sample of the grey values. The range is left not given if no pixel
 * of the sample is valid. */
bool hm_sample_range(hm_source *source, const hm_selection *selection, hm_range *range,
                     hm_error *error);

#endif
