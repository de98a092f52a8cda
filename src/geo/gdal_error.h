/* Between GDAL's error state and hm_error. */
#ifndef HAMLET_GEO_GDAL_ERROR_H
#define HAMLET_GEO_GDAL_ERROR_H

#include <cpl_error.h>

#include "base/error.h"

HM_BEGIN_C

/* Sets the error to the formatted text, a colon and GDAL's last message, and takes GDAL's code. */
void hm_set_gdal_error(hm_error *error, const char *format, ...) HM_PRINTF(2);
#define hm_fail_gdal(error, ...) (hm_set_gdal_error(error, __VA_ARGS__), false)

/* Hands the error to CPLError(). */
void hm_raise(const hm_error *error);

typedef struct hm_gdal_error_state {
    CPLErr level;
    CPLErrorNum number;
    char message[HM_MESSAGE_SIZE];
} hm_gdal_error_state;

/* GDAL's last error on this thread. */
void hm_save_gdal_error(hm_gdal_error_state *state);
void hm_restore_gdal_error(const hm_gdal_error_state *state);

/* Between these two, GDAL's errors are dropped, and leave no trace. */
void hm_silence_gdal(hm_gdal_error_state *state);
void hm_end_silence(const hm_gdal_error_state *state);

HM_END_C
#endif
