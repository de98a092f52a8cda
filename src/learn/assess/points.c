#include "learn/assess/points.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "learn/assess/map_classes.h"
#include "learn/census.h"
#include "learn/places.h"

/* One map and its sample. A place's value is its stratum x 256 + its class. */
typedef struct reading {
    const hm_label_file *file;
    const hm_classes *classes;
    int stratum_field, area_field; /* -1 if the strata are the map's classes */
    hm_stratum strata[HM_MAX_CLASSES];
    int stratum_count;
    int64_t labelled;
    hm_error fault; /* the first that was found in the fields */
    hm_feature_places places;
    hm_census census;
} reading;

static int field_of(const hm_label_file *file, const char *name)
{
    return OGR_FD_GetFieldIndex(OGR_L_GetLayerDefn(file->layer), name);
}

/* A Shapefile cuts the name short. */
static int area_field_of(const hm_label_file *file)
{
    const int field = field_of(file, "stratum_area_m2");
    return field >= 0 ? field : field_of(file, "stratum_ar");
}

bool hm_has_strata(const hm_label_file *file, const char *name)
{
    if (!file->layer || field_of(file, "stratum") < 0 || area_field_of(file) < 0)
        return false;
    bool found = false;
    OGR_L_ResetReading(file->layer);
    for (OGRFeatureH feature; !found && (feature = OGR_L_GetNextFeature(file->layer));
         OGR_F_Destroy(feature))
        found = *hm_label_of(feature, area_field_of(file));
    if (!found)
        hm_warn_caller(
            "the points of %s have no stratum_area_m2, like those of sample --uncertain: "
            "they are no random sample, and do not tell the map's accuracy",
            name);
    return found;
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

static int class_of(const reading *r, OGRFeatureH feature)
{
    const char *label = hm_label_of(feature, r->file->field);
    return *label ? hm_classes_find(r->classes, label) : HM_NO_CLASS;
}

static int value_of(const void *context, OGRFeatureH feature)
{
    reading *r = (reading *)context;
    const int number = class_of(r, feature);
    if (number == HM_NO_CLASS)
        return -1;
    return r->stratum_field < 0 ? number : 256 * find_stratum(r, feature) + number;
}

/* Even a stratum whose points are all unlabelled, or off the map, must be known of. */
static bool list_strata(reading *r, const char *name, hm_error *error)
{
    OGR_L_ResetReading(r->file->layer);
    for (OGRFeatureH feature; (feature = OGR_L_GetNextFeature(r->file->layer));
         OGR_F_Destroy(feature)) {
        OGRGeometryH geometry = OGR_F_GetGeometryRef(feature);
        if (!geometry || OGR_G_IsEmpty(geometry))
            continue;
        r->labelled += class_of(r, feature) != HM_NO_CLASS;
        if (r->stratum_field >= 0)
            find_stratum(r, feature);
    }
    if (r->labelled == 0)
        return hm_fail(error, "no point of %s has a class yet: type settlement or other for each",
                       name);
    return !*r->fault.message || hm_fail(error, "%s: %s", name, r->fault.message);
}

static void take_map_strata(reading *r)
{
    for (int h = 0; h < r->census.codes.count; h++) {
        r->strata[h].area = r->census.areas[h];
        CPLsnprintf(r->strata[h].name, sizeof r->strata[h].name, "%.17g", r->census.codes.list[h]);
    }
    r->stratum_count = r->census.codes.count;
}

/* In the order of the map's blocks, so that each is read or computed once. */
static int compare_places(const void *left, const void *right)
{
    const hm_feature_place *a = left, *b = right;
    const int64_t rows = (int64_t)a->y / 128 - (int64_t)b->y / 128;
    return rows ? (rows > 0) - (rows < 0) : (a->x > b->x) - (a->x < b->x);
}

static int compare_strata(const void *a, const void *b)
{
    return ((const hm_sample_point *)a)->stratum - ((const hm_sample_point *)b)->stratum;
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
            !hm_read_codes(map->dataset, cell, &r->census.codes, &code, error))
            return false;
        if (inside != HM_NO_CLASS)
            points[(*count)++] = (hm_sample_point){r->stratum_field < 0 ? code : place->value / 256,
                                                   (uint8_t)(place->value % 256), code};
    }
    qsort(points, *count, sizeof *points, compare_strata);
    return true;
}

static bool add_stratum(hm_strata *strata, hm_stratum stratum, const char *name, hm_error *error)
{
    if (stratum.points == 0)
        return hm_fail(error,
                       "no point of %s in stratum %s is both labelled and on the map, so nothing "
                       "is known of that land: label some of each stratum",
                       name, stratum.name);
    if (stratum.points == 1)
        hm_warn_caller("stratum %s of %s has one point, so the intervals leave out its uncertainty",
                       stratum.name, name);
    if (!hm_reserve(&strata->list, &strata->capacity, strata->count + 1, sizeof stratum, error))
        return false;
    strata->list[strata->count++] = stratum;
    return true;
}

static bool pool(reading *r, hm_map *map, const char *name, const hm_sample_point *points,
                 size_t count, hm_strata *strata, hm_confusion *confusion, hm_error *error)
{
    uint8_t table[HM_NO_CLASS + 1];
    if (!hm_classes_of_map(map->dataset, &r->census.codes, r->classes, table, error) ||
        !hm_reserve(&strata->points, &strata->point_capacity, strata->point_count + count,
                    sizeof *points, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const hm_sample_point point = {0, points[i].reference, table[points[i].mapped]};
        hm_confusion_add(confusion, point.reference, point.mapped, 1, 0);
        if (point.mapped != HM_NO_CLASS) {
            strata->points[strata->point_count++] = point;
            r->strata[points[i].stratum].points++;
        }
    }
    for (int h = 0; h < r->stratum_count; h++) {
        const bool is_empty =
            r->stratum_field < 0 && (!r->census.cells[h] || table[h] == HM_NO_CLASS);
        if (!is_empty && !add_stratum(strata, r->strata[h], name, error))
            return false;
    }
    return true;
}

static bool check_options(const hm_label_file *file, const char *name, bool has_strata,
                          const hm_label_options *options, hm_error *error)
{
    if (file->field < 0)
        return hm_fail(error, "a stratified sample is points with a class: %s %s", name,
                       file->layer ? "needs --field" : "is a raster");
    if (has_strata && options->area)
        return hm_fail(error,
                       "the strata of %s were measured when it was drawn, so --area cannot change "
                       "them: give --area to hamlet sample",
                       name);
    return !options->buffer.given ||
           hm_fail(error, "each point of a stratified sample is one cell: leave out --buffer");
}

bool hm_compare_points(hm_map *map, const hm_label_file *file, const char *name, bool has_strata,
                       const hm_label_options *options, const hm_classes *classes,
                       hm_strata *strata, hm_confusion *confusion, const hm_progress *progress,
                       hm_error *error)
{
    reading *r = check_options(file, name, has_strata, options, error)
                     ? hm_allocate(1, sizeof *r, error)
                     : NULL;
    if (!r)
        return false;
    r->file = file;
    r->classes = classes;
    r->stratum_field = has_strata ? field_of(file, "stratum") : -1;
    r->area_field = area_field_of(file);

    hm_progress_part part;
    const double split = has_strata ? 0 : 0.9;
    hm_labels *within = NULL; /* only to tell which points are in the area */
    hm_sample_point *points = NULL;
    size_t count = 0;
    bool ok =
        list_strata(r, name, error) &&
        hm_read_places(name, file->layer, &map->grid, 0, value_of, r, &r->places, error) &&
        (!options->area || (within = hm_labels_open(name, options, &map->grid, classes, error))) &&
        (has_strata || hm_take_census(map, options->area, &r->census, NULL, NULL,
                                      hm_part_of(&part, progress, 0, split), error));
    if (ok && !has_strata)
        take_map_strata(r);
    ok = ok && (points = hm_allocate(r->places.count + 1, sizeof *points, error)) &&
         look_up(r, map, within, points, &count, hm_part_of(&part, progress, split, 1), error) &&
         pool(r, map, name, points, count, strata, confusion, error);
    if (ok && !options->area && (int64_t)count < r->labelled)
        hm_warn_caller("%lld points of %s lie outside the map, and are left out",
                       (long long)r->labelled - (long long)count, name);
    hm_labels_close(within);
    free(points);
    free(r->places.list);
    free(r);
    return ok;
}
