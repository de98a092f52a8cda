#include "learn/assess/map_classes.h"

#include <cpl_string.h>

#include "base/context.h"
#include "kernels/class_names.h"

bool hm_take_map_classes(hm_classes *classes, GDALDatasetH map, hm_error *error)
{
    char **names = hm_code_names(map);
    if (classes->origin == HM_CLASSES_OF_LIST || CSLCount(names) < 2)
        return true;
    for (int i = 0; i < hm_min(CSLCount(names), HM_MAX_CLASSES); i++) {
        if (!*names[i])
            continue;
        if (classes->origin == HM_CLASSES_OF_MAP && classes->names[i] &&
            !hm_same_label(classes->names[i], names[i]))
            return hm_fail(error,
                           "class %d is '%s' in %s and '%s' in an earlier map: assess them "
                           "apart, or name the classes with --classes",
                           i, names[i], GDALGetDescription(map), classes->names[i]);
        CPLFree(classes->names[i]);
        classes->names[i] = CPLStrdup(names[i]);
    }
    classes->origin = HM_CLASSES_OF_MAP;
    classes->names_are_not_kept = false;
    return true;
}

/* A class that the map names, among those of --classes. */
static int find_named(GDALDatasetH map, int code, const hm_classes *classes)
{
    char **names = hm_code_names(map);
    const int named = hm_classes_find_part(classes, names[code]), count = hm_classes_count(classes);
    const int settlement = hm_classes_settlement(classes);
    if (named >= 0)
        return named;
    if (code == hm_settlement_class(names, CSLCount(names)))
        return settlement;
    if (count == 2)
        return !settlement;
    const int by_code = hm_classes_find_name(classes, CPLSPrintf("%d", code));
    return by_code >= 0 ? by_code : code < count && code != settlement ? code : -1;
}

/* --classes may list the codes of the reference alone, and the map number its classes from 0. */
static bool uses_listed_codes(const hm_codes *codes, const hm_classes *classes)
{
    for (int i = 0; classes->origin == HM_CLASSES_OF_LIST && i < codes->count; i++) {
        const double code = codes->list[i];
        if ((code < 0 || code >= hm_classes_count(classes)) &&
            hm_classes_find_name(classes, CPLSPrintf("%.17g", code)) >= 0)
            return true;
    }
    return false;
}

bool hm_classes_of_map(GDALDatasetH map, const hm_codes *codes, const hm_classes *classes,
                       uint8_t table[HM_NO_CLASS + 1], hm_error *error)
{
    const char *name = GDALGetDescription(map);
    const bool listed = classes->origin == HM_CLASSES_OF_LIST;
    if (!hm_code_name(map, 1) && uses_listed_codes(codes, classes))
        return hm_classes_of_codes(map, codes, classes, table, error);
    for (int i = 0; i < codes->count; i++) {
        const double code = codes->list[i];
        const int number = listed && hm_code_name(map, code)  ? find_named(map, (int)code, classes)
                           : code >= 0 && code <= HM_NO_CLASS ? (int)code
                                                              : -1;
        if (number < 0)
            return hm_fail(error,
                           "%s holds the value %.17g, which is not a class: list the classes with "
                           "--classes, or, if it means unknown, make it the file's nodata",
                           name, code);
        table[i] = (uint8_t)number;
    }
    table[HM_NO_CLASS] = HM_NO_CLASS;
    if (hm_code_index(codes, HM_NO_CLASS) >= 0 && hm_code_index(codes, 1) < 0)
        return hm_fail(error,
                       "%s holds 255, which is not its nodata, and no 1: if 255 is settlement, add "
                       "--classes 0,255; if it means unknown, make it the file's nodata",
                       name);
    if (hm_code_index(codes, HM_NO_CLASS) >= 0)
        hm_warn_caller("%s holds 255, which is taken as nodata: --classes can make it a class",
                       name);
    return true;
}

typedef struct side {
    int highest; /* of the classes that it has */
    bool has_class_1;
} side;

static void note(side *s, int number)
{
    s->highest = (int)hm_max(s->highest, number);
    s->has_class_1 |= number == 1;
}

bool hm_choose_scoring(const hm_confusion *confusion, hm_classes *classes, hm_scoring *scoring,
                       hm_error *error)
{
    side reference = {0}, map = {0};
    for (int row = 0; row < HM_MAX_CLASSES; row++) {
        scoring->reference[row] = scoring->map[row] = (uint8_t)row;
        for (int column = 0; column < HM_MAX_CLASSES; column++)
            if (confusion->cells[row][column])
                note(&reference, row), note(&map, column);
    }
    const bool named = classes->origin != HM_CLASSES_OF_LABELS;
    const int count = hm_classes_count(classes), settlement = hm_classes_settlement(classes);
    if (!named && map.highest > 1 && !map.has_class_1 &&
        (reference.highest <= 1 || !reference.has_class_1))
        return hm_fail(error,
                       "cannot tell which class is settlement, since the map has the value %d and "
                       "no 1: list the codes with --classes, with settlement second, such as "
                       "--classes 0,%d",
                       map.highest, map.highest);

    const bool of_0_and_1 = reference.highest <= 1 && !classes->by_name &&
                            !(classes->origin == HM_CLASSES_OF_LIST && count == 2);
    const bool binary_reference = of_0_and_1 || classes->rest || (!named && reference.highest <= 1);
    const bool binary_map = map.highest <= 1 && (!named || count == 2);
    if (binary_reference ? binary_map && settlement == 1 : !binary_map || reference.highest <= 1)
        return true;

    if (!binary_reference || !binary_map)
        hm_warn_caller("the %s has only two classes, so '%s' is scored against all the rest",
                       binary_map ? "map" : "reference", hm_class_name(classes, settlement));
    for (int k = 0; k < HM_MAX_CLASSES; k++) {
        scoring->reference[k] = k == (of_0_and_1 ? 1 : settlement);
        scoring->map[k] = k == (named ? settlement : 1);
    }
    char *name = CPLStrdup(hm_class_name(classes, settlement));
    hm_classes_free(classes);
    classes->names[1] = name;
    return true;
}
