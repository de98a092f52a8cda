#include "learn/classes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "base/context.h"
#include "formats/options.h"

/* What people call classes 0 and 1, the likeliest first. */
static const char *const usual_names[2] = {
    "other+background+non-settlement+non_settlement+not settlement+non-urban+unsettled+no+false",
    "settlement+settlements+settled+built-up+built_up+built up+builtup+built+urban+village+"
    "villages+town+city+building+buildings+residential+houses+house+yes+true"};

const char *hm_class_name(const hm_classes *classes, int number)
{
    if (classes->names[number])
        return classes->names[number];
    return number == 0 ? "other" : number == 1 ? "settlement" : CPLSPrintf("class %d", number);
}

void hm_classes_free(hm_classes *classes)
{
    for (int i = 0; i < HM_MAX_CLASSES; i++)
        CPLFree(classes->names[i]);
    *classes = (hm_classes){0};
}

static char **split(const char *list, const char *separator)
{
    return CSLTokenizeString2(list, separator,
                              CSLT_ALLOWEMPTYTOKENS | CSLT_STRIPLEADSPACES | CSLT_STRIPENDSPACES);
}

static bool is_among(const char *label, const char *joined)
{
    if (EQUAL(label, joined) || !strchr(joined, '+'))
        return EQUAL(label, joined);
    char **names = split(joined, "+");
    const bool found = CSLFindString(names, label) >= 0;
    CSLDestroy(names);
    return found;
}

static int find_name(const hm_classes *classes, const char *label)
{
    for (int i = 0; i < HM_MAX_CLASSES; i++)
        if (classes->names[i] && is_among(label, classes->names[i]))
            return i;
    return -1;
}

bool hm_classes_parse(hm_classes *classes, const char *list, hm_error *error)
{
    char **names = split(list, ",");
    const int count = CSLCount(names);
    bool ok = count >= 2 && count <= HM_MAX_CLASSES;
    hm_classes_free(classes);
    classes->closed = true;
    for (int i = 0; ok && i < count; i++) {
        ok = *names[i] && find_name(classes, names[i]) < 0;
        classes->names[i] = CPLStrdup(names[i]);
    }
    CSLDestroy(names);
    return ok || hm_fail(error,
                         "--classes takes 2 to %d different names, such as other,settlement, and "
                         "not '%s'",
                         HM_MAX_CLASSES, list);
}

int hm_classes_find(const hm_classes *classes, const char *label)
{
    const int named = find_name(classes, label);
    double number;
    if (named >= 0)
        return named;
    if (hm_parse_number(label, &number))
        return number >= 0 && number <= HM_NO_CLASS && number == floor(number) ? (int)number : -1;
    const bool two_classes = classes->closed && !classes->names[2];
    for (int i = 0; two_classes && i < 2; i++)
        if (is_among(label, usual_names[i]) && is_among(hm_class_name(classes, i), usual_names[i]))
            return i;
    return -1;
}

static void take_usual_name(hm_classes *classes, int number, char **labels)
{
    char **usual = split(usual_names[number], "+");
    for (char **name = usual; *name && !classes->names[number]; name++) {
        const int at = CSLFindString(labels, *name);
        if (at >= 0 && find_name(classes, *name) < 0)
            classes->names[number] = CPLStrdup(labels[at]);
    }
    CSLDestroy(usual);
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

static bool add_name(hm_classes *classes, const char *name, hm_error *error)
{
    int number = 0;
    while (number < HM_MAX_CLASSES && classes->names[number])
        number++;
    if (number == HM_MAX_CLASSES)
        return hm_fail(error, "there are more than %d classes", HM_MAX_CLASSES);
    classes->names[number] = CPLStrdup(name);
    if (number == 1)
        hm_warn_caller("'%s' is taken as class 1, the settlement class: --classes sets the order",
                       name);
    return true;
}

bool hm_classes_add(hm_classes *classes, char **labels, hm_error *error)
{
    const char *a_number = NULL, *a_name = NULL;
    for (char **label = labels; label && *label; label++) {
        double number;
        const bool is_number = hm_parse_number(*label, &number);
        if (is_number && hm_classes_find(classes, *label) < 0)
            return hm_fail(error, "%s is not a class: use whole numbers from 0 to %d, or names",
                           *label, HM_MAX_CLASSES - 1);
        if (classes->closed && hm_classes_find(classes, *label) < 0)
            return hm_fail(error,
                           "'%s' is not one of the classes (%s, %s%s): name them in order with "
                           "--classes, such as field+forest,village",
                           *label, hm_class_name(classes, 0), hm_class_name(classes, 1),
                           classes->names[2] ? ", ..." : "");
        *(is_number ? &a_number : &a_name) = *label;
    }
    if (classes->closed || !a_name)
        return true;
    if (a_number)
        return hm_fail(error,
                       "it mixes numbers (%s) and names (%s): number the names with --classes",
                       a_number, a_name);

    qsort(labels, (size_t)CSLCount(labels), sizeof *labels, compare_names);
    take_usual_name(classes, 0, labels);
    take_usual_name(classes, 1, labels);
    for (char **label = labels; *label; label++)
        if (find_name(classes, *label) < 0 && !add_name(classes, *label, error))
            return false;
    return true;
}

bool hm_check_class_counts(const int64_t cells[HM_MAX_CLASSES], const hm_classes *classes,
                           hm_error *error)
{
    int present = 0, last = 0;
    for (int i = 0; i < HM_MAX_CLASSES; i++) {
        present += cells[i] > 0;
        last = cells[i] > 0 ? i : last;
    }
    if (present == 0)
        return hm_fail(error, "no cell of the image is labelled: labels must cover at least half "
                              "of a cell of valid pixels, so draw larger ones or add --buffer");
    if (present == 1)
        return hm_fail(error,
                       "the labels have only one class, %s (%lld cells), and two are needed: label "
                       "another; check --field, or --buffer and --area; in a raster, 0 is other, 1 "
                       "is settlement, and nodata and 255 are unknown",
                       hm_class_name(classes, last), (long long)cells[last]);
    return true;
}
