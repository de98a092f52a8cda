#include "api/engine.h"

#include <pthread.h>
#include <string.h>

#include <cpl_conv.h>

#include "api/open.h"
#include "api/run.h"
#include "formats/scratch.h"

#define DOMAIN "HAMLET_ENGINE"

enum { ADDRESS_SIZE = 32 };

typedef struct engine {
    __typeof__(HamletRun) *run;
    __typeof__(HamletOpen) *open;
    __typeof__(HamletRemovePartialOutputs) *remove_partial_outputs;
} engine;

static const engine own = {hm_run, hm_open, hm_scratch_abandon_all};

void hm_attach_engine(GDALDriverH driver)
{
    char address[ADDRESS_SIZE] = "";
    CPLPrintPointer(address, (void *)&own, ADDRESS_SIZE - 1);
    GDALSetMetadataItem(driver, HM_VERSION, address, DOMAIN);
}

/* NULL if there is no driver, or it is of another version. */
static const engine *registered_engine(void)
{
    GDALDriverH driver = GDALGetDriverByName("HAMLET");
    const char *address = driver ? GDALGetMetadataItem(driver, HM_VERSION, DOMAIN) : NULL;
    return address ? CPLScanPointer(address, (int)strlen(address)) : NULL;
}

static const engine *find_engine(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    GDALRegister_HAMLET();
    const engine *found = registered_engine();
    pthread_mutex_unlock(&lock);
    /* With no driver at all, GDAL has said why. */
    if (!found && GDALGetDriverByName("HAMLET"))
        CPLError(CE_Failure, CPLE_NotSupported,
                 "GDAL has loaded the plugin of another release than this library, Hamlet %s: "
                 "install the two together, or call GDALRegister_HAMLET() before GDALAllRegister()",
                 HM_VERSION);
    return found;
}

HamletResult *HamletRun(const char *command, int input_count, const HamletInput *inputs,
                        CSLConstList options, GDALProgressFunc progress, void *progress_data)
{
    const engine *found = find_engine();
    return found ? found->run(command, input_count, inputs, options, progress, progress_data)
                 : NULL;
}

GDALDatasetH HamletOpen(const HamletInput *source, CSLConstList options)
{
    const engine *found = find_engine();
    return found ? found->open(source, options) : NULL;
}

void HamletRemovePartialOutputs(void)
{
    const engine *found = registered_engine();
    (found ? found : &own)->remove_partial_outputs();
}

const char *HamletVersion(void)
{
    return HM_VERSION;
}
