/* The driver, and GDALRegister_HAMLET(), which hamlet.h declares. */
#include <cstring>
#include <new>

#include "api/engine.h"
#include "cuda/device.h"
#include "gdal_plugins/dataset.h"
#include "pixelfunctions/register.h"
#include "products/table.h"
#include "tiles/workers.h"

static int Identify(GDALOpenInfo *info)
{
    return hm_is_recipe_string(info->pszFilename) ||
           (hm_is_recipe_file(info->pszFilename) && info->fpL);
}

static GDALDataset *Open(GDALOpenInfo *info)
{
    if (!Identify(info))
        return nullptr;
    if (info->eAccess == GA_Update) {
        CPLError(CE_Failure, CPLE_NotSupported,
                 "a Hamlet product is read-only: copy it with gdal_translate");
        return nullptr;
    }
    /* GDAL has warned of options that are not ours, unless they were marked with @ as optional. */
    CPLStringList options;
    for (CSLConstList item = info->papszOpenOptions; item && *item; item++)
        if (hm_find_option(std::string(*item, strcspn(*item, "=")).c_str()))
            options.AddString(*item);
    hm_error error;
    hm_product *product = hm_product_open(info->pszFilename, options.List(), &error);
    if (!product) {
        CPLError(CE_Failure, CPLE_OpenFailed, "%s", error.message);
        return nullptr;
    }
    try {
        return new HamletDataset(std::shared_ptr<hm_product>(product, hm_product_close));
    } catch (const std::bad_alloc &) {
        CPLError(CE_Failure, CPLE_OutOfMemory, "out of memory opening %s", info->pszFilename);
        return nullptr;
    }
}

void GDALRegister_HAMLET(void)
{
    if (!GDAL_CHECK_VERSION("HAMLET") || GDALGetDriverByName("HAMLET"))
        return;
    GDALDriver *driver = new GDALDriver();
    driver->SetDescription("HAMLET");
    driver->SetMetadataItem(GDAL_DCAP_RASTER, "YES");
    driver->SetMetadataItem(GDAL_DCAP_VIRTUALIO, "YES");
    driver->SetMetadataItem(GDAL_DMD_LONGNAME, "Hamlet settlement mapping");
    driver->SetMetadataItem(GDAL_DMD_EXTENSION, "hamlet");
    driver->SetMetadataItem(GDAL_DMD_CONNECTION_PREFIX, HM_PREFIX);
    driver->SetMetadataItem(GDAL_DMD_SUBDATASETS, "YES");
    driver->SetMetadataItem("HAMLET_VERSION", HM_VERSION);
    driver->SetMetadataItem("HAMLET_CUDA", hm_cuda_is_built() ? "YES" : "NO");
    char *options = hm_open_option_list();
    driver->SetMetadataItem(GDAL_DMD_OPENOPTIONLIST, options);
    CPLFree(options);
    driver->pfnIdentify = Identify;
    driver->pfnOpen = Open;
    /* Tiles of closed datasets may still be reading, and GDAL is about to go. */
    driver->pfnUnloadDriver = [](GDALDriver *) { hm_drain_workers(); };
    hm_attach_engine(driver);
    GetGDALDriverManager()->RegisterDriver(driver);
    hm_register_pixel_functions();
}
