#include "source/guard.h"

#include <string.h>

#include <cpl_conv.h>
#include <cpl_string.h>

#include "tiles/workers.h"

static void CPL_STDCALL keep_first(CPLErr class, CPLErrorNum number, const char *message)
{
    (void)number;
    hm_guard *guard = CPLGetErrorHandlerUserData();
    /* libjpeg only warns of a file that is cut short or corrupt, and paints the rest grey.
     * GDAL_ERROR_ON_LIBJPEG_WARNING would also refuse harmless padding, and misses JPEG in TIFF. */
    const bool damage = strcasestr(message, "premature end") || strstr(message, "bad Huffman code");
    if ((class >= CE_Failure || damage) && !*guard->failure.message)
        hm_set_error(&guard->failure, "%s", message);
    else if (class == CE_Warning && !*guard->warning)
        CPLStrlcpy(guard->warning, message, sizeof guard->warning);
}

static void set_default(const char *key, const char *value)
{
    if (!CPLGetConfigOption(key, NULL))
        CPLSetThreadLocalConfigOption(key, value);
}

void hm_guard_begin(hm_guard *guard, char **config)
{
    *guard->failure.message = *guard->warning = '\0';
    guard->error_class = CPLGetLastErrorType();
    guard->error_number = CPLGetLastErrorNo();
    CPLStrlcpy(guard->error_message, CPLGetLastErrorMsg(), sizeof guard->error_message);
    CPLErrorReset();
    CPLPushErrorHandlerEx(keep_first, guard);
    CPLSetCurrentErrorHandlerCatchDebug(FALSE);

    guard->config = CPLGetThreadLocalConfigOptions();
    if (config) {
        char **merged = CSLMerge(CSLDuplicate(guard->config), config);
        CPLSetThreadLocalConfigOptions((const char *const *)merged);
        CSLDestroy(merged);
    }
    /* The workers are the only threading: GDAL's own would multiply them, and could wait on them.
     */
    CPLSetThreadLocalConfigOption("GDAL_NUM_THREADS", "1");
    CPLSetThreadLocalConfigOption("VRT_NUM_THREADS", "1");
    set_default("GDAL_HTTP_MAX_RETRY", "4");
    set_default("GDAL_HTTP_RETRY_DELAY", "0.5"); /* it doubles each time */
    hm_context_of_thread.nesting++;
}

void hm_guard_end(hm_guard *guard)
{
    hm_context_of_thread.nesting--;
    CPLSetThreadLocalConfigOptions((const char *const *)guard->config);
    CSLDestroy(guard->config);
    CPLPopErrorHandler();
    CPLErrorSetState(guard->error_class, guard->error_number, guard->error_message);
}
