/* Between GDAL's error state and hm_error. */
#ifndef HAMLET_GEO_GDAL_ERROR_H
#define HAMLET_GEO_GDAL_ERROR_H

#include "base/error.h"

HM_BEGIN_C

/* Sets the error to the formatted text, a colon and GDAL's last message, and takes GDAL's code. */
void hm_set_gdal_error(hm_error *error, const char *format, ...) HM_PRINTF(2);
#define hm_fail_gdal(error, ...) (hm_set_gdal_error(error, __VA_ARGS__), false)

/* Hands the error to CPLError(). */
void hm_raise(const hm_error *error);

HM_END_C
#endif
