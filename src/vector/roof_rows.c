#include "vector/roof_rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "formats/inputs.h"
#include "learn/class_raster.h"
#include "tiles/pool.h"

enum { COLUMNS = 8192, TASK_ROWS = 16 };

typedef struct reading {
    const hm_building_plan *plan;
    hm_codes codes;
    hm_window window;
    uint8_t *places; /* of the window's codes */
    float *probabilities;
    float no_probability; /* their nodata, or NaN */
    hm_roof_strip strip;
} reading;

void hm_roof_strip_free(hm_roof_strip *strip)
{
    for (int y = 0; y < HM_STRIP_ROWS; y++)
        free(strip->rows[y].items);
}

/* Of the roofs' code, or -1 if it has not come yet. */
static int place_of_roofs(const reading *self)
{
    int place = self->codes.count - 1;
    while (place >= 0 && self->codes.list[place] != self->plan->value)
        place--;
    return place;
}

/* In the window's coordinates. A run goes on from one that the window before it cut. */
static bool add_run(reading *self, int64_t y, int64_t x, int64_t end, hm_error *error)
{
    const hm_window w = self->window;
    hm_runs *row = &self->strip.rows[y];
    const hm_run empty = {.y = (int32_t)(w.y + y), .x = (int32_t)(w.x + x)};
    if ((row->count == 0 || row->items[row->count - 1].end != empty.x) &&
        !hm_runs_add(row, &empty, 1, error))
        return false;
    hm_run run = row->items[row->count - 1];
    run.end = (int32_t)(w.x + end);
    for (; self->probabilities && x < end; x++) {
        const float probability = self->probabilities[y * w.width + x];
        if (!isnan(probability) && probability != self->no_probability)
            run.probability += probability, run.rated++;
    }
    row->items[row->count - 1] = run;
    return true;
}

static bool find_runs(void *context, int64_t task, hm_error *error)
{
    reading *self = context;
    const hm_window w = self->window;
    const int roof = place_of_roofs(self);
    bool ok = true;
    for (int64_t y = task * TASK_ROWS; ok && y < hm_min((task + 1) * TASK_ROWS, w.height); y++) {
        const uint8_t *row = self->places + y * w.width, *last = row + w.width;
        for (const uint8_t *from, *to = row;
             ok && (from = memchr(to, roof, (size_t)(last - to)));) {
            for (to = from; to < last && *to == roof;)
                to++;
            ok = add_run(self, y, from - row, to - row, error);
        }
    }
    return ok;
}

static bool read_window(reading *self, hm_error *error)
{
    const hm_window w = self->window;
    if (!hm_read_codes(self->plan->map->dataset, w, &self->codes, self->places, error))
        return false;
    const int roof = place_of_roofs(self);
    if (roof < 0 || !memchr(self->places, roof, (size_t)hm_window_area(w)))
        return true;
    return (!self->probabilities ||
            hm_read_window(self->plan->probability, w, self->probabilities, GDT_Float32, error)) &&
           hm_parallel_for(hm_divide_up(w.height, TASK_ROWS), find_runs, self, error);
}

/* Areas are for one thread at a time. */
static void measure_runs(reading *self)
{
    for (const hm_runs *row = self->strip.rows; row < self->strip.rows + HM_STRIP_ROWS; row++)
        for (hm_run *run = row->items; run && run < row->items + row->count; run++)
            run->area = hm_map_area(self->plan->map, run->x, run->end, run->y);
}

static bool read_strips(reading *self, hm_strip_sink *sink, void *context,
                        const hm_progress *progress, hm_error *error)
{
    const hm_window whole = {0, 0, self->plan->map->grid.width, self->plan->map->grid.height};
    bool ok = true;
    for (int64_t top = 0; ok && top < whole.height; top += HM_STRIP_ROWS) {
        for (int y = 0; y < HM_STRIP_ROWS; y++)
            self->strip.rows[y].count = 0;
        for (int64_t left = 0; ok && left < whole.width; left += COLUMNS) {
            self->window =
                hm_window_intersect((hm_window){left, top, COLUMNS, HM_STRIP_ROWS}, whole);
            ok = hm_report_progress(progress, (double)top / (double)whole.height, error) &&
                 read_window(self, error);
        }
        measure_runs(self);
        self->strip.top = top, self->strip.count = self->window.height;
        ok = ok && sink(context, &self->strip, error);
    }
    return ok;
}

static void warn_if_none(const reading *self)
{
    for (int i = 0; place_of_roofs(self) < 0 && i < self->codes.count; i++)
        if (self->codes.list[i] != 0) {
            hm_warn_caller("no cell has the value %.15g, but some have %.15g: --class chooses the "
                           "value",
                           self->plan->value, self->codes.list[i]);
            return;
        }
}

bool hm_read_roof_rows(const hm_building_plan *plan, hm_strip_sink *sink, void *context,
                       const hm_progress *progress, hm_error *error)
{
    const size_t pixels = (size_t)hm_min(plan->map->grid.width, COLUMNS) * HM_STRIP_ROWS;
    reading self = {.plan = plan, .no_probability = NAN};
    int has_nodata = false;
    const double nodata =
        plan->probability ? GDALGetRasterNoDataValue(plan->probability, &has_nodata) : 0;
    if (has_nodata)
        GDALCopyWords(&nodata, GDT_Float64, 0, &self.no_probability, GDT_Float32, 0, 1);
    const bool ok =
        (self.places = hm_allocate(pixels, 1, error)) &&
        (!plan->probability || (self.probabilities = hm_allocate(pixels, sizeof(float), error))) &&
        read_strips(&self, sink, context, progress, error);
    if (ok)
        warn_if_none(&self);
    hm_roof_strip_free(&self.strip);
    free(self.probabilities);
    free(self.places);
    return ok;
}
