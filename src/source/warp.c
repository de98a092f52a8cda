#include "source/warp.h"

#include <math.h>
#include <stdatomic.h>

#include <cpl_string.h>

#include "geo/gdal_error.h"

static const double most_error = 0.125; /* pixels, as in gdalwarp */

char *hm_name_in_memory(const char *extension)
{
    /* The address tells the library's copy of this code from the plugin's. */
    static atomic_ullong count;
    return CPLStrdup(CPLSPrintf("/vsimem/hamlet-%p-%llu.%s", (void *)&count, count++, extension));
}

static void set_bands(const hm_warp *warp, GDALWarpOptions *options)
{
    GDALWarpInitDefaultBandMapping(options, warp->band_count);
    GDALWarpInitDstNoDataReal(options, NAN);
    if (warp->nodata)
        GDALWarpInitSrcNoDataReal(options, 0);
    options->eWorkingDataType = GDT_Float32;
    for (int i = 0; i < warp->band_count; i++) {
        const GDALDataType type =
            GDALGetRasterDataType(GDALGetRasterBand(warp->dataset, warp->bands[i]));
        options->eWorkingDataType = GDALDataTypeUnion(options->eWorkingDataType, type);
        options->panSrcBands[i] = warp->bands[i];
        if (warp->nodata)
            options->padfSrcNoDataReal[i] = warp->nodata[i];
    }
    options->nSrcAlphaBand = warp->alpha;
}

bool hm_write_warp(const hm_warp *warp, const char *path, hm_error *error)
{
    GDALWarpOptions *options = GDALCreateWarpOptions();
    options->hSrcDS = warp->dataset;
    options->eResampleAlg = warp->method;
    options->papszWarpOptions =
        CSLTokenizeString("INIT_DEST=NO_DATA UNIFIED_SRC_NODATA=YES SRC_ALPHA_MAX=1 "
                          "ERROR_OUT_IF_EMPTY_SOURCE_WINDOW=NO");
    options->pfnTransformer = GDALApproxTransform;
    options->pTransformerArg =
        GDALCreateApproxTransformer(GDALGenImgProjTransform, warp->transformer, most_error);
    GDALApproxTransformerOwnsSubtransformer(options->pTransformerArg, TRUE);
    set_bands(warp, options);

    CPLErrorReset();
    GDALDatasetH vrt = GDALCreateWarpedVRT(warp->dataset, warp->width, warp->height,
                                           (double[]){0, 1, 0, 0, 0, 1}, options);
    GDALDestroyWarpOptions(options);
    if (!vrt)
        return hm_fail_gdal(error, "cannot warp %s", GDALGetDescription(warp->dataset));
    for (int number = 1; number <= warp->band_count; number++)
        GDALSetRasterNoDataValue(GDALGetRasterBand(vrt, number), NAN);
    GDALSetDescription(vrt, path); /* closing writes it there */
    GDALClose(vrt);
    return true;
}
