/* The per-pixel stages, as pixel functions for a VRT's derived bands. */
#ifndef HAMLET_PIXELFUNCTIONS_REGISTER_H
#define HAMLET_PIXELFUNCTIONS_REGISTER_H

#include "base/error.h"

HM_BEGIN_C

/* Makes them known to GDAL. Calling it again does no harm. */
void hm_register_pixel_functions(void);

HM_END_C
#endif
