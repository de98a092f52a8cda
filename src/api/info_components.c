#include "api/info_components.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_vsi.h>

#include "base/threads.h"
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
    hm_frame frame;
    hm_mutex frame_lock;
    const hm_tile_row *row;
    int64_t done;  /* of the row's components, in earlier rounds */
    int64_t ready; /* batches that the last round made */
    int making;    /* which of the two sets of batches */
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
        hm_mutex_lock(&self->frame_lock);
    hm_frame_to_crs(&self->frame, count, x, y);
    if (has_state)
        hm_mutex_unlock(&self->frame_lock);
}

/* Writes units / 10^decimals, and a comma. snprintf() would take most of the table's time. */
static char *put_fixed(char *to, uint64_t units, int decimals)
{
    char digits[24];
    int count = 0;
    for (; units > 0 || count <= decimals; units /= 10)
        digits[count++] = (char)('0' + units % 10);
    while (count-- > 0) {
        *to++ = digits[count];
        if (count == decimals && count > 0)
            *to++ = '.';
    }
    *to = ',';
    return to + 1;
}

/* To so many significant digits. What is unknown is left empty. */
static char *put_number(char *to, double value, int digits)
{
    if (!(fabs(value) < 1e18)) {
        *to = ',';
        return to + 1;
    }
    int decimals = 0;
    double scale = 1;
    for (const double least = pow(10, digits - 1); decimals < 20 && fabs(value) * scale < least;
         decimals++)
        scale *= 10;
    uint64_t units = (uint64_t)llrint(fabs(value) * scale);
    for (; decimals > 0 && units % 10 == 0; decimals--)
        units /= 10;
    *to = '-';
    return put_fixed(to + (value < 0), units, decimals);
}

static void format_batch(writer *self, int64_t index)
{
    const int64_t skipped = self->done + index * BATCH, before = self->row->before + skipped;
    const int count = (int)hm_min(self->row->count - skipped, BATCH);
    hm_component components[BATCH];
    double x[BATCH], y[BATCH];
    hm_describe_components(self->row, (uint32_t)skipped, count, components);
    find_centroids(self, components, count, x, y);

    batch *made = &self->batches[self->making][index];
    char *to = made->text;
    for (int i = 0; i < count; i++) {
        const hm_component c = components[i];
        const int64_t whole[] = {before + i + 1, c.pixels, c.x_min, c.y_min, c.x_max, c.y_max};
        for (size_t k = 0; k < HM_COUNT(whole); k++)
            to = put_fixed(to, (uint64_t)whole[k], 0);
        to = put_fixed(to, (uint64_t)llrint(1000 * centre(&c, c.x_sum)), 3);
        to = put_fixed(to, (uint64_t)llrint(1000 * centre(&c, c.y_sum)), 3);
        to = put_number(to, x[i], 12);
        to = put_number(to, y[i], 12);
        to = put_number(to, c.area, 8);
        to[-1] = '\n';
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

static bool write_ready(const writer *self, hm_error *error)
{
    const batch *ready = self->batches[!self->making];
    bool ok = true;
    for (int i = 0; ok && i < self->ready; i++)
        ok = write_text(self->file, ready[i].text, ready[i].length, error);
    return ok;
}

static bool take_turn(void *context, int64_t index, hm_error *error)
{
    if (index == 0)
        return write_ready(context, error);
    format_batch(context, index - 1);
    return true;
}

static bool write_components(void *context, const hm_tile_row *row, hm_error *error)
{
    writer *self = context;
    self->row = row;
    for (self->done = 0; self->done < row->count; self->done += BATCHES * BATCH) {
        const int64_t batches = hm_min(hm_divide_up(row->count - self->done, BATCH), BATCHES);
        if (!hm_parallel_for(1 + batches, take_turn, self, error))
            return false;
        self->ready = batches;
        self->making = !self->making;
    }
    return true;
}

bool hm_write_component_table(hm_product *product, const char *path, const hm_progress *progress,
                              hm_error *error)
{
    writer *self = hm_allocate(1, sizeof *self, error);
    if (!self)
        return false;
    self->frame_lock = (hm_mutex)HM_MUTEX_INIT;
    bool ok = hm_frame_open(&self->frame, hm_source_dataset(product->source), 0, error) &&
              ((self->file = VSIFOpenL(path, "wb")) || fail_to_write(error)) &&
              write_text(self->file, header, strlen(header), error) &&
              hm_measure_components(product, write_components, self, progress, error) &&
              write_ready(self, error);
    if (self->file && VSIFCloseL(self->file) != 0 && ok)
        ok = fail_to_write(error);
    hm_frame_close(&self->frame);
    free(self);
    return ok;
}
