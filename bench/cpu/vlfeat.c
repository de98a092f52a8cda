#include <string.h>
#include <vl/dsift.h>

#include "bench/cpu/bench.h"
#include "kernels/dsift.h"

double bench_vlfeat(const float *image, int side, float *descriptors)
{
    VlDsiftFilter *filter = vl_dsift_new_basic(side, side, 1, HM_DSIFT_BIN_SIZE);
    if (!filter)
        return -1;
    vl_dsift_set_flat_window(filter, VL_TRUE);
    vl_dsift_process(filter, image);
    const double start = thread_seconds();
    vl_dsift_process(filter, image);
    const double seconds = thread_seconds() - start;
    memcpy(descriptors, vl_dsift_get_descriptors(filter),
           sizeof(float[HM_DSIFT_VALUES]) * vl_dsift_get_keypoint_num(filter));
    vl_dsift_delete(filter);
    return seconds;
}
