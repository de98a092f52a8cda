#include "learn/assess/accuracy.h"

#include <math.h>
#include <stdlib.h>

#include <cpl_string.h>

#include "base/window.h"
#include "formats/json_output.h"

typedef struct figures {
    int64_t reference, mapped; /* cells */
    double users, producers, f1, iou;
} figures;

static double ratio(int64_t part, int64_t whole)
{
    return whole ? (double)part / (double)whole : NAN;
}

static figures figures_of(const hm_confusion *confusion, int number)
{
    int64_t reference = 0, mapped = 0;
    for (int other = 0; other < HM_MAX_CLASSES; other++) {
        reference += confusion->cells[number][other];
        mapped += confusion->cells[other][number];
    }
    const int64_t right = confusion->cells[number][number];
    return (figures){reference,
                     mapped,
                     ratio(right, mapped),
                     ratio(right, reference),
                     ratio(2 * right, reference + mapped),
                     ratio(right, reference + mapped - right)};
}

void hm_confusion_add(hm_confusion *confusion, int reference, int mapped, int64_t cells,
                      double area)
{
    if (mapped == HM_NO_CLASS) {
        confusion->unmapped += cells;
        return;
    }
    confusion->cells[reference][mapped] += cells;
    confusion->reference_area[reference] += area;
    confusion->map_area[mapped] += area;
}

bool hm_confusion_merge(hm_confusion *confusion, const uint8_t rows[HM_MAX_CLASSES],
                        const uint8_t columns[HM_MAX_CLASSES], hm_error *error)
{
    hm_confusion *merged = hm_allocate(1, sizeof *merged, error);
    if (!merged)
        return false;
    merged->has_areas = confusion->has_areas;
    merged->unmapped = confusion->unmapped;
    for (int k = 0; k < HM_MAX_CLASSES; k++) {
        merged->reference_area[rows[k]] += confusion->reference_area[k];
        merged->map_area[columns[k]] += confusion->map_area[k];
        for (int column = 0; column < HM_MAX_CLASSES; column++)
            merged->cells[rows[k]][columns[column]] += confusion->cells[k][column];
    }
    *confusion = *merged;
    free(merged);
    return true;
}

int64_t hm_confusion_total(const hm_confusion *confusion)
{
    int64_t total = 0;
    for (int i = 0; i < HM_MAX_CLASSES; i++)
        total += figures_of(confusion, i).reference;
    return total;
}

static double overall_accuracy(const hm_confusion *confusion)
{
    int64_t right = 0;
    for (int i = 0; i < HM_MAX_CLASSES; i++)
        right += confusion->cells[i][i];
    return ratio(right, hm_confusion_total(confusion));
}

static bool occurs(const hm_confusion *confusion, int number)
{
    const figures f = figures_of(confusion, number);
    return number < 2 || f.reference + f.mapped > 0;
}

static int count_characters(const char *utf8)
{
    int count = 0;
    for (; *utf8; utf8++)
        count += (*utf8 & 0xC0) != 0x80;
    return count;
}

/* Pads to a width in characters, not bytes: on the left, or if it is negative on the right. */
static void print_padded(FILE *to, const char *text, int width)
{
    const int padding = (int)hm_max(abs(width) - count_characters(text), 0);
    fprintf(to, "%*s%s%*s", width > 0 ? padding : 0, "", text, width > 0 ? 0 : padding, "");
}

static void print_figure(FILE *to, const char *format, double figure, int width)
{
    print_padded(to, isnan(figure) ? "-" : CPLSPrintf(format, figure), width);
}

static void print_class_row(FILE *to, const hm_confusion *confusion, int number)
{
    const figures f = figures_of(confusion, number);
    print_figure(to, "%.2f%%", 100 * f.users, 9);
    print_figure(to, "%.2f%%", 100 * f.producers, 12);
    print_figure(to, "%.3f", f.f1, 7);
    print_figure(to, "%.3f", f.iou, 7);
    if (confusion->has_areas)
        fprintf(to, "%16.2f%12.2f", confusion->reference_area[number] / 1e4,
                confusion->map_area[number] / 1e4);
    fputc('\n', to);
}

void hm_print_accuracy(FILE *to, const hm_confusion *confusion, const hm_classes *classes)
{
    int shown[HM_MAX_CLASSES], count = 0, width = 10;
    for (int i = 0; i < HM_MAX_CLASSES; i++) {
        if (occurs(confusion, i)) {
            shown[count++] = i;
            width = (int)hm_max(width, count_characters(hm_class_name(classes, i)));
        }
    }
    fprintf(to, "Overall accuracy %.2f%%, over %lld cells\n", 100 * overall_accuracy(confusion),
            (long long)hm_confusion_total(confusion));
    if (confusion->unmapped)
        fprintf(to, "%lld more are labelled, but nodata in the map\n",
                (long long)confusion->unmapped);

    fprintf(to, "\n%-*s   user's  producer's     F1    IoU%s\n", width, "class",
            confusion->has_areas ? "  reference (ha)    map (ha)" : "");
    for (int i = 0; i < count; i++) {
        print_padded(to, hm_class_name(classes, shown[i]), -width);
        print_class_row(to, confusion, shown[i]);
    }

    fprintf(to, "\nCells, by reference (rows) and map (columns)\n%*s", width, "");
    for (int i = 0; i < count; i++)
        print_padded(to, hm_class_name(classes, shown[i]), width + 2);
    for (int row = 0; row < count; row++) {
        fputc('\n', to);
        print_padded(to, hm_class_name(classes, shown[row]), -width);
        for (int i = 0; i < count; i++)
            fprintf(to, " %*lld", width + 1, (long long)confusion->cells[shown[row]][shown[i]]);
    }
    fputc('\n', to);
}

static void add_figures(json_object *object, figures f)
{
    json_object_object_add(object, "users_accuracy", hm_json_number(f.users));
    json_object_object_add(object, "producers_accuracy", hm_json_number(f.producers));
    json_object_object_add(object, "f1", hm_json_number(f.f1));
    json_object_object_add(object, "iou", hm_json_number(f.iou));
}

static json_object *describe_class(const hm_confusion *confusion, const hm_classes *classes,
                                   int number)
{
    const figures f = figures_of(confusion, number);
    const double known = confusion->has_areas ? 1 : NAN;
    json_object *object = json_object_new_object();
    json_object_object_add(object, "class", json_object_new_int(number));
    json_object_object_add(object, "name", hm_json_text(hm_class_name(classes, number)));
    add_figures(object, f);
    json_object_object_add(object, "reference_cells", json_object_new_int64(f.reference));
    json_object_object_add(object, "map_cells", json_object_new_int64(f.mapped));
    json_object_object_add(object, "reference_area_m2",
                           hm_json_number(known * confusion->reference_area[number]));
    json_object_object_add(object, "map_area_m2",
                           hm_json_number(known * confusion->map_area[number]));
    return object;
}

void hm_describe_accuracy(json_object *report, const hm_confusion *confusion,
                          const hm_classes *classes)
{
    int count = HM_MAX_CLASSES;
    while (!occurs(confusion, count - 1))
        count--;
    json_object *each = json_object_new_array(), *matrix = json_object_new_array();
    for (int number = 0; number < count; number++) {
        json_object *row = json_object_new_array();
        for (int i = 0; i < count; i++)
            json_object_array_add(row, json_object_new_int64(confusion->cells[number][i]));
        json_object_array_add(matrix, row);
        json_object_array_add(each, describe_class(confusion, classes, number));
    }

    json_object_object_add(report, "overall_accuracy", hm_json_number(overall_accuracy(confusion)));
    add_figures(report, figures_of(confusion, hm_classes_settlement(classes)));
    json_object_object_add(report, "cells", json_object_new_int64(hm_confusion_total(confusion)));
    json_object_object_add(report, "unmapped_cells", json_object_new_int64(confusion->unmapped));
    json_object_object_add(report, "classes", each);
    json_object_object_add(report, "confusion_matrix", matrix);
}
