#include "api/info_components.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_vsi.h>

#include "base/decimal.h"
#include "geo/frame.h"
#include "products/components/components.h"
#include "products/components/table.h"
#include "tiles/pool.h"

enum { BATCH = 1024, BATCHES = 32, LONGEST_ROW = 256 };

static const char header[] =
    "label,pixels,x_min,y_min,x_max,y_max,x_mean,y_mean,centroid_x,centroid_y,area_m2\n";

/* Rows that one thread turns into text. */
typedef struct batch {
    const hm_component *components;
    uint32_t first_label, count;
    double x[BATCH], y[BATCH]; /* the centroids in the CRS */
    size_t length;
    char text[BATCH * LONGEST_ROW];
} batch;

static double centre(const hm_component *component, double sum)
{
    return sum / (double)component->pixels + 0.5;
}

/* A frame is for one thread, so this is done by the caller's. */
static void start_batch(batch *self, const hm_component *components, uint32_t first, uint32_t count,
                        const hm_frame *frame)
{
    self->components = components += first;
    self->first_label = first + 1;
    self->count = count;
    for (uint32_t i = 0; i < count; i++) {
        self->x[i] = frame->georeferenced ? centre(components + i, components[i].x_sum) : NAN;
        self->y[i] = frame->georeferenced ? centre(components + i, components[i].y_sum) : NAN;
    }
    hm_frame_to_crs(frame, (int)count, self->x, self->y);
}

/* What is unknown is left empty. */
static char *put_number(char *to, double value, int digits)
{
    *to++ = ',';
    return isfinite(value) ? hm_put_significant(to, value, digits) : to;
}

static bool format_batch(void *batches, int64_t index, hm_error *error)
{
    (void)error;
    batch *self = (batch *)batches + index;
    char *to = self->text;
    for (uint32_t i = 0; i < self->count; i++) {
        const hm_component *c = &self->components[i];
        const int64_t integers[] = {
            self->first_label + i, c->pixels, c->x_min, c->y_min, c->x_max, c->y_max};
        for (size_t k = 0; k < HM_COUNT(integers); k++) {
            to = hm_put_integer(to, integers[k]);
            *to++ = ',';
        }
        to = hm_put_fixed(to, centre(c, c->x_sum), 3);
        *to++ = ',';
        to = hm_put_fixed(to, centre(c, c->y_sum), 3);
        to = put_number(to, self->x[i], 12);
        to = put_number(to, self->y[i], 12);
        to = put_number(to, c->area, 8);
        *to++ = '\n';
    }
    self->length = to - self->text;
    return true;
}

static bool fail_to_write(hm_error *error)
{
    return hm_fail(error, "could not write the table: %s", strerror(errno));
}

static bool write_rows(VSILFILE *file, const hm_component *components, uint32_t count,
                       const hm_frame *frame, const hm_progress *progress, hm_error *error)
{
    batch *batches = hm_allocate(BATCHES, sizeof *batches, error);
    bool ok = batches && (VSIFWriteL(header, strlen(header), 1, file) == 1 || fail_to_write(error));
    for (uint32_t done = 0; ok && done < count;) {
        int used = 0;
        for (; used < BATCHES && done < count; done += batches[used++].count)
            start_batch(&batches[used], components, done, hm_min(BATCH, count - done), frame);
        ok = hm_parallel_for(used, format_batch, batches, error);
        for (int i = 0; ok && i < used; i++)
            ok = VSIFWriteL(batches[i].text, batches[i].length, 1, file) == 1 ||
                 fail_to_write(error);
        ok = ok && hm_report_progress(progress, (double)done / count, error);
    }
    free(batches);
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
