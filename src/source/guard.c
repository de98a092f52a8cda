#include "source/guard.h"

#include <string.h>

#include <cpl_conv.h>
#include <cpl_string.h>

#include "base/text.h"
#include "tiles/pool.h"
#include "tiles/workers.h"

/* Decoders only warn of data that is cut short or corrupt, and paint the rest grey or black.
 * GDAL_ERROR_ON_LIBJPEG_WARNING would also refuse harmless padding, and misses JPEG in TIFF. */
static bool tells_of_damage(const char *message)
{
    static const char *const signs[] = {
        "remature end",    "bad Huffman code",     "bad arithmetic code", "instead of RST",
        "Not enough data", "to avoid buffer over", "Stream too short"};
    bool found = false;
    for (size_t i = 0; i < HM_COUNT(signs); i++)
        found |= strstr(message, signs[i]) != NULL;
    return found;
}

static void CPL_STDCALL keep_first(CPLErr class, CPLErrorNum number, const char *message)
{
    (void)number;
    hm_guard *guard = CPLGetErrorHandlerUserData();
    if ((class >= CE_Failure || tells_of_damage(message)) && !*guard->failure.message)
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

    hm_thread_count(); /* it keeps this answer until the end */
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
