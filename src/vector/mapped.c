#include "vector/mapped.h"

#include "formats/inputs.h"
#include "geo/features.h"
#include "geo/gdal_error.h"

OGRLayerH hm_open_footprints(const char *name, const char *layer, GDALDatasetH *dataset,
                             hm_error *error)
{
    const bool is_osm = !layer && GDALIdentifyDriverEx(name, GDAL_OF_VECTOR,
                                                       (const char *const[]){"OSM", NULL}, NULL);
    OGRLayerH found = hm_open_layer(name, is_osm ? "multipolygons" : layer, dataset, error);
    if (!found || !is_osm)
        return found;
    /* The driver would keep the features of its other layers until they were read too. */
    GDALDatasetExecuteSQL(*dataset, "SET interest_layers = multipolygons", NULL, NULL);
    if (OGR_L_SetAttributeFilter(found, "building IS NOT NULL AND building <> 'no'") == OGRERR_NONE)
        return found;
    hm_set_gdal_error(error, "cannot find the buildings of %s", name);
    return NULL;
}

/* An export of OpenStreetMap may have roads and walls among its buildings. */
static bool is_no_line(void *context, OGRFeatureH feature)
{
    (void)context;
    return OGR_G_GetDimension(OGR_F_GetGeometryRef(feature)) != 1;
}

static bool keep(void *store, OGRFeatureH feature, OGRGeometryH piece, double size, hm_error *error)
{
    (void)feature;
    return hm_shape_store_add(store, piece, (hm_shape_style){.size = size}, error);
}

hm_shape_store *hm_read_mapped(hm_mapped_file file, const hm_canvas *canvas, hm_error *error)
{
    GDALDatasetH dataset;
    OGRLayerH layer = hm_open_footprints(file.name, file.layer, &dataset, error);
    hm_shape_store *store =
        layer ? hm_shape_store_create(canvas->width, canvas->height, error) : NULL;
    hm_feature_reader reader = {
        .wants = is_no_line, .take = keep, .context = store, .may_miss = true};
    if (store && !hm_read_features(file.name, layer, canvas, &reader, error)) {
        hm_shape_store_free(store);
        store = NULL;
    }
    if (dataset)
        GDALClose(dataset);
    if (!store)
        hm_set_error_as(error, error->code, "--missing-from: %s", error->message);
    return store;
}

typedef struct search {
    OGRGeometryH shape;
    double share;
    bool found;
} search;

static bool compare(void *context, OGRGeometryH footprint, hm_shape_style style, hm_error *error)
{
    (void)style;
    search *s = context;
    if (s->found)
        return true;
    OGRGeometryH valid = hm_valid_polygons(footprint);
    OGRGeometryH common = valid ? OGR_G_Intersection(s->shape, valid) : NULL;
    s->found = common && OGR_G_GetDimension(common) == 2 &&
               OGR_G_Area(common) > s->share * fmin(OGR_G_Area(s->shape), OGR_G_Area(valid));
    const bool ok = common || hm_fail_gdal(error, "cannot compare with a mapped building");
    OGR_G_DestroyGeometry(common);
    OGR_G_DestroyGeometry(valid);
    return ok;
}

bool hm_is_mapped(hm_shape_store *mapped, OGRGeometryH shape, double share, bool *found,
                  hm_error *error)
{
    search s = {shape, share, false};
    const bool ok = hm_shape_store_visit(mapped, hm_box_of(shape), compare, &s, error);
    *found = s.found;
    return ok;
}
