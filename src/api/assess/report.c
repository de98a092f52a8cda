#include "api/assess/report.h"

#include <math.h>
#include <stdlib.h>

#include <cpl_string.h>

#include "base/text.h"

static bool occurs(const hm_assessment *a, int k)
{
    return k < 2 || k == hm_classes_settlement(&a->classes) ||
           hm_reference_cells(&a->confusion, k) + hm_mapped_cells(&a->confusion, k) > 0;
}

/* Pads to a width in characters, not bytes: on the left, or if it is negative on the right. */
static void print_padded(FILE *to, const char *text, int width)
{
    const int padding = (int)hm_max(abs(width) - hm_count_characters(text), 0);
    fprintf(to, "%*s%s%*s", width > 0 ? padding : 0, "", text, width > 0 ? 0 : padding, "");
}

typedef struct column {
    hm_figure figure;
    int width;
    const char *title, *format;
    double unit;
} column;

static const column plain_columns[] = {{HM_USERS_ACCURACY, 9, "user's", "%.2f%%", 0.01},
                                       {HM_PRODUCERS_ACCURACY, 12, "producer's", "%.2f%%", 0.01},
                                       {HM_F1, 7, "F1", "%.3f", 1},
                                       {HM_IOU, 7, "IoU", "%.3f", 1},
                                       {HM_REFERENCE_AREA, 16, "reference (ha)", "%.2f", 1e4},
                                       {HM_MAP_AREA, 12, "map (ha)", "%.2f", 1e4}};

static const column weighted_columns[] = {
    {HM_USERS_ACCURACY, 16, "user's", "%.1f +- %.1f%%", 0.01},
    {HM_PRODUCERS_ACCURACY, 16, "producer's", "%.1f +- %.1f%%", 0.01},
    {HM_F1, 14, "F1", "%.2f +- %.2f", 1},
    {HM_IOU, 14, "IoU", "%.2f +- %.2f", 1},
    {HM_REFERENCE_AREA, 24, "estimated (ha)", "%.2f +- %.2f", 1e4},
    {HM_MAP_AREA, 12, "map (ha)", "%.2f", 1e4}};

/* A row of the table of figures, or for HM_NO_CLASS its heading. */
static void print_figures(FILE *to, const hm_assessment *a, int k, int name_width)
{
    const column *columns = a->strata.count ? weighted_columns : plain_columns;
    print_padded(to, k == HM_NO_CLASS ? "class" : hm_class_name(&a->classes, k), -name_width);
    for (const column *c = columns; c < columns + HM_COUNT(plain_columns); c++) {
        if (c->figure == HM_REFERENCE_AREA && !a->confusion.has_areas)
            break;
        const hm_interval f = k == HM_NO_CLASS ? (hm_interval){0} : hm_assessed(a, c->figure, k);
        print_padded(to,
                     k == HM_NO_CLASS ? c->title
                     : isnan(f.value)
                         ? "-"
                         : CPLSPrintf(c->format, f.value / c->unit, f.margin / c->unit),
                     c->width);
    }
    fputc('\n', to);
}

static void print_objects(FILE *to, const char *title, const hm_object_counts *counts, double unit)
{
    if (!counts->is_known) {
        fputs("\nThese cells are too coarse to tell buildings: assess the buildings product\n", to);
        return;
    }
    fprintf(to, "\n%-18s    found   missed invented\n", title);
    for (int size = 0; size < HM_SIZES; size++) {
        const double low = size ? counts->limits[size - 1] / unit : 0;
        const char *range = size == HM_SIZES - 1 ? CPLSPrintf("%g and over", low)
                            : size ? CPLSPrintf("%g to %g", low, counts->limits[size] / unit)
                                   : CPLSPrintf("under %g", counts->limits[0] / unit);
        fprintf(to, "%-18s %8lld %8lld %8lld\n", range, (long long)counts->found[size],
                (long long)counts->missed[size], (long long)counts->invented[size]);
    }
}

static void print_summary(FILE *to, const hm_assessment *a)
{
    const hm_interval overall = hm_assessed(a, HM_OVERALL_ACCURACY, 0);
    const long long total = hm_confusion_total(&a->confusion);
    if (a->strata.count)
        fprintf(to,
                "Overall accuracy %.1f +- %.1f%%, from %lld points in %zu strata\n"
                "Figures are weighted by the strata's areas, and +- gives their 95%% intervals\n",
                100 * overall.value, 100 * overall.margin, total, a->strata.count);
    else
        fprintf(to, "Overall accuracy %.2f%%, over %lld cells\n", 100 * overall.value, total);
    if (a->confusion.unmapped)
        fprintf(to, "%lld more are labelled, but nodata in the map\n",
                (long long)a->confusion.unmapped);
    fputc('\n', to);
}

void hm_print_assessment(FILE *to, const hm_assessment *a)
{
    int shown[HM_MAX_CLASSES], count = 0, width = 10;
    for (int k = 0; k < HM_MAX_CLASSES; k++) {
        if (occurs(a, k)) {
            shown[count++] = k;
            width = (int)hm_max(width, hm_count_characters(hm_class_name(&a->classes, k)));
        }
    }
    print_summary(to, a);
    print_figures(to, a, HM_NO_CLASS, width);
    for (int i = 0; i < count; i++)
        print_figures(to, a, shown[i], width);

    fprintf(to, "\n%s, by reference (rows) and map (columns)\n%*s",
            a->strata.count ? "Points" : "Cells", width, "");
    for (int i = 0; i < count; i++)
        print_padded(to, hm_class_name(&a->classes, shown[i]), width + 2);
    for (int row = 0; row < count; row++) {
        fputc('\n', to);
        print_padded(to, hm_class_name(&a->classes, shown[row]), -width);
        for (int i = 0; i < count; i++)
            fprintf(to, " %*lld", width + 1, (long long)a->confusion.cells[shown[row]][shown[i]]);
    }
    fputc('\n', to);
    if (a->has_objects) {
        print_objects(to, "Built-up patches (ha)", &a->objects.settlements, 1e4);
        print_objects(to, "Buildings (m2)", &a->objects.buildings, 1);
    }
}

static void add_figure(json_object *object, const char *key, const hm_assessment *a,
                       hm_figure figure, int k)
{
    const hm_interval f = hm_assessed(a, figure, k);
    hm_json_add_number(object, key, f.value);
    if (a->strata.count)
        hm_json_add_number(object, CPLSPrintf("%s_ci95", key), f.margin);
}

static void add_accuracies(json_object *object, const hm_assessment *a, int k)
{
    add_figure(object, "users_accuracy", a, HM_USERS_ACCURACY, k);
    add_figure(object, "producers_accuracy", a, HM_PRODUCERS_ACCURACY, k);
    add_figure(object, "f1", a, HM_F1, k);
    add_figure(object, "iou", a, HM_IOU, k);
}

static void describe_class(json_object *object, const hm_assessment *a, int k)
{
    hm_json_add_integer(object, "class", k);
    hm_json_add_text(object, "name", hm_class_name(&a->classes, k));
    add_accuracies(object, a, k);
    hm_json_add_integer(object, "reference_cells", hm_reference_cells(&a->confusion, k));
    hm_json_add_integer(object, "map_cells", hm_mapped_cells(&a->confusion, k));
    add_figure(object, "reference_area_m2", a, HM_REFERENCE_AREA, k);
    add_figure(object, "map_area_m2", a, HM_MAP_AREA, k);
    if (a->strata.count)
        add_figure(object, "estimated_area_m2", a, HM_REFERENCE_AREA, k);
}

static void describe_strata(json_object *list, const hm_assessment *a)
{
    for (size_t h = 0; h < a->strata.count; h++) {
        const hm_stratum *stratum = &a->strata.list[h];
        json_object *object = hm_json_append_object(list);
        hm_json_add_text(object, "stratum", stratum->name);
        hm_json_add_number(object, "area_m2", a->confusion.has_areas ? stratum->area : NAN);
        hm_json_add_integer(object, "points", stratum->points);
    }
}

/* Of the sizes from `first` up to `end`. */
static void add_counts(json_object *object, const hm_object_counts *counts, int first, int end)
{
    int64_t found = 0, missed = 0, invented = 0;
    for (int size = first; size < end; size++) {
        found += counts->found[size];
        missed += counts->missed[size];
        invented += counts->invented[size];
    }
    const char *keys[] = {"found", "missed", "invented"};
    const int64_t values[] = {found, missed, invented};
    for (size_t i = 0; i < HM_COUNT(keys); i++)
        json_object_object_add(object, keys[i],
                               counts->is_known ? json_object_new_int64(values[i]) : NULL);
}

static void describe_objects(json_object *all, const hm_object_counts *counts)
{
    add_counts(all, counts, 0, HM_SIZES);
    json_object *sizes = hm_json_add_list(all, "by_size");
    for (int size = 0; size < HM_SIZES; size++) {
        json_object *object = hm_json_append_object(sizes);
        hm_json_add_number(object, "from_m2", size ? counts->limits[size - 1] : 0);
        hm_json_add_number(object, "to_m2", size < HM_SIZES - 1 ? counts->limits[size] : NAN);
        add_counts(object, counts, size, size + 1);
    }
}

void hm_describe_assessment(json_object *object, const hm_assessment *a)
{
    int count = HM_MAX_CLASSES;
    while (!occurs(a, count - 1))
        count--;
    add_figure(object, "overall_accuracy", a, HM_OVERALL_ACCURACY, 0);
    add_accuracies(object, a, hm_classes_settlement(&a->classes));
    hm_json_add_integer(object, "cells", hm_confusion_total(&a->confusion));
    hm_json_add_integer(object, "unmapped_cells", a->confusion.unmapped);
    json_object *each = hm_json_add_list(object, "classes");
    json_object *matrix = hm_json_add_list(object, "confusion_matrix");
    for (int k = 0; k < count; k++) {
        json_object *row = json_object_new_array();
        for (int i = 0; i < count; i++)
            json_object_array_add(row, json_object_new_int64(a->confusion.cells[k][i]));
        json_object_array_add(matrix, row);
        describe_class(hm_json_append_object(each), a, k);
    }
    if (a->strata.count)
        describe_strata(hm_json_add_list(object, "strata"), a);
    if (a->has_objects) {
        describe_objects(hm_json_add_object(object, "settlements"), &a->objects.settlements);
        describe_objects(hm_json_add_object(object, "buildings"), &a->objects.buildings);
    }
}
