#include "learn/assess/assess.h"

#include <stdlib.h>

#include <cpl_string.h>

#include "base/context.h"
#include "kernels/class_names.h"
#include "learn/assess/compare.h"
#include "learn/assess/map_classes.h"
#include "learn/assess/points.h"

/* Against a map that names no classes, a slip or a remark would be scored as other land. */
static bool check_words(const hm_classes *classes, hm_error *error)
{
    for (int k = 0;
         classes->origin == HM_CLASSES_OF_LABELS && classes->by_name && k < HM_MAX_CLASSES; k++)
        if (classes->names[k] && k != hm_classes_settlement(classes) &&
            hm_kind_of_class(classes->names[k]) == HM_UNKNOWN_KIND)
            return hm_fail(error,
                           "cannot tell whether '%s' is settlement: mend or empty such labels, or "
                           "list the classes with --classes, such as field+forest,huts",
                           classes->names[k]);
    return true;
}

static bool find_classes(char *const *names, int pair_count, const hm_label_options *options,
                         hm_classes *classes, hm_error *error)
{
    char **references = NULL;
    classes->names_are_not_kept = true;
    bool ok = !options->classes || hm_classes_parse(classes, options->classes, error);
    for (char *const *pair = names; ok && pair < names + 2 * (size_t)pair_count; pair += 2) {
        hm_map map;
        ok = hm_map_open(&map, pair[0], 0, error) &&
             hm_check_class_raster(map.dataset, map.name, error) &&
             hm_check_not_imagery(map.dataset, error) &&
             hm_take_map_classes(classes, map.dataset, error);
        hm_map_close(&map);
        references = CSLAddString(references, pair[1]);
    }
    ok =
        ok && hm_gather_classes(references, options, classes, error) && check_words(classes, error);
    CSLDestroy(references);
    return ok;
}

static bool compare(hm_assessment *a, hm_map *map, const hm_label_file *file, bool stratified,
                    const hm_progress *progress, hm_error *error)
{
    const bool weighted = hm_is_sample(file->layer) || stratified;
    if (hm_confusion_total(&a->confusion) > 0 && weighted != (a->strata.count > 0))
        return hm_fail(error,
                       "stratified samples cannot be pooled with other references: assess %s "
                       "apart",
                       file->name);
    a->confusion.has_areas &= map->has_areas || weighted;
    a->has_objects &= !weighted;
    a->map_lacks_0 |= hm_has_nodata_0(map->dataset);
    return weighted ? hm_compare_points(a, map, file, stratified, progress, error)
                    : hm_compare_cells(a, map, file, progress, error);
}

static bool assess_pair(hm_assessment *a, const hm_assess_options *options, char *const names[2],
                        const hm_progress *progress, hm_error *error)
{
    hm_map map;
    hm_label_file file = {0};
    const bool ok = hm_map_open(&map, names[0], options->pixel_size.value, error) &&
                    hm_label_file_open(&file, names[1], &options->labels, &a->classes, error) &&
                    compare(a, &map, &file, options->stratified, progress, error);
    hm_label_file_close(&file);
    hm_map_close(&map);
    return ok;
}

static bool check_coverage(const hm_assessment *a, hm_error *error)
{
    const hm_confusion *confusion = &a->confusion;
    int labelled = 0, mapped = 0;
    for (int k = 0; k < HM_MAX_CLASSES; k++)
        labelled += hm_reference_cells(confusion, k) > 0,
            mapped += hm_mapped_cells(confusion, k) > 0;
    if (labelled == 0)
        return hm_fail(error, "no cell is both mapped and labelled: %s",
                       confusion->unmapped ? "the map is nodata wherever there are labels"
                                           : "labels must cover at least half of a cell");
    if (mapped == 1 && a->map_lacks_0)
        return hm_fail(error, "the map has one class, and 0 as its nodata, so what it has missed "
                              "cannot be seen: unset that with gdal_edit.py -unsetnodata");
    if (a->strata.count == 1 && hm_mapped_cells(confusion, hm_classes_settlement(&a->classes)) ==
                                    hm_confusion_total(confusion))
        return hm_fail(error, "every point lies on the map's built-up land, so what it has missed "
                              "cannot be seen: the sample needs points of every stratum");
    if (labelled == 1 && a->reference_lacks_a_code)
        return hm_fail(error, "the reference has only one class, since its nodata and 255 are "
                              "unknown: unset a nodata of 0 with gdal_edit.py -unsetnodata, or if "
                              "255 is settlement, add --classes 0,255");
    if (labelled == 1)
        hm_warn_caller("the reference has only one class, so it shows only one kind of mistake");
    return true;
}

static bool score(hm_assessment *a, hm_error *error)
{
    hm_scoring scoring;
    if (!hm_finish_strata(&a->strata, error) || !check_coverage(a, error) ||
        !hm_choose_scoring(&a->confusion, &a->classes, &scoring, error))
        return false;
    for (size_t i = 0; i < a->strata.point_count; i++) {
        hm_sample_point *point = &a->strata.points[i];
        point->reference = scoring.reference[point->reference];
        point->mapped = scoring.map[point->mapped];
    }
    const int settlement = hm_classes_settlement(&a->classes);
    hm_warn_of_narrow_interval(&a->strata, settlement, hm_class_name(&a->classes, settlement));
    return hm_confusion_merge(&a->confusion, scoring.reference, scoring.map, error);
}

hm_interval hm_assessed(const hm_assessment *a, hm_figure figure, int class_number)
{
    if ((figure == HM_REFERENCE_AREA || figure == HM_MAP_AREA) && !a->confusion.has_areas)
        return (hm_interval){NAN, NAN};
    return a->strata.count
               ? hm_estimate_figure(&a->strata, figure, class_number)
               : (hm_interval){hm_confusion_figure(&a->confusion, figure, class_number), NAN};
}

hm_assessment *hm_assess(char *const *names, int pair_count, const hm_assess_options *options,
                         const hm_progress *progress, hm_error *error)
{
    hm_assessment *a = hm_allocate(1, sizeof *a, error);
    if (!a)
        return NULL;
    a->confusion.has_areas = a->has_objects = true;
    a->objects = hm_no_objects();
    bool ok = find_classes(names, pair_count, &options->labels, &a->classes, error);
    for (int i = 0; ok && i < pair_count; i++) {
        hm_progress_part part;
        hm_part_of(&part, progress, (double)i / pair_count, (double)(i + 1) / pair_count);
        char *const *pair = names + 2 * (size_t)i;
        const int64_t before = hm_confusion_total(&a->confusion);
        ok = assess_pair(a, options, pair, &part.progress, error) &&
             (pair_count == 1 || hm_confusion_total(&a->confusion) > before ||
              hm_fail(error,
                      "no cell is both mapped in %s and labelled in %s: check that they belong "
                      "together, or leave them out",
                      pair[0], pair[1]));
    }
    if (ok && score(a, error) && hm_report_progress(progress, 1, error))
        return a;
    hm_assessment_free(a);
    return NULL;
}

void hm_assessment_free(hm_assessment *assessment)
{
    if (!assessment)
        return;
    hm_classes_free(&assessment->classes);
    free(assessment->strata.list);
    free(assessment->strata.points);
    free(assessment);
}
