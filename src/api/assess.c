/* hamlet assess: a map's accuracy against reference labels. */
#include <limits.h>
#include <stdlib.h>

#include <cpl_string.h>

#include "api/command.h"
#include "learn/accuracy.h"
#include "learn/label_raster.h"
#include "learn/map.h"

enum { CHUNK = 256 }; /* cells along the side of what is compared at once */

typedef struct settings {
    hm_label_options labels;
    hm_number pixel_size;
} settings;

typedef struct assessment {
    hm_confusion confusion;
    hm_classes classes;
    uint8_t reference[CHUNK * CHUNK], mapped[CHUNK * CHUNK];
} assessment;

/* The box around the labelled cells, so that a lazy map computes no more than it must. */
static hm_window labelled_part(hm_window chunk, const uint8_t *reference)
{
    int64_t left = chunk.width, top = chunk.height, right = 0, bottom = 0;
    for (int64_t y = 0; y < chunk.height; y++) {
        for (int64_t x = 0; x < chunk.width; x++) {
            if (reference[y * chunk.width + x] != HM_NO_CLASS) {
                left = hm_min(left, x), right = hm_max(right, x + 1);
                top = hm_min(top, y), bottom = y + 1;
            }
        }
    }
    return (hm_window){chunk.x + left, chunk.y + top, hm_max(right - left, 0),
                       hm_max(bottom - top, 0)};
}

static bool compare_chunk(assessment *a, hm_map *map, hm_labels *labels, hm_window chunk,
                          hm_error *error)
{
    if (!hm_labels_read(labels, chunk, a->reference, error))
        return false;
    const hm_window part = labelled_part(chunk, a->reference);
    if (hm_window_area(part) && !hm_read_classes(map->dataset, part, a->mapped, error))
        return false;
    for (int64_t y = part.y; y < part.y + part.height; y++) {
        for (int64_t x = part.x; x < part.x + part.width; x++) {
            const int reference = a->reference[(y - chunk.y) * chunk.width + x - chunk.x];
            const int mapped = a->mapped[(y - part.y) * part.width + x - part.x];
            if (reference == HM_NO_CLASS || mapped == HM_NO_CLASS) {
                a->confusion.unmapped += reference != HM_NO_CLASS;
                continue;
            }
            const double area = hm_map_area(map, x, x + 1, y);
            a->confusion.cells[reference][mapped]++;
            a->confusion.reference_area[reference] += area;
            a->confusion.map_area[mapped] += area;
        }
    }
    return true;
}

static bool compare(assessment *a, hm_map *map, hm_labels *labels, const hm_progress *progress,
                    hm_error *error)
{
    const hm_window extent = hm_labels_extent(labels);
    int64_t done = 0;
    for (int64_t y = extent.y / CHUNK * CHUNK; y < extent.y + extent.height; y += CHUNK) {
        for (int64_t x = extent.x / CHUNK * CHUNK; x < extent.x + extent.width; x += CHUNK) {
            const hm_window chunk = hm_window_intersect((hm_window){x, y, CHUNK, CHUNK}, extent);
            const double share = (double)done / (double)hm_max(hm_window_area(extent), 1);
            if (!hm_report_progress(progress, share, error) ||
                !compare_chunk(a, map, labels, chunk, error))
                return false;
            done += hm_window_area(chunk);
        }
    }
    return hm_report_progress(progress, 1, error);
}

/* A reference's names are looked up among the map's. */
static bool take_class_names(hm_classes *classes, GDALDatasetH map, hm_error *error)
{
    char **names = GDALGetRasterCategoryNames(GDALGetRasterBand(map, 1));
    for (int i = 0; i < hm_min(CSLCount(names), HM_MAX_CLASSES); i++) {
        if (!*names[i])
            continue;
        if (classes->closed && classes->names[i] && !EQUAL(classes->names[i], names[i]))
            return hm_fail(error,
                           "class %d is '%s' in %s and '%s' in an earlier map: assess them "
                           "apart, or name the classes with --classes",
                           i, names[i], GDALGetDescription(map), classes->names[i]);
        CPLFree(classes->names[i]);
        classes->names[i] = CPLStrdup(names[i]);
    }
    classes->closed = classes->closed || CSLCount(names) > 1;
    return true;
}

static bool assess_pair(assessment *a, const settings *s, char *const names[2],
                        const hm_progress *progress, hm_error *error)
{
    const int64_t before = hm_confusion_total(&a->confusion);
    hm_map map;
    hm_labels *labels = NULL;
    if (hm_map_open(&map, names[0], s->pixel_size.value, error) &&
        (s->labels.classes || take_class_names(&a->classes, map.dataset, error)))
        labels = hm_labels_open(names[1], &s->labels, &map.grid, &a->classes, error);
    const bool ok = labels && compare(a, &map, labels, progress, error);
    a->confusion.has_areas = a->confusion.has_areas && map.has_areas;
    hm_labels_close(labels);
    hm_map_close(&map);
    if (ok && before > 0 && hm_confusion_total(&a->confusion) == before)
        hm_warn_caller("no cell is both mapped in %s and labelled in %s", names[0], names[1]);
    return ok;
}

static bool check_reference(const hm_confusion *confusion, hm_error *error)
{
    int present = 0;
    for (int reference = 0; reference < HM_MAX_CLASSES; reference++) {
        int64_t cells = 0;
        for (int mapped = 0; mapped < HM_MAX_CLASSES; mapped++)
            cells += confusion->cells[reference][mapped];
        present += cells > 0;
    }
    if (present == 1)
        hm_warn_caller(
            "the reference has only one class (in a raster, nodata and 255 are unknown)");
    return present > 0 ||
           hm_fail(error, "no cell is both mapped and labelled: %s",
                   confusion->unmapped ? "the map is nodata wherever there are labels"
                                       : "labels must cover at least half of a cell");
}

static bool run(void *context, hm_call *call, hm_error *error)
{
    const settings *s = context;
    const int count = call->operand_count;
    if (count % 2)
        return hm_fail(error, "%s has no reference: give pairs of MAP REFERENCE",
                       call->operands[count - 1]);
    assessment *a = hm_allocate(1, sizeof *a, error);
    if (!a)
        return false;
    a->confusion.has_areas = true;

    bool ok = true;
    for (int i = 0; ok && i < count; i += 2) {
        hm_progress_part part;
        hm_part_of(&part, call->progress, (double)i / count, (double)(i + 2) / count);
        ok = assess_pair(a, s, call->operands + i, &part.progress, error);
    }
    ok = ok && check_reference(&a->confusion, error);
    if (ok) {
        hm_print_accuracy(call->report, &a->confusion, &a->classes);
        hm_describe_accuracy(call->result, &a->confusion, &a->classes);
    }
    hm_classes_free(&a->classes);
    free(a);
    return ok;
}

static const hm_flag flags[] = {HM_LABEL_FLAGS(offsetof(settings, labels)),
                                HM_PIXEL_SIZE_FLAG(offsetof(settings, pixel_size)),
                                {"json", HM_FLAG_JSON, 0, NULL, "print JSON, not a table", 0, 0},
                                {0}};

const hm_command hm_assess_command = {
    .name = "assess",
    .summary = "measure a map's accuracy against reference labels",
    .usage = "MAP REFERENCE [MAP REFERENCE ...]",
    .description = "Compares maps with reference labels, cell by cell, pooling all the pairs. A\n"
                   "reference is a raster (0 other, 1 settlement, further classes from 2, nodata\n"
                   "unknown) or a vector layer, on any grid and in any CRS.",
    .least_operands = 2,
    .most_operands = INT_MAX,
    .flags = flags,
    .settings_size = sizeof(settings),
    .run = run};
