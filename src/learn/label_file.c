#include "learn/label_file.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>
#include <ogr_api.h>

#include "base/context.h"
#include "formats/inputs.h"
#include "geo/gdal_error.h"
#include "geo/vector_file.h"
#include "kernels/class_names.h"
#include "learn/map_class.h"

static bool find_field(const char *name, OGRLayerH layer, const char *field, int *index,
                       hm_error *error)
{
    OGRFeatureDefnH fields = OGR_L_GetLayerDefn(layer);
    const int count = OGR_FD_GetFieldCount(fields);
    char names[1024] = "";
    *index = OGR_FD_GetFieldIndex(fields, field);
    for (int i = 0; *index < 0 && i < count; i++) {
        if (EQUAL(field, CPLSPrintf("%d", i + 1)))
            *index = i;
        CPLStrlcat(names, i ? ", " : "", sizeof names);
        CPLStrlcat(names, OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(fields, i)), sizeof names);
    }
    return *index >= 0 || hm_fail(error, "%s has no field '%s': its fields are %s", name, field,
                                  count ? names : "none");
}

bool hm_has_nodata_0(GDALDatasetH raster)
{
    int has_nodata;
    return GDALGetRasterNoDataValue(GDALGetRasterBand(raster, 1), &has_nodata) == 0 && has_nodata;
}

bool hm_has_layers(const char *name)
{
    CPLPushErrorHandler(CPLQuietErrorHandler);
    GDALDatasetH vectors = hm_open_vectors(name, 0);
    const bool found = vectors && GDALDatasetGetLayerCount(vectors) > 0;
    GDALClose(vectors);
    CPLPopErrorHandler();
    return found;
}

int hm_sample_field(OGRLayerH layer, const char *name)
{
    OGRFeatureDefnH fields = OGR_L_GetLayerDefn(layer);
    const char *spellings[] = {name, CPLSPrintf("%.10s", name), CPLSPrintf("ogr_%s", name)};
    int index = -1;
    for (size_t i = 0; index < 0 && i < HM_COUNT(spellings); i++)
        index = OGR_FD_GetFieldIndex(fields, spellings[i]);
    return index;
}

bool hm_is_sample(OGRLayerH layer)
{
    return layer && (hm_sample_field(layer, "stratum") >= 0 ||
                     hm_sample_field(layer, "stratum_area_m2") >= 0);
}

bool hm_label_file_open(hm_label_file *file, const char *name, const hm_label_options *options,
                        const hm_classes *classes, hm_error *error)
{
    *file = (hm_label_file){name, options, classes, .field = -1};
    if (hm_has_layers(name)) {
        if (!(file->layer = (options->field ? hm_open_layer : hm_open_footprints)(
                  name, options->layer, &file->dataset, error)))
            return false;
        if (hm_is_sample(file->layer))
            file->field = hm_sample_field(file->layer, "reference");
        if (hm_is_sample(file->layer) && file->field < 0 && !options->field)
            return hm_fail(error,
                           "%s is a sample, and has no field 'reference': name the field with its "
                           "classes in --field",
                           name);
        return !options->field ||
               find_field(name, file->layer, options->field, &file->field, error);
    }
    file->dataset = hm_open_raster(name, error);
    if (!file->dataset && CPLGetLastErrorType() == CE_Failure)
        return hm_fail_gdal(error, "cannot open the labels %s", name);
    return file->dataset && hm_check_class_raster(file->dataset, name, error);
}

void hm_label_file_close(hm_label_file *file)
{
    GDALClose(file->dataset);
    *file = (hm_label_file){0};
}

const char *hm_label_of(OGRFeatureH feature, int field)
{
    const char *text = OGR_F_GetFieldAsString(feature, field);
    text += strspn(text, " \t");
    int length = (int)hm_min((int64_t)strlen(text), HM_MAX_CLASS_NAME + 8);
    while (length > 0 && strchr(" \t\r\n", text[length - 1]))
        length--;
    return CPLSPrintf("%.*s", length, text);
}

int hm_class_of_feature(const void *file, OGRFeatureH feature)
{
    const hm_label_file *of = file;
    const int number = hm_classes_find(of->classes, hm_label_of(feature, of->field));
    return number == HM_NO_CLASS ? -1 : number;
}

typedef struct gathering {
    hm_classes *classes;
    char **names;     /* of all files: each file's in alphabetical order */
    bool has_numbers; /* some file tells settlement by number, or is of footprints */
} gathering;

static bool is_blank(OGRFeatureH feature)
{
    for (int i = 0; i < OGR_F_GetFieldCount(feature); i++)
        if (*hm_label_of(feature, i))
            return false;
    return true;
}

/* The different labels in a field, or enough of them to show that there are too many. */
static char **list_labels(const hm_label_file *file)
{
    char **found = NULL;
    int64_t unlabelled = 0, unplaced = 0, count = 0;
    OGR_L_ResetReading(file->layer);
    for (OGRFeatureH feature; count <= HM_MAX_CLASSES + 1 && !hm_cancelled() &&
                              (feature = OGR_L_GetNextFeature(file->layer));
         OGR_F_Destroy(feature)) {
        OGRGeometryH geometry = OGR_F_GetGeometryRef(feature);
        if (!geometry || OGR_G_IsEmpty(geometry)) {
            unplaced += !is_blank(feature);
        } else if (file->field >= 0) {
            const char *label = hm_label_of(feature, file->field);
            if (CSLFindString(found, label) >= 0)
                continue;
            if (hm_label_says_nothing(file->classes, label))
                unlabelled++;
            else
                found = CSLAddString(found, label), count++;
        }
    }
    if (unlabelled && found)
        hm_warn_caller("%lld features of %s have no class, and are left out", (long long)unlabelled,
                       file->name);
    if (unplaced)
        hm_warn_caller("%lld features of %s have no position, and are left out",
                       (long long)unplaced, file->name);
    return found;
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

/* A name in another encoding does no harm unless it is to be saved in a model, or matched. */
static bool check_encoding(const gathering *g, const char *name, hm_error *error)
{
    if (CPLIsUTF8(name, -1) || g->classes->names_are_not_kept)
        return true;
    char *plain = CPLForceToASCII(name, -1, '?');
    hm_set_error(error,
                 "the class '%s' is not in the UTF-8 encoding: save the file as UTF-8, or name a "
                 "Shapefile's encoding, such as ISO-8859-1, in a .cpg file beside it",
                 plain);
    CPLFree(plain);
    return false;
}

static bool take_labels(gathering *g, char **labels, hm_error *error)
{
    const int count = CSLCount(labels);
    const char *a_number = NULL, *a_name = NULL;
    if (count > HM_MAX_CLASSES + 1)
        return hm_fail(error, "there are more than %d classes", HM_MAX_CLASSES);
    if (count > 1)
        qsort(labels, (size_t)count, sizeof *labels, compare_names);
    char **numbers = NULL, **names = NULL;
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        double number;
        if (hm_parse_number(labels[i], &number)) {
            numbers = CSLAddString(numbers, a_number = labels[i]);
        } else {
            names = CSLAddString(names, a_name = labels[i]);
            ok = check_encoding(g, a_name, error);
        }
    }
    g->has_numbers |= a_number != NULL;
    if (g->classes->origin != HM_CLASSES_OF_LABELS)
        ok = ok && hm_classes_add(g->classes, names, true, error) &&
             hm_classes_check(g->classes, labels, error);
    else if (ok && a_number && a_name)
        ok = hm_fail(error, "it mixes numbers (%s) and names (%s): number the names with --classes",
                     a_number, a_name);
    else
        ok = ok && hm_classes_check(g->classes, numbers, error);
    g->names = CSLInsertStrings(g->names, -1, names);
    CSLDestroy(numbers);
    CSLDestroy(names);
    return ok;
}

static const char *field_name(const hm_label_file *file)
{
    return OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(OGR_L_GetLayerDefn(file->layer), file->field));
}

/* Without --field, labels of other land would be taken for footprints. Overture's buildings have a
 * `class` of their own, which is their use. */
static bool check_footprints(OGRLayerH layer, const char *name, hm_error *error)
{
    static const char *const names[] = {"class", "label", "reference"};
    OGRFeatureDefnH fields = OGR_L_GetLayerDefn(layer);
    int field = -1;
    for (size_t i = 0; field < 0 && i < HM_COUNT(names); i++)
        field = OGR_FD_GetFieldIndex(fields, names[i]);
    if (field < 0 || OGR_FD_GetFieldIndex(fields, "subtype") >= 0)
        return true;
    enum { MOST_READ = 100000 };
    const char *heading = OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(fields, field));
    bool ok = true;
    OGR_L_ResetReading(layer);
    OGRFeatureH feature;
    for (int i = 0; ok && i < MOST_READ && (feature = OGR_L_GetNextFeature(layer)); i++) {
        const char *label = hm_label_of(feature, field);
        const hm_class_kind kind = hm_kind_of_class(label);
        if (kind == HM_REST_KIND || kind == HM_LAND_KIND || hm_same_label(label, "0") ||
            (EQUAL(heading, "class") && *label && kind != HM_SETTLEMENT_KIND &&
             !hm_same_label(label, "1")))
            ok = hm_fail(error,
                         "a feature of %s has the %s '%s', and would be taken as settlement: add "
                         "--field %s, or if all are footprints, remove that field",
                         name, heading, label, heading);
        OGR_F_Destroy(feature);
    }
    return ok;
}

static bool gather_vectors(gathering *g, const hm_label_file *file, hm_error *error)
{
    const bool footprints = file->field < 0;
    g->has_numbers |= footprints;
    if (footprints && !check_footprints(file->layer, file->name, error))
        return false;
    /* A nation's footprints in an indexed file are not read whole just to count the faulty. */
    if (footprints && OGR_L_TestCapability(file->layer, OLCFastSpatialFilter))
        return true;
    char **labels = list_labels(file);
    const bool ok =
        take_labels(g, labels, error) ||
        hm_fail(error, "field '%s' of %s: %s", field_name(file), file->name, error->message);
    CSLDestroy(labels);
    return ok && hm_keep_going(error);
}

/* A raster that names its code 1 numbers the classes. One that names 10 and 50 only names them. */
static bool gather_raster(gathering *g, const hm_label_file *file, hm_error *error)
{
    GDALDatasetH raster = file->dataset;
    hm_classes *classes = g->classes;
    char **names = hm_code_names(raster), **labels = NULL;
    const bool numbers_them = !CSLCount(names) || hm_code_name(raster, 1);
    if (file->options->field || file->options->layer || file->options->buffer.given)
        hm_warn_caller("%s is a raster, so --field, --layer and --buffer do not apply to it",
                       file->name);
    g->has_numbers |= numbers_them;
    bool ok = hm_check_not_imagery(raster, error);
    for (int code = 0; ok && code < CSLCount(names); code++) {
        if (!*names[code] || !(ok = check_encoding(g, names[code], error)))
            continue;
        if (!numbers_them || classes->origin != HM_CLASSES_OF_LABELS)
            labels = CSLAddString(labels, names[code]);
        else if (code < HM_MAX_CLASSES && !classes->names[code] &&
                 hm_classes_find(classes, names[code]) < 0)
            classes->names[code] = CPLStrdup(names[code]);
    }
    g->names = CSLInsertStrings(g->names, -1, labels);
    CSLDestroy(labels);
    return ok;
}

bool hm_gather_classes(char *const *files, const hm_label_options *options, hm_classes *classes,
                       hm_error *error)
{
    gathering g = {.classes = classes};
    bool ok = true;
    for (int i = 0; ok && files[i]; i++) {
        if (CSLFindStringCaseSensitive((char **)files, files[i]) < i)
            continue;
        hm_label_file file;
        ok = hm_label_file_open(&file, files[i], options, classes, error) &&
             (file.layer ? gather_vectors : gather_raster)(&g, &file, error);
        hm_label_file_close(&file);
    }
    ok = ok && hm_classes_add(classes, g.names, g.has_numbers, error);
    CSLDestroy(g.names);
    return ok;
}
