#include "learn/assess/points.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "learn/assess/map_classes.h"
#include "learn/places.h"
#include "maps/class_areas.h"

/* One map and its sample. A place's value is its stratum x 256 + its class. */
typedef struct reading {
    const hm_label_file *file;
    int stratum_field, area_field; /* -1 if the strata are the map's classes */
    hm_stratum strata[HM_MAX_CLASSES];
    int stratum_count;
    int64_t labelled;
    hm_error fault; /* the first that was found in the fields */
    hm_feature_places places;
    hm_class_areas shown;
} reading;

static bool has_any_area(OGRLayerH layer, int field)
{
    bool found = false;
    OGR_L_ResetReading(layer);
    for (OGRFeatureH feature; !found && (feature = OGR_L_GetNextFeature(layer));
         OGR_F_Destroy(feature))
        found = *hm_label_of(feature, field);
    return found;
}

/* `of_map` is for --stratified. */
static bool find_fields(reading *r, bool of_map, hm_error *error)
{
    OGRLayerH layer = r->file->layer;
    r->stratum_field = r->area_field = -1;
    if (!hm_is_sample(layer))
        return true;
    const int stratum = hm_sample_field(layer, "stratum"),
              area = hm_sample_field(layer, "stratum_area_m2");
    if (stratum < 0 || area < 0)
        return of_map ||
               hm_fail(error,
                       "%s is a stratified sample, and has lost its field %s: restore it, or if it "
                       "was drawn from the classes of this map, add --stratified",
                       r->file->name, stratum < 0 ? "stratum" : "stratum_area_m2");
    r->stratum_field = stratum, r->area_field = area;
    return has_any_area(layer, area) ||
           hm_fail(error,
                   "the points of %s have no stratum_area_m2, like those of sample --uncertain: "
                   "they are no random sample, and cannot tell the map's accuracy, so draw one "
                   "without --uncertain",
                   r->file->name);
}

static int find_stratum(reading *r, OGRFeatureH feature)
{
    hm_stratum found = {0};
    CPLStrlcpy(found.name, hm_label_of(feature, r->stratum_field), sizeof found.name);
    const char *text = hm_label_of(feature, r->area_field);
    char *end;
    found.area = CPLStrtodDelim(text, &end, strchr(text, ',') ? ',' : '.');
    int h = 0;
    while (h < r->stratum_count && !hm_same_label(r->strata[h].name, found.name))
        h++;
    if (*r->fault.message)
        return -1;
    if (!*found.name || *end || !(found.area > 0 && isfinite(found.area)))
        hm_set_error(&r->fault,
                     "feature %lld needs a stratum and its area, and has '%s' and '%s': delete any "
                     "points that were added by hand, since they are not random",
                     (long long)OGR_F_GetFID(feature), found.name, text);
    else if (h == HM_MAX_CLASSES)
        hm_set_error(&r->fault, "there are more than %d strata", HM_MAX_CLASSES);
    else if (h == r->stratum_count)
        r->strata[r->stratum_count++] = found;
    else if (fabs(found.area / r->strata[h].area - 1) > 1e-4)
        hm_set_error(&r->fault,
                     "stratum %s has two areas, %.9g and %.9g: give samples of different maps "
                     "files of their own",
                     found.name, r->strata[h].area, found.area);
    return *r->fault.message ? -1 : h;
}

static int value_of(const void *context, OGRFeatureH feature)
{
    reading *r = (reading *)context;
    const int number = hm_class_of_feature(r->file, feature);
    if (number < 0)
        return -1;
    return r->stratum_field < 0 ? number : 256 * find_stratum(r, feature) + number;
}

/* Even a stratum whose points are all unlabelled, or off the map, must be known of. */
static bool list_strata(reading *r, hm_error *error)
{
    OGR_L_ResetReading(r->file->layer);
    for (OGRFeatureH feature; (feature = OGR_L_GetNextFeature(r->file->layer));
         OGR_F_Destroy(feature)) {
        OGRGeometryH geometry = OGR_F_GetGeometryRef(feature);
        if (!geometry || OGR_G_IsEmpty(geometry))
            continue;
        const bool is_labelled = hm_class_of_feature(r->file, feature) >= 0;
        const int h = r->stratum_field >= 0 ? find_stratum(r, feature) : -1;
        r->labelled += is_labelled;
        if (h >= 0)
            r->strata[h].unmapped += is_labelled; /* until they are found on the map */
    }
    if (r->labelled == 0)
        return hm_fail(error, "no point of %s has a class yet: type settlement or other for each",
                       r->file->name);
    return !*r->fault.message || hm_fail(error, "%s: %s", r->file->name, r->fault.message);
}

static void take_map_strata(reading *r)
{
    for (int h = 0; h < r->shown.codes.count; h++) {
        r->strata[h].area = r->shown.areas[h];
        CPLsnprintf(r->strata[h].name, sizeof r->strata[h].name, "%.17g", r->shown.codes.list[h]);
    }
    r->stratum_count = r->shown.codes.count;
}

/* In the order of the map's blocks, so that each is read or computed once. */
static int compare_places(const void *left, const void *right)
{
    const hm_feature_place *a = left, *b = right;
    const int64_t rows = (int64_t)a->y / 128 - (int64_t)b->y / 128;
    return rows ? (rows > 0) - (rows < 0) : (a->x > b->x) - (a->x < b->x);
}

/* A point's `mapped` is for now the place of the map's code. */
static bool look_up(reading *r, hm_map *map, hm_labels *labels, hm_sample_point *points,
                    size_t *count, const hm_progress *progress, hm_error *error)
{
    const hm_window whole = {0, 0, map->grid.width, map->grid.height};
    if (r->places.count > 1)
        qsort(r->places.list, r->places.count, sizeof *r->places.list, compare_places);
    for (size_t i = 0; i < r->places.count; i++) {
        const hm_feature_place *place = &r->places.list[i];
        const hm_window cell = {(int64_t)place->x, (int64_t)place->y, 1, 1};
        uint8_t code, inside = 0;
        if (!hm_place_is_in(place, whole))
            continue;
        if (!hm_report_progress(progress, (double)i / (double)r->places.count, error) ||
            (labels && !hm_labels_read(labels, cell, &inside, error)) ||
            !hm_map_read_codes(map, cell, &r->shown.codes, &code, error))
            return false;
        if (inside != HM_NO_CLASS)
            points[(*count)++] = (hm_sample_point){r->stratum_field < 0 ? code : place->value / 256,
                                                   (uint8_t)(place->value % 256), code,
                                                   .cell = cell.y * whole.width + cell.x};
    }
    return true;
}

/* Maps with the same digest show the same land. */
static hm_digest name_land(const hm_map *map)
{
    double g[6];
    OGRSpatialReferenceH crs = hm_known_crs(GDALGetSpatialRef(map->dataset));
    const char *text = GDALGetDescription(map->dataset);
    if (crs && GDALGetGeoTransform(map->dataset, g) == CE_None)
        text = CPLSPrintf("%.9g %.9g %.9g %lld %lld %.900s", g[0], g[3], g[1],
                          (long long)map->grid.width, (long long)map->grid.height, OSRGetName(crs));
    return hm_sha256(text, strlen(text));
}

static bool pool(reading *r, hm_map *map, hm_sample_point *points, size_t count, hm_assessment *a,
                 hm_error *error)
{
    uint8_t table[HM_NO_CLASS + 1];
    if (!hm_classes_of_map(map->dataset, &r->shown.codes, r->file->classes, table, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        hm_sample_point point = points[i];
        point.mapped = table[point.mapped];
        hm_confusion_add(&a->confusion, point.reference, point.mapped, 1, 0);
        if (point.mapped == HM_NO_CLASS)
            continue;
        points[kept++] = point;
        r->strata[point.stratum].points++;
        r->strata[point.stratum].unmapped -= r->strata[point.stratum].unmapped > 0;
    }
    for (int h = 0; r->stratum_field < 0 && h < r->stratum_count; h++)
        if (!r->shown.cells[h] || table[h] == HM_NO_CLASS)
            r->strata[h].area = 0;
    hm_sample_file file = {r->file->name,    name_land(map), 0,   r->strata,
                           r->stratum_count, points,         kept};
    for (int64_t y = 0; map->has_areas && y < map->grid.height; y++)
        file.land_area += hm_map_area(map, 0, map->grid.width, y);
    return hm_pool_sample(&a->strata, &file, error);
}

static bool check_options(const hm_label_file *file, bool has_strata, hm_error *error)
{
    if (file->field < 0)
        return hm_fail(error, "a stratified sample is points with a class: %s %s", file->name,
                       file->layer ? "needs --field" : "is a raster");
    if (has_strata && file->options->area)
        return hm_fail(error,
                       "the strata of %s were measured when it was drawn, so --area cannot change "
                       "them: give --area to hamlet sample",
                       file->name);
    return !file->options->buffer.given ||
           hm_fail(error, "each point of a stratified sample is one cell: leave out --buffer");
}

bool hm_compare_points(hm_assessment *a, hm_map *map, const hm_label_file *file, bool stratified,
                       const hm_progress *progress, hm_error *error)
{
    reading *r = hm_allocate(1, sizeof *r, error);
    if (!r)
        return false;
    r->file = file;
    bool ok = find_fields(r, stratified, error);
    const bool has_strata = r->stratum_field >= 0;
    a->confusion.has_areas &= map->has_areas || has_strata;

    hm_progress_part part;
    const double split = has_strata ? 0 : 0.9;
    hm_labels *within = NULL; /* only to tell which points are in the area */
    hm_sample_point *points = NULL;
    size_t count = 0;
    ok = ok && check_options(file, has_strata, error) && list_strata(r, error) &&
         hm_read_places(file, &map->grid, 0, value_of, r, &r->places, error) &&
         (!file->options->area || (within = hm_labels_open(file, &map->grid, error))) &&
         (has_strata || hm_map_limit(map, file->options->area, error)) &&
         (has_strata || hm_measure_classes(&r->shown, map, NULL, NULL, NULL,
                                           hm_part_of(&part, progress, 0, split), error));
    if (ok && !has_strata)
        take_map_strata(r);
    ok = ok && (points = hm_allocate(r->places.count + 1, sizeof *points, error)) &&
         look_up(r, map, within, points, &count, hm_part_of(&part, progress, split, 1), error) &&
         pool(r, map, points, count, a, error);
    if (ok && !file->options->area && (int64_t)count < r->labelled)
        hm_warn_caller(
            "%lld points of %s lie outside the map, so the figures are for the land that it shows",
            (long long)r->labelled - (long long)count, file->name);
    hm_labels_close(within);
    free(points);
    free(r->places.list);
    free(r);
    return ok;
}
