#include "vector/density.h"

#include <math.h>
#include <stdlib.h>

#include <cpl_conv.h>

#include "formats/inputs.h"
#include "geo/ground.h"
#include "learn/class_raster.h"

const char *const hm_density_bands[HM_DENSITY_BANDS] = {"count", "roof_area"};

static GDALRasterBandH find_band(GDALDatasetH dataset, int which)
{
    for (int i = 1; i <= GDALGetRasterCount(dataset); i++)
        if (EQUAL(GDALGetDescription(GDALGetRasterBand(dataset, i)), hm_density_bands[which]))
            return GDALGetRasterBand(dataset, i);
    return NULL;
}

bool hm_is_density(GDALDatasetH dataset)
{
    return find_band(dataset, HM_DENSITY_COUNT) && find_band(dataset, HM_DENSITY_ROOF_AREA);
}

/* The image's pixels along one of a buildings product's; 1 for any other raster. */
static double span_of_roofs(GDALDatasetH dataset)
{
    const char *product = GDALGetMetadataItem(dataset, "product", NULL);
    const char *factor = GDALGetMetadataItem(dataset, "pixel_factor", NULL);
    if (!product || !factor || !EQUAL(product, "buildings"))
        return 1;
    return STARTS_WITH(factor, "1/") ? 1 / CPLAtof(factor + 2) : CPLAtof(factor);
}

/* After a crop or a warp, a product's metadata may no longer be true of it. */
static bool has_its_size(const hm_map *map, double span)
{
    const char *size = GDALGetMetadataItem(map->dataset, "source_size", NULL);
    return map->grid.image_span > 0 ||
           (size && ceil(CPLAtof(size) / span - 1e-9) == (double)map->grid.width);
}

bool hm_adopt_counts(hm_map *map, GDALDatasetH dataset, const char *name, double pixel_size,
                     hm_error *error)
{
    *map = (hm_map){.dataset = dataset};
    if (!hm_is_density(dataset) && !hm_check_class_raster(dataset, error))
        return hm_fail(error,
                       "%s is neither a map of classes, which has one band, nor a density raster, "
                       "whose bands are named count and roof_area: hamlet vrt makes either from "
                       "imagery",
                       name);
    const double span = span_of_roofs(dataset);
    if (!hm_map_adopt(map, dataset, name, pixel_size * span, error))
        return false;
    const char *given = GDALGetMetadataItem(dataset, "source_pixel_size", NULL);
    if (!map->has_areas && given && has_its_size(map, span)) {
        hm_areas_free(map->areas);
        if (!hm_map_adopt(map, dataset, name, CPLAtof(given) * span, error))
            return false;
    }
    return map->has_areas ||
           hm_fail(error,
                   "%s has no CRS, so it has no lengths or areas: give --pixel-size, such as 0.5m",
                   name);
}

bool hm_open_counts(hm_map *map, const char *name, double pixel_size, hm_error *error)
{
    *map = (hm_map){.dataset = hm_open_raster(name, error)};
    return map->dataset && hm_adopt_counts(map, map->dataset, name, pixel_size, error);
}

static bool read_band(GDALRasterBandH band, hm_window window, float *values, hm_error *error)
{
    const int64_t count = hm_window_area(window);
    const int flags = GDALGetMaskFlags(band);
    const bool masked = flags != GMF_ALL_VALID &&
                        !(flags == GMF_NODATA && isnan(GDALGetRasterNoDataValue(band, NULL)));
    uint8_t *valid = masked ? hm_allocate((size_t)count, 1, error) : NULL;
    bool ok = (valid || !masked) && hm_read_window(band, window, values, GDT_Float32, error) &&
              (!masked || hm_read_window(GDALGetMaskBand(band), window, valid, GDT_Byte, error));
    for (int64_t i = 0; ok && i < count; i++) {
        if (masked && !valid[i])
            values[i] = NAN;
        else if (values[i] < 0 || isinf(values[i]))
            ok = hm_fail(error,
                         "the band %s holds the value %g, which no density has: if that value "
                         "means unknown, make it the file's nodata",
                         GDALGetDescription(band), values[i]);
    }
    free(valid);
    return ok;
}

bool hm_read_density(GDALDatasetH dataset, hm_window window, float *values, hm_error *error)
{
    const int64_t count = hm_window_area(window);
    for (int band = 0; band < HM_DENSITY_BANDS; band++)
        if (!read_band(find_band(dataset, band), window, values + band * count, error))
            return false;
    for (int64_t i = 0; i < count; i++)
        if (isnan(values[i]) || isnan(values[count + i]))
            values[i] = values[count + i] = NAN;
    return true;
}
