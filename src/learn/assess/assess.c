#include "learn/assess/assess.h"

#include <stdlib.h>

#include <cpl_string.h>

#include "base/context.h"
#include "formats/inputs.h"
#include "learn/assess/compare.h"
#include "learn/assess/map_classes.h"

static bool find_classes(char *const *names, int pair_count, const hm_label_options *options,
                         hm_classes *classes, hm_error *error)
{
    char **references = NULL;
    classes->names_are_not_kept = true;
    bool ok = !options->classes || hm_classes_parse(classes, options->classes, error);
    for (char *const *pair = names; ok && pair < names + 2 * (size_t)pair_count; pair += 2) {
        GDALDatasetH map = hm_open_raster(pair[0], error);
        ok = map && hm_check_class_raster(map, error) && hm_check_not_imagery(map, error) &&
             hm_take_map_classes(classes, map, error);
        if (map)
            GDALClose(map);
        references = CSLAddString(references, pair[1]);
    }
    ok = ok && hm_gather_classes(references, options, classes, error);
    CSLDestroy(references);
    return ok;
}

static bool assess_pair(hm_assessment *a, const hm_assess_options *options, char *const names[2],
                        const hm_progress *progress, hm_error *error)
{
    const int64_t before = hm_confusion_total(&a->confusion);
    hm_map map;
    hm_labels *labels = NULL;
    if (hm_map_open(&map, names[0], options->pixel_size.value, error))
        labels = hm_labels_open(names[1], &options->labels, &map.grid, &a->classes, error);
    const bool ok =
        labels && hm_compare_cells(&map, labels, &a->classes, &a->confusion, progress, error);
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
        hm_warn_caller("the reference has only one class (in a raster, nodata is unknown, and so "
                       "is 255 unless --classes 0,255 makes it settlement)");
    return present > 0 ||
           hm_fail(error, "no cell is both mapped and labelled: %s",
                   confusion->unmapped ? "the map is nodata wherever there are labels"
                                       : "labels must cover at least half of a cell");
}

static bool score(hm_assessment *a, hm_error *error)
{
    hm_scoring scoring;
    return check_reference(&a->confusion, error) &&
           hm_choose_scoring(&a->confusion, &a->classes, &scoring, error) &&
           hm_confusion_merge(&a->confusion, scoring.reference, scoring.map, error);
}

hm_assessment *hm_assess(char *const *names, int pair_count, const hm_assess_options *options,
                         const hm_progress *progress, hm_error *error)
{
    hm_assessment *a = hm_allocate(1, sizeof *a, error);
    if (!a)
        return NULL;
    a->confusion.has_areas = true;
    bool ok = find_classes(names, pair_count, &options->labels, &a->classes, error);
    for (int i = 0; ok && i < pair_count; i++) {
        hm_progress_part part;
        hm_part_of(&part, progress, (double)i / pair_count, (double)(i + 1) / pair_count);
        ok = assess_pair(a, options, names + 2 * (size_t)i, &part.progress, error);
    }
    if (ok && score(a, error) && hm_report_progress(progress, 1, error))
        return a;
    hm_assessment_free(a);
    return NULL;
}

void hm_assessment_free(hm_assessment *assessment)
{
    if (assessment)
        hm_classes_free(&assessment->classes);
    free(assessment);
}
