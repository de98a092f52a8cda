#ifndef HAMLET_GDAL_PLUGINS_REGISTER_H
#define HAMLET_GDAL_PLUGINS_REGISTER_H

#include "base/error.h"

HM_BEGIN_C

/* The plugin's entry point: registers the driver and the pixel functions, unless a HAMLET driver
 * is registered already. */
__attribute__((visibility("default"))) void GDALRegister_HAMLET(void);

HM_END_C
#endif
