#include "learn/assess/compare.h"

#include <stdlib.h>
#include <string.h>

#include "learn/assess/map_classes.h"

enum { CHUNK = 256 };                      /* cells along the side of what is compared at once */
enum { MOST_CELLS_FOR_OBJECTS = 1 << 28 }; /* at two bytes each */

/* What a map's values mean is known only once all are seen, so they are counted by their codes. */
typedef struct tally {
    hm_map *map;
    const hm_label_file *file;
    hm_labels *labels;
    hm_codes codes;
    int64_t cells[HM_MAX_CLASSES][HM_NO_CLASS + 1]; /* by reference class, then by code */
    double areas[HM_MAX_CLASSES][HM_NO_CLASS + 1];
    int64_t seen[HM_NO_CLASS + 1]; /* cells with or without a label */
    hm_feature_places footprints;  /* these and the planes are only for counting objects */
    hm_object_plane plane;
    uint8_t *plane_codes;
    uint8_t reference[CHUNK * CHUNK], mapped[CHUNK * CHUNK];
} tally;

/* The box around the labelled cells, so that a lazy map computes no more than it must. */
static hm_window labelled_part(hm_window chunk, const uint8_t *reference)
{
    hm_window part = {0};
    for (int64_t y = chunk.y; y < chunk.y + chunk.height; y++)
        for (int64_t x = chunk.x; x < chunk.x + chunk.width; x++)
            if (*reference++ != HM_NO_CLASS)
                part = hm_window_unite(part, (hm_window){x, y, 1, 1});
    return part;
}

static bool compare_chunk(tally *t, hm_window chunk, hm_error *error)
{
    hm_map *map = t->map;
    if (!hm_labels_read(t->labels, chunk, t->reference, error))
        return false;
    const hm_window part = labelled_part(chunk, t->reference), all = t->plane.window;
    if (hm_window_area(part) && !hm_map_read_codes(map, part, &t->codes, t->mapped, error))
        return false;
    for (int64_t y = part.y; y < part.y + part.height; y++) {
        for (int64_t x = part.x; x < part.x + part.width; x++) {
            const int reference = t->reference[(y - chunk.y) * chunk.width + x - chunk.x];
            const uint8_t code = t->mapped[(y - part.y) * part.width + x - part.x];
            t->seen[code]++;
            if (reference == HM_NO_CLASS)
                continue;
            t->cells[reference][code]++;
            t->areas[reference][code] += hm_map_area(map, x, x + 1, y);
            if (t->plane.flags && code != HM_NO_CLASS) {
                const int64_t at = (y - all.y) * all.width + x - all.x;
                t->plane.flags[at] = HM_IS_COMPARED | (reference ? HM_IS_IN_REFERENCE : 0);
                t->plane_codes[at] = code;
            }
        }
    }
    return true;
}

static bool compare_chunks(tally *t, const hm_progress *progress, hm_error *error)
{
    const hm_window extent = t->plane.window;
    int64_t done = 0;
    for (int64_t y = extent.y / CHUNK * CHUNK; y < extent.y + extent.height; y += CHUNK) {
        for (int64_t x = extent.x / CHUNK * CHUNK; x < extent.x + extent.width; x += CHUNK) {
            const hm_window chunk = hm_window_intersect((hm_window){x, y, CHUNK, CHUNK}, extent);
            const double share = (double)done / (double)hm_max(hm_window_area(extent), 1);
            if (!hm_report_progress(progress, share, error) || !compare_chunk(t, chunk, error))
                return false;
            done += hm_window_area(chunk);
        }
    }
    return true;
}

static int64_t labelled_cells(const tally *t, int code)
{
    int64_t cells = 0;
    for (int row = 0; row < HM_MAX_CLASSES; row++)
        cells += t->cells[row][code];
    return cells;
}

/* A code that lies only on cells with no label need not mean anything. */
static bool find_classes(const tally *t, uint8_t table[HM_NO_CLASS + 1], hm_error *error)
{
    hm_codes scored = {0};
    int places[HM_MAX_CLASSES] = {0};
    for (int code = 0; code < t->codes.count; code++) {
        if (labelled_cells(t, code) || t->codes.list[code] == 1) {
            places[scored.count] = code;
            scored.list[scored.count++] = t->codes.list[code];
        }
    }
    uint8_t found[HM_NO_CLASS + 1];
    if (!hm_classes_of_map(t->map->dataset, &scored, t->file->classes, found, error))
        return false;
    memset(table, HM_NO_CLASS, HM_NO_CLASS + 1);
    for (int i = 0; i < scored.count; i++)
        table[places[i]] = found[i];
    return true;
}

/* Replaces what was seen beside the points by an even spread of the land that they span. */
static bool see_the_land(tally *t, hm_error *error)
{
    enum { SIDE = 32, MOST_WINDOWS = 32 };
    const hm_window all = t->plane.window;
    const int64_t step_x = hm_max(all.width / MOST_WINDOWS, SIDE);
    const int64_t step_y = hm_max(all.height / MOST_WINDOWS, SIDE);
    memset(t->seen, 0, sizeof t->seen);
    for (int64_t y = all.y; y < all.y + all.height; y += step_y) {
        for (int64_t x = all.x; x < all.x + all.width; x += step_x) {
            const hm_window window = hm_window_intersect((hm_window){x, y, SIDE, SIDE}, all);
            if (!hm_map_read_codes(t->map, window, &t->codes, t->mapped, error))
                return false;
            for (int64_t i = 0; i < hm_window_area(window); i++)
                t->seen[t->mapped[i]]++;
        }
    }
    return true;
}

/* Points that were drawn evenly fall on each class about as often as the map has it. */
static bool check_spread(tally *t, const uint8_t *table, hm_error *error)
{
    enum { FEWEST_POINTS = 20, DEVIATIONS = 4 };
    if (!hm_map_is_lazy(t->map) && !see_the_land(t, error))
        return false;
    double points = 0, cells = 0;
    for (int code = 0; code < t->codes.count; code++)
        points += (double)labelled_cells(t, code), cells += (double)t->seen[code];
    for (int code = 0; points >= FEWEST_POINTS && code < t->codes.count; code++) {
        const double drawn = (double)labelled_cells(t, code) / points;
        const double share = (double)t->seen[code] / cells;
        if (table[code] == HM_NO_CLASS ||
            !(drawn - share > DEVIATIONS * sqrt(share * (1 - share) / points) + 1 / points))
            continue;
        return hm_fail(
            error,
            "%.0f%% of the points of %s lie on %s, which is about %.2g%% of the map, so "
            "the figures would be biased: if the points were drawn class by class, add "
            "--stratified, and if they were chosen by hand, draw others with hamlet sample",
            100 * drawn, t->file->name, hm_class_name(t->file->classes, table[code]), 100 * share);
    }
    return true;
}

static bool count_objects(tally *t, const uint8_t *table, hm_objects *objects, hm_error *error)
{
    const int settlement = hm_classes_settlement(t->file->classes);
    for (int64_t i = 0; i < hm_window_area(t->plane.window); i++)
        if (t->plane.flags[i] && table[t->plane_codes[i]] == settlement)
            t->plane.flags[i] |= HM_IS_MAPPED;
    return hm_count_objects(t->map, t->plane, &t->footprints, objects, error);
}

/* Of the first geometry; -1 for a raster. */
static int dimension_of(const hm_label_file *file)
{
    if (!file->layer)
        return -1;
    OGR_L_ResetReading(file->layer);
    int dimension = -1;
    for (OGRFeatureH feature; dimension < 0 && (feature = OGR_L_GetNextFeature(file->layer));
         OGR_F_Destroy(feature))
        if (OGR_F_GetGeometryRef(feature))
            dimension = OGR_G_GetDimension(OGR_F_GetGeometryRef(feature));
    return dimension;
}

static bool holds_255(GDALDatasetH raster)
{
    double range[2] = {0};
    GDALComputeRasterMinMax(GDALGetRasterBand(raster, 1), TRUE, range);
    return range[1] == 255;
}

static bool prepare_objects(tally *t, hm_assessment *a, int dimension, hm_error *error)
{
    const size_t cells = (size_t)hm_window_area(t->plane.window);
    a->has_objects &= (dimension == 0 || dimension == 2) && t->file->field < 0 && t->map->has_areas;
    if (a->has_objects && cells > MOST_CELLS_FOR_OBJECTS) {
        hm_warn_caller("%s spans too much land for its buildings to be counted: choose a part with "
                       "--area",
                       t->file->name);
        a->has_objects = false;
    }
    return !a->has_objects ||
           (hm_read_places(t->file, &t->map->grid, 0, NULL, NULL, &t->footprints, error) &&
            (t->plane.flags = hm_allocate(cells, 1, error)) &&
            (t->plane_codes = hm_allocate(cells, 1, error)));
}

static bool compare(tally *t, hm_assessment *a, const hm_progress *progress, hm_error *error)
{
    const hm_label_file *file = t->file;
    const int dimension = dimension_of(file);
    const bool of_points = dimension == 0 && file->field >= 0 && file->options->buffer.value == 0;
    uint8_t table[HM_NO_CLASS + 1];
    t->plane.window = hm_labels_extent(t->labels);
    if (!prepare_objects(t, a, dimension, error) || !compare_chunks(t, progress, error) ||
        !find_classes(t, table, error) || (of_points && !check_spread(t, table, error)))
        return false;
    for (int row = 0; row < HM_MAX_CLASSES; row++)
        for (int code = 0; code <= HM_NO_CLASS; code++)
            hm_confusion_add(&a->confusion, row, table[code], t->cells[row][code],
                             t->areas[row][code]);
    a->reference_lacks_a_code |=
        !file->layer && (hm_has_nodata_0(file->dataset) ||
                         (!hm_reference_cells(&a->confusion, 1) && holds_255(file->dataset)));
    return !a->has_objects || count_objects(t, table, &a->objects, error);
}

bool hm_compare_cells(hm_assessment *assessment, hm_map *map, const hm_label_file *file,
                      const hm_progress *progress, hm_error *error)
{
    tally *t = hm_allocate(1, sizeof *t, error);
    if (!t)
        return false;
    t->map = map;
    t->file = file;
    t->labels = hm_labels_open(file, &map->grid, error);
    const bool ok = t->labels && compare(t, assessment, progress, error);
    hm_labels_close(t->labels);
    free(t->footprints.list);
    free(t->plane.flags);
    free(t->plane_codes);
    free(t);
    return ok;
}
