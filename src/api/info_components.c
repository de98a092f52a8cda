#include "api/info_components.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_vsi.h>

#include "geo/frame.h"
#include "products/components/components.h"
#include "products/components/table.h"

enum { BATCH = 1024, LONGEST_ROW = 256 };

static const char header[] =
    "label,pixels,x_min,y_min,x_max,y_max,x_mean,y_mean,centroid_x,centroid_y,area_m2\n";

/* What is unknown is left empty. */
static char *put_number(char *to, double value, int digits)
{
    *to++ = ',';
    return isfinite(value) ? to + sprintf(to, "%.*g", digits, value) : to;
}

static char *put_row(char *to, uint32_t label, const hm_component *c, const hm_frame *frame)
{
    double x = c->x_sum / (double)c->pixels + 0.5, y = c->y_sum / (double)c->pixels + 0.5;
    to += sprintf(to, "%u,%lld,%d,%d,%d,%d,%.3f,%.3f", label, (long long)c->pixels, c->x_min,
                  c->y_min, c->x_max, c->y_max, x, y);
    hm_frame_to_crs(frame, 1, &x, &y);
    to = put_number(to, frame->georeferenced ? x : NAN, 12);
    to = put_number(to, frame->georeferenced ? y : NAN, 12);
    to = put_number(to, c->area, 8);
    *to++ = '\n';
    return to;
}

static bool fail_to_write(hm_error *error)
{
    return hm_fail(error, "could not write the table: %s", strerror(errno));
}

static bool write_rows(VSILFILE *file, const hm_component *components, uint32_t count,
                       const hm_frame *frame, const hm_progress *progress, hm_error *error)
{
    char *text = hm_allocate(BATCH, LONGEST_ROW, error);
    bool ok = text && (VSIFWriteL(header, strlen(header), 1, file) == 1 || fail_to_write(error));
    for (uint32_t done = 0; ok && done < count;) {
        char *end = text;
        for (const uint32_t last = hm_min(done + BATCH, count); done < last; done++)
            end = put_row(end, done + 1, &components[done], frame);
        ok = (VSIFWriteL(text, end - text, 1, file) == 1 || fail_to_write(error)) &&
             hm_report_progress(progress, (double)done / count, error);
    }
    free(text);
    return ok && hm_report_progress(progress, 1, error);
}

static bool write_table(const char *path, GDALDatasetH source, const hm_component *components,
                        uint32_t count, const hm_progress *progress, hm_error *error)
{
    hm_frame frame;
    VSILFILE *file = NULL;
    bool ok = hm_frame_open(&frame, source, 0, error) &&
              ((file = VSIFOpenL(path, "wb")) || fail_to_write(error)) &&
              write_rows(file, components, count, &frame, progress, error);
    if (file && VSIFCloseL(file) != 0 && ok)
        ok = fail_to_write(error);
    hm_frame_close(&frame);
    return ok;
}

bool hm_info_components(hm_product *product, const char *table, const hm_progress *progress,
                        uint32_t *count, hm_error *error)
{
    hm_progress_part part;
    const hm_stage *labels =
        hm_product_start(product, hm_part_of(&part, progress, 0, table ? 1.0 / 3 : 1), error);
    if (!labels)
        return false;
    *count = hm_component_count(labels);
    if (!table)
        return true;

    hm_component *components =
        hm_measure_components(product, hm_part_of(&part, progress, 1.0 / 3, 2.0 / 3), error);
    const bool ok =
        components && write_table(table, hm_source_dataset(product->source), components, *count,
                                  hm_part_of(&part, progress, 2.0 / 3, 1), error);
    free(components);
    return ok;
}
