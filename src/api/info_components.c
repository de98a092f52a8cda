#include "api/info_components.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_vsi.h>

#include "base/decimal.h"
#include "formats/flusher.h"
#include "geo/frame.h"
#include "products/components/table.h"
#include "tiles/pool.h"

enum { BATCH = 1024, BATCHES = 64, LONGEST_ROW = 256 };

static const char header[] =
    "label,pixels,x_min,y_min,x_max,y_max,x_mean,y_mean,centroid_x,centroid_y,area_m2\n";

/* Rows that one thread turns into text. */
typedef struct batch {
    size_t length;
    char text[BATCH * LONGEST_ROW];
} batch;

/* In each round, the caller writes the last round's batches while the pool makes the next. */
typedef struct writer {
    VSILFILE *file;
    const hm_component_table *table;
    hm_frame frame;
    pthread_mutex_t frame_lock;
    int64_t count, round;
    batch batches[2][BATCHES];
} writer;

static double centre(const hm_component *component, double sum)
{
    return sum / (double)component->pixels + 0.5;
}

static void find_centroids(writer *self, const hm_component *components, int count, double *x,
                           double *y)
{
    for (int i = 0; i < count; i++) {
        x[i] = self->frame.georeferenced ? centre(components + i, components[i].x_sum) : NAN;
        y[i] = self->frame.georeferenced ? centre(components + i, components[i].y_sum) : NAN;
    }
    const bool has_state = self->frame.transformer; /* a geotransform is only read */
    if (has_state)
        pthread_mutex_lock(&self->frame_lock);
    hm_frame_to_crs(&self->frame, count, x, y);
    if (has_state)
        pthread_mutex_unlock(&self->frame_lock);
}

/* What is unknown is left empty. */
static char *put_number(char *to, double value, int digits)
{
    *to++ = ',';
    return isfinite(value) ? hm_put_significant(to, value, digits) : to;
}

static void format_batch(writer *self, int64_t index)
{
    const int64_t before = (self->round * BATCHES + index) * BATCH;
    const int count = (int)hm_clamp(self->count - before, 0, BATCH);
    hm_component components[BATCH];
    double x[BATCH], y[BATCH];
    hm_describe_components(self->table, (uint32_t)before + 1, count, components);
    find_centroids(self, components, count, x, y);

    batch *made = &self->batches[self->round % 2][index];
    char *to = made->text;
    for (int i = 0; i < count; i++) {
        const hm_component *c = &components[i];
        const int64_t integers[] = {before + i + 1, c->pixels, c->x_min,
                                    c->y_min,       c->x_max,  c->y_max};
        for (size_t k = 0; k < HM_COUNT(integers); k++) {
            to = hm_put_integer(to, integers[k]);
            *to++ = ',';
        }
        to = hm_put_fixed(to, centre(c, c->x_sum), 3);
        *to++ = ',';
        to = hm_put_fixed(to, centre(c, c->y_sum), 3);
        to = put_number(to, x[i], 12);
        to = put_number(to, y[i], 12);
        to = put_number(to, c->area, 8);
        *to++ = '\n';
    }
    made->length = to - made->text;
}

static bool fail_to_write(hm_error *error)
{
    return hm_fail(error, "could not write the table: %s", strerror(errno));
}

static bool write_text(VSILFILE *file, const char *text, size_t length, hm_error *error)
{
    return VSIFWriteL(text, 1, length, file) == length || fail_to_write(error);
}

static bool take_turn(void *context, int64_t index, hm_error *error)
{
    writer *self = context;
    if (index > 0) {
        format_batch(self, index - 1);
        return true;
    }
    const batch *ready = self->batches[(self->round + 1) % 2];
    bool ok = true;
    for (int i = 0; ok && i < BATCHES; i++)
        ok = write_text(self->file, ready[i].text, ready[i].length, error);
    return ok;
}

static bool write_rows(writer *self, const char *path, const hm_progress *progress, hm_error *error)
{
    const int64_t rounds = hm_divide_up(self->count, BATCHES * BATCH) + 1;
    hm_flusher *flusher = hm_flusher_start(path);
    bool ok = true;
    for (; ok && self->round < rounds; self->round++)
        ok = hm_parallel_for(1 + BATCHES, take_turn, self, error) &&
             hm_report_progress(progress, (double)(self->round + 1) / (double)rounds, error);
    const bool flushed = hm_flusher_stop(flusher);
    return ok && (flushed || fail_to_write(error));
}

static bool write_table(const char *path, GDALDatasetH source, const hm_component_table *table,
                        uint32_t count, const hm_progress *progress, hm_error *error)
{
    writer *self = hm_allocate(1, sizeof *self, error);
    if (!self)
        return false;
    self->table = table;
    self->count = count;
    pthread_mutex_init(&self->frame_lock, NULL);
    bool ok = hm_frame_open(&self->frame, source, 0, error) &&
              ((self->file = VSIFOpenL(path, "wb")) || fail_to_write(error)) &&
              write_text(self->file, header, strlen(header), error);
    ok = ok && write_rows(self, path, progress, error);
    if (self->file && VSIFCloseL(self->file) != 0 && ok)
        ok = fail_to_write(error);
    hm_frame_close(&self->frame);
    pthread_mutex_destroy(&self->frame_lock);
    free(self);
    return ok;
}

bool hm_info_components(hm_product *product, const char *path, const hm_progress *progress,
                        hm_error *error)
{
    if (!path)
        return hm_product_start(product, progress, error);
    hm_progress_part part;
    hm_component_table *table =
        hm_measure_components(product, hm_part_of(&part, progress, 0, 2.0 / 3), error);
    const bool ok = table && write_table(path, hm_source_dataset(product->source), table,
                                         (uint32_t)product->resolved.component_count.value,
                                         hm_part_of(&part, progress, 2.0 / 3, 1), error);
    hm_component_table_free(table);
    return ok;
}
