#include "geo/gdal_error.h"

#include <stdarg.h>
#include <stdio.h>

#include <cpl_string.h>

static const CPLErrorNum gdal_numbers[] = {
    [HM_ERROR_OTHER] = CPLE_AppDefined,     [HM_ERROR_CANCELLED] = CPLE_UserInterrupt,
    [HM_ERROR_ARGUMENT] = CPLE_IllegalArg,  [HM_ERROR_OPEN] = CPLE_OpenFailed,
    [HM_ERROR_FILE] = CPLE_FileIO,          [HM_ERROR_MEMORY] = CPLE_OutOfMemory,
    [HM_ERROR_ELSEWHERE] = CPLE_AppDefined,
};

void hm_set_gdal_error(hm_error *error, const char *format, ...)
{
    char text[HM_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *cause = CPLGetLastErrorMsg();
    hm_set_error(error, "%s%s%s", text, *cause ? ": " : "", cause);
    for (size_t code = HM_COUNT(gdal_numbers); code-- > 0;) /* the first that fits wins */
        if (gdal_numbers[code] == CPLGetLastErrorNo())
            error->code = (hm_error_code)code;
}

void hm_raise(const hm_error *error)
{
    CPLError(CE_Failure, gdal_numbers[error->code], "%s", error->message);
}

void hm_save_gdal_error(hm_gdal_error_state *state)
{
    state->level = CPLGetLastErrorType();
    state->number = CPLGetLastErrorNo();
    CPLStrlcpy(state->message, CPLGetLastErrorMsg(), sizeof state->message);
}

void hm_restore_gdal_error(const hm_gdal_error_state *state)
{
    CPLErrorSetState(state->level, state->number, state->message);
}

void hm_silence_gdal(hm_gdal_error_state *state)
{
    hm_save_gdal_error(state);
    CPLPushErrorHandler(CPLQuietErrorHandler);
}

void hm_end_silence(const hm_gdal_error_state *state)
{
    CPLPopErrorHandler();
    hm_restore_gdal_error(state);
}
