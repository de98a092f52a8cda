#include "learn/classes.h"

#include <math.h>
#include <string.h>
#include <wchar.h>

#include <cpl_string.h>

#include "base/context.h"
#include "base/text.h"
#include "formats/options.h"
#include "kernels/class_names.h"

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

int hm_classes_count(const hm_classes *classes)
{
    int count = HM_MAX_CLASSES;
    while (count > 0 && !classes->names[count - 1])
        count--;
    return count;
}

int hm_classes_settlement(const hm_classes *classes)
{
    return hm_settlement_class(classes->names, HM_MAX_CLASSES);
}

static bool is_number(const char *label)
{
    double number;
    return hm_parse_number(label, &number);
}

bool hm_same_label(const char *a, const char *b)
{
    double x, y;
    if (hm_parse_number(a, &x) && hm_parse_number(b, &y))
        return x == y;
    if (!CPLIsUTF8(a, -1) || !CPLIsUTF8(b, -1))
        return EQUAL(a, b);
    wchar_t *left = CPLRecodeToWChar(a, CPL_ENC_UTF8, CPL_ENC_UCS2);
    wchar_t *right = CPLRecodeToWChar(b, CPL_ENC_UTF8, CPL_ENC_UCS2);
    const bool same = left && right && hm_same_but_for_case(left, right);
    CPLFree(left);
    CPLFree(right);
    return same;
}

static char **split(const char *list, const char *separator)
{
    return CSLTokenizeString2(list, separator,
                              CSLT_ALLOWEMPTYTOKENS | CSLT_STRIPLEADSPACES | CSLT_STRIPENDSPACES);
}

bool hm_label_is_among(const char *label, const char *joined)
{
    bool found = hm_same_label(label, joined);
    char **names = !found && strchr(joined, '+') ? split(joined, "+") : NULL;
    for (char **name = names; name && *name && !found; name++)
        found = hm_same_label(label, *name);
    CSLDestroy(names);
    return found;
}

int hm_classes_find_name(const hm_classes *classes, const char *label)
{
    for (int i = 0; i < HM_MAX_CLASSES; i++)
        if (classes->names[i] && hm_label_is_among(label, classes->names[i]))
            return i;
    return -1;
}

int hm_classes_find_part(const hm_classes *classes, const char *joined)
{
    char **parts = split(joined, "+");
    int found = hm_classes_find_name(classes, joined);
    for (char **part = parts; *part && found < 0; part++)
        found = hm_classes_find_name(classes, *part);
    CSLDestroy(parts);
    return found;
}

bool hm_classes_parse(hm_classes *classes, const char *list, hm_error *error)
{
    if (!CPLIsUTF8(list, -1))
        return hm_fail(error, "--classes is not in the UTF-8 encoding: set the terminal to UTF-8");
    char **names = split(list, ",");
    const int count = CSLCount(names);
    bool ok = count >= 2 && count <= HM_MAX_CLASSES;
    hm_classes_free(classes);
    classes->origin = HM_CLASSES_OF_LIST;
    for (int i = 0; ok && i < count; i++) {
        ok = *names[i] && hm_classes_find_part(classes, names[i]) < 0;
        classes->names[i] = CPLStrdup(names[i]);
    }
    CSLDestroy(names);
    return ok || hm_fail(error,
                         "--classes takes 2 to %d different names or codes, such as "
                         "other,settlement or 10,50, and not '%s'",
                         HM_MAX_CLASSES, list);
}

/* A map's classes take in any word that plainly belongs to one. A list is the user's own, and
 * takes in only words of the kind that it has itself. */
static int find_by_kind(const hm_classes *classes, hm_class_kind kind)
{
    const bool of_map = classes->origin == HM_CLASSES_OF_MAP;
    const int settlement = hm_classes_settlement(classes), count = hm_classes_count(classes);
    if (kind == HM_UNKNOWN_KIND || classes->origin == HM_CLASSES_OF_LABELS)
        return -1;
    if (kind == HM_SETTLEMENT_KIND)
        return of_map || hm_kind_of_class(classes->names[settlement]) == kind ? settlement : -1;
    for (int k = 0; k < count; k++) {
        const bool is_rest = hm_kind_of_class(classes->names[k]) == HM_REST_KIND;
        if (k != settlement && (count == 2 ? of_map || is_rest : is_rest && kind == HM_REST_KIND))
            return k;
    }
    return -1;
}

bool hm_label_says_nothing(const hm_classes *classes, const char *label)
{
    static const char *const doubts[] = {"unsure", "not sure", "uncertain", "unclear", "unknown",
                                         "maybe",  "skip",     "na",        "n/a",     "#n/a",
                                         "nan",    "null",     NULL};
    return (!label[strspn(label, "?-")] || CSLFindString((CSLConstList)doubts, label) >= 0) &&
           hm_classes_find_name(classes, label) < 0;
}

int hm_classes_find(const hm_classes *classes, const char *label)
{
    if (hm_label_says_nothing(classes, label))
        return HM_NO_CLASS;
    const int named = hm_classes_find_name(classes, label);
    double number;
    if (named >= 0)
        return named;
    if (hm_parse_number(label, &number))
        return number >= 0 && number <= HM_NO_CLASS && number == floor(number) ? (int)number : -1;
    return find_by_kind(classes, hm_kind_of_class(label));
}

static bool has_codes(const hm_classes *classes)
{
    bool found = false;
    for (int k = 0; k < HM_MAX_CLASSES && !found; k++) {
        char **parts = classes->names[k] ? split(classes->names[k], "+") : NULL;
        for (char **part = parts; part && *part; part++)
            found |= is_number(*part);
        CSLDestroy(parts);
    }
    return found;
}

static bool not_a_class(const hm_classes *classes, const char *label, hm_error *error)
{
    return hm_fail(error,
                   "'%s' is not one of the classes (%s, %s%s): name them in order with --classes, "
                   "such as %s",
                   label, hm_class_name(classes, 0), hm_class_name(classes, 1),
                   classes->names[2] ? ", ..." : "",
                   is_number(label) ? "10+20,50" : "field+forest,village");
}

/* Where the classes are codes, such as 10 and 50, a file holds either those or 0 and 1. */
static bool check_codes(const hm_classes *classes, char **labels, hm_error *error)
{
    const char *unlisted = NULL;
    bool any_code = false;
    for (char **label = labels; label && *label; label++) {
        const int number = hm_classes_find(classes, *label);
        if (!is_number(*label) || number == HM_NO_CLASS)
            continue;
        if (hm_classes_find_name(classes, *label) >= 0)
            any_code |= number != CPLAtof(*label);
        else if (number >= hm_classes_count(classes))
            return not_a_class(classes, *label, error);
        else
            unlisted = *label;
    }
    return !any_code || !unlisted || not_a_class(classes, unlisted, error);
}

bool hm_classes_check(const hm_classes *classes, char **labels, hm_error *error)
{
    for (char **label = labels; label && *label; label++) {
        if (hm_classes_find(classes, *label) >= 0)
            continue;
        if (!is_number(*label))
            return not_a_class(classes, *label, error);
        return hm_fail(error,
                       "%s is not a class: use names or whole numbers from 0 to %d, list the codes "
                       "with --classes, or, if it means unknown, make it nodata",
                       *label, HM_MAX_CLASSES - 1);
    }
    return !has_codes(classes) || check_codes(classes, labels, error);
}

static bool is_new_name(const hm_classes *classes, const char *label)
{
    return !is_number(label) && hm_classes_find_name(classes, label) < 0;
}

static void join_words(hm_classes *classes, int number, hm_class_kind kind, char **labels)
{
    for (char **label = labels; *label; label++) {
        if (hm_kind_of_class(*label) != kind || !is_new_name(classes, *label))
            continue;
        char *before = classes->names[number];
        classes->names[number] = CPLStrdup(before ? CPLSPrintf("%s+%s", before, *label) : *label);
        if (before)
            hm_warn_caller("'%s' and '%s' are taken as one class: --classes can part them", before,
                           *label);
        CPLFree(before);
    }
}

/* With no word for settlement, it is the one name that is not known to be something else. */
static bool deduce_settlement(hm_classes *classes, char **labels, hm_error *error)
{
    const char *candidate = NULL;
    bool alone = true, any_known = false;
    char list[512] = "";
    for (char **label = labels; *label; label++) {
        const bool known = hm_kind_of_class(*label) != HM_UNKNOWN_KIND;
        any_known |= known;
        alone &= known || !candidate || hm_same_label(candidate, *label);
        candidate = known || candidate ? candidate : *label;
        CPLStrlcat(list, CPLSPrintf("%s%s", *list ? ", " : "", *label), sizeof list);
    }
    if (!candidate)
        return true;
    if (!alone || !any_known)
        return hm_fail(error,
                       "cannot tell which of the classes (%s) is settlement: list them with "
                       "--classes, with settlement second and + between names of one class, such "
                       "as --classes field+forest,huts",
                       list);
    hm_warn_caller("'%s' is taken as class 1, the settlement class: --classes sets the order",
                   candidate);
    classes->names[1] = CPLStrdup(candidate);
    return true;
}

static int add_name(hm_classes *classes, const char *name, hm_error *error)
{
    for (int number = 0; number < HM_MAX_CLASSES; number++) {
        if (number != 1 && !classes->names[number]) {
            classes->names[number] = CPLStrdup(name);
            return number;
        }
    }
    hm_set_error(error, "there are more than %d classes", HM_MAX_CLASSES);
    return -1;
}

bool hm_classes_add(hm_classes *classes, char **labels, bool has_numbers, hm_error *error)
{
    if (!CSLCount(labels))
        return true;
    for (char **label = labels; *label; label++)
        classes->by_name |=
            classes->origin == HM_CLASSES_OF_LABELS || hm_classes_find(classes, *label) >= 0;
    for (char **label = labels; *label && classes->origin == HM_CLASSES_OF_MAP; label++)
        if (hm_kind_of_class(*label) == HM_REST_KIND && hm_classes_find(classes, *label) < 0 &&
            (classes->rest = add_name(classes, *label, error)) < 0)
            return false;
    classes->by_name |= classes->rest > 0;
    if (classes->origin != HM_CLASSES_OF_LABELS)
        return true;

    join_words(classes, 0, HM_REST_KIND, labels);
    join_words(classes, hm_classes_settlement(classes), HM_SETTLEMENT_KIND, labels);
    if (!classes->names[1] && !has_numbers && !deduce_settlement(classes, labels, error))
        return false;
    for (char **label = labels; *label; label++)
        if (is_new_name(classes, *label) && add_name(classes, *label, error) < 0)
            return false;
    return true;
}

bool hm_check_class_counts(const int64_t cells[HM_MAX_CLASSES], const hm_classes *classes,
                           hm_error *error)
{
    int present = 0, last = 0;
    char list[256] = "";
    for (int i = 0; i < HM_MAX_CLASSES; i++) {
        if (cells[i] == 0)
            continue;
        const char *name = classes->names[i] ? classes->names[i] : CPLSPrintf("%d", i);
        CPLStrlcat(list, CPLSPrintf("%s%s", present++ ? "," : "", name), sizeof list);
        last = i;
    }
    if (present == 0)
        return hm_fail(error, "no cell of the image is labelled: labels must cover at least half "
                              "of a cell of valid pixels, so draw larger ones or add --buffer");
    if (present == 1)
        return hm_fail(error,
                       "the labels have only one class, %s (%lld cells), and two are needed: label "
                       "another, or correct a model with --from; check --field, or --buffer and "
                       "--area; in a raster, 0 is other, 1 is settlement, and nodata and 255 are "
                       "unknown unless --classes 0,255 says otherwise",
                       hm_class_name(classes, last), (long long)cells[last]);
    return cells[1] > 0 || classes->names[1] ||
           hm_fail(error,
                   "cannot tell which of the classes is settlement: list them with --classes, "
                   "with settlement second, such as --classes %s",
                   list);
}
