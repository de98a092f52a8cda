/* Keeps reads of VRTs within GDAL's pool of open members, which the whole process shares and which
 * fails a read when it is full. */
#ifndef HAMLET_SOURCE_PERMITS_H
#define HAMLET_SOURCE_PERMITS_H

#include "base/error.h"

typedef struct hm_permit {
    int level, places;
} hm_permit;

/* Waits until a read through so many VRTs has room. A depth of 0 never waits. */
hm_permit hm_take_permit(int vrt_depth);
void hm_give_back_permit(hm_permit permit);

#endif
