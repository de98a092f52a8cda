#include "vector/spool.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/inputs.h"

enum { OTHER, SETTLED, OUTSIDE }; /* what a cell is; OUTSIDE of --area */
enum { STRIP_CELLS = 1 << 22, MOST_STRIP_ROWS = 256, COLUMN_STEP = 32, NOT_A_GAP = -1 };

/* With holes to fill, the gaps between settlements are spooled too, numbered by `serial`. */
struct hm_spool {
    hm_polygon_plan plan;
    FILE *file; /* for each row, a count and the runs */
    hm_runs row, gaps;
    int64_t gap_count;
    uint8_t *is_hole; /* a bit for each gap */
    size_t is_hole_size;
    bool any_settled;
    double another_value; /* one that the map holds, besides 0 and nodata */
};

/* Some whole rows of the window. */
typedef struct strip {
    hm_window window;
    uint8_t *states, *valid;
    float *probabilities;
    double *values;
} strip;

static bool spool_failed(hm_error *error)
{
    return hm_fail(error, "cannot use a temporary file: %s", strerror(errno));
}

static bool read_states(hm_spool *spool, const strip *s, hm_window part, hm_error *error)
{
    GDALRasterBandH band = GDALGetRasterBand(spool->plan.map->dataset, 1);
    int has_nodata;
    const double nodata = GDALGetRasterNoDataValue(band, &has_nodata);
    const bool masked = GDALGetMaskFlags(band) & GMF_PER_DATASET;
    if (!hm_read_window(band, part, s->values, GDT_Float64, error) ||
        (masked && !hm_read_window(GDALGetMaskBand(band), part, s->valid, GDT_Byte, error)))
        return false;

    for (int64_t y = 0, i = 0; y < part.height; y++) {
        uint8_t *states = s->states + y * s->window.width + part.x - s->window.x;
        for (int64_t x = 0; x < part.width; x++, i++) {
            const double value = s->values[i];
            if (states[x] == OUTSIDE || isnan(value) || (masked && !s->valid[i]) ||
                (has_nodata && value == nodata))
                continue;
            if (value == spool->plan.value)
                states[x] = SETTLED;
            else if (value != 0 && value != floor(value))
                return hm_fail(error, "%s holds the value %g, so it is not a map of classes",
                               GDALGetDescription(spool->plan.map->dataset), value);
            else if (value != 0)
                spool->another_value = value;
        }
    }
    return true;
}

static bool read_part(hm_spool *spool, const strip *s, hm_window part, hm_error *error)
{
    if (!read_states(spool, s, part, error))
        return false;
    if (!spool->plan.probability)
        return true;
    if (!hm_read_window(spool->plan.probability, part, s->values, GDT_Float64, error))
        return false;
    int has_nodata;
    const double nodata = GDALGetRasterNoDataValue(spool->plan.probability, &has_nodata);
    for (int64_t y = 0, i = 0; y < part.height; y++)
        for (int64_t x = part.x - s->window.x; x < part.x - s->window.x + part.width; x++, i++)
            s->probabilities[y * s->window.width + x] =
                has_nodata && s->values[i] == nodata ? NAN : (float)s->values[i];
    return true;
}

static bool meets_area(const strip *s, int64_t x)
{
    const size_t width = (size_t)hm_min(COLUMN_STEP, s->window.width - x);
    for (int64_t y = 0; y < s->window.height; y++)
        if (memchr(s->states + y * s->window.width + x, OTHER, width))
            return true;
    return false;
}

/* Only the stretches that meet --area are read, and so computed. */
static bool read_strip(hm_spool *spool, const strip *s, hm_error *error)
{
    const size_t count = (size_t)hm_window_area(s->window);
    memset(s->states, 0, count);
    if (!spool->plan.area)
        return read_part(spool, s, s->window, error);

    if (!hm_shapes_draw(spool->plan.area, s->window, s->states, error))
        return false;
    for (size_t i = 0; i < count; i++)
        s->states[i] = s->states[i] ? OTHER : OUTSIDE;
    for (int64_t x = 0, end; x < s->window.width; x = end + COLUMN_STEP) {
        for (end = x; end < s->window.width && meets_area(s, end);)
            end += COLUMN_STEP;
        const hm_window part = {s->window.x + x, s->window.y, end - x, s->window.height};
        if (end > x && !read_part(spool, s, hm_window_intersect(part, s->window), error))
            return false;
    }
    return true;
}

/* A gap that reaches the edge of what was read gets an infinite area, so it is never a hole. */
static hm_run measure_run(hm_spool *spool, const strip *s, int64_t y, int64_t x, int64_t end)
{
    const hm_window *whole = &spool->plan.window;
    const int64_t first = (y - s->window.y) * whole->width + x;
    hm_run run = {(int32_t)y,
                  (int32_t)(whole->x + x),
                  (int32_t)(whole->x + end),
                  0,
                  0,
                  INFINITY,
                  s->states[first] == SETTLED ? NOT_A_GAP : spool->gap_count++};
    if (run.serial != NOT_A_GAP &&
        (x == 0 || end == whole->width || y == whole->y || y == whole->y + whole->height - 1 ||
         memchr(s->states + first, OUTSIDE, (size_t)(end - x))))
        return run;

    run.area = hm_map_area(spool->plan.map, run.x, run.end, y);
    for (int64_t i = first; s->probabilities && i < first + end - x; i++) {
        if (!isnan(s->probabilities[i])) {
            run.probability += s->probabilities[i];
            run.rated++;
        }
    }
    return run;
}

static bool spool_row(hm_spool *spool, const strip *s, int64_t y, hm_grouper *holes,
                      hm_error *error)
{
    static const hm_reach by_sides[] = {{1, 0}, {0, 0}};
    const uint8_t *states = s->states + (y - s->window.y) * s->window.width;
    spool->row.count = spool->gaps.count = 0;
    for (int64_t x = 0, end = 0; x < s->window.width; x = end) {
        const bool settled = states[x] == SETTLED;
        while (end < s->window.width && (states[end] == SETTLED) == settled)
            end++;
        if (!settled && !holes)
            continue;
        const hm_run run = measure_run(spool, s, y, x, end);
        spool->any_settled |= settled;
        if (!hm_runs_add(&spool->row, &run, 1, error) ||
            (!settled && !hm_runs_add(&spool->gaps, &run, 1, error)))
            return false;
    }
    const hm_runs *row = &spool->row;
    if (fwrite(&row->count, sizeof row->count, 1, spool->file) != 1 ||
        (row->count &&
         fwrite(row->items, sizeof *row->items, row->count, spool->file) != row->count))
        return spool_failed(error);
    return !holes || hm_grouper_add_row(holes, &spool->gaps, by_sides, error);
}

static bool mark_hole(void *context, hm_runs *runs, double area, hm_error *error)
{
    (void)area;
    hm_spool *spool = context;
    const size_t needed = (size_t)spool->gap_count / 8 + 1;
    if (needed > spool->is_hole_size) {
        uint8_t *grown = hm_allocate(2, needed, error);
        if (!grown)
            return false;
        if (spool->is_hole)
            memcpy(grown, spool->is_hole, spool->is_hole_size);
        free(spool->is_hole);
        spool->is_hole = grown;
        spool->is_hole_size = 2 * needed;
    }
    for (size_t i = 0; i < runs->count; i++)
        spool->is_hole[runs->items[i].serial / 8] |= 1u << runs->items[i].serial % 8;
    return true;
}

static bool read_map(hm_spool *spool, hm_grouper *holes, const hm_progress *progress,
                     hm_error *error)
{
    const hm_window whole = spool->plan.window;
    int64_t rows = MOST_STRIP_ROWS;
    while (rows > 1 && rows * whole.width > STRIP_CELLS)
        rows /= 2;
    const size_t count = (size_t)(rows * whole.width);
    strip s = {whole, hm_allocate(count, 2, error), NULL, NULL,
               hm_allocate(count, sizeof *s.values, error)};
    if (spool->plan.probability)
        s.probabilities = hm_allocate(count, sizeof *s.probabilities, error);
    bool ok = s.states && s.values && (s.probabilities || !spool->plan.probability);

    for (int64_t top = whole.y / rows * rows; ok && top < whole.y + whole.height; top += rows) {
        s.valid = s.states + count;
        s.window = hm_window_intersect((hm_window){whole.x, top, whole.width, rows}, whole);
        ok = hm_report_progress(progress, (double)(s.window.y - whole.y) / (double)whole.height,
                                error) &&
             read_strip(spool, &s, error);
        for (int64_t y = s.window.y; ok && y < s.window.y + s.window.height; y++)
            ok = spool_row(spool, &s, y, holes, error);
    }
    free(s.states);
    free(s.probabilities);
    free(s.values);
    return ok;
}

hm_spool *hm_spool_map(const hm_polygon_plan *plan, const hm_progress *progress, hm_error *error)
{
    hm_spool *spool = hm_allocate(1, sizeof *spool, error);
    if (!spool)
        return NULL;
    spool->plan = *plan;
    spool->file = tmpfile();
    bool ok = spool->file || spool_failed(error);
    hm_grouper *holes = NULL;
    if (ok && plan->largest_hole.given) {
        holes =
            hm_grouper_create(1, fmin(plan->largest_hole.value, DBL_MAX), mark_hole, spool, error);
        ok = holes != NULL;
    }
    ok = hm_grouper_end(holes, ok && read_map(spool, holes, progress, error), error) &&
         (fseek(spool->file, 0, SEEK_SET) == 0 || spool_failed(error));
    if (!ok) {
        hm_spool_free(spool);
        return NULL;
    }
    if (!spool->any_settled && spool->another_value != 0)
        hm_warn_caller(
            "no cell has the value %.15g, but some have %.15g: --class chooses the value",
            plan->value, spool->another_value);
    return spool;
}

void hm_spool_free(hm_spool *spool)
{
    if (!spool)
        return;
    if (spool->file)
        fclose(spool->file);
    free(spool->row.items);
    free(spool->gaps.items);
    free(spool->is_hole);
    free(spool);
}

static bool is_filled(const hm_spool *spool, int64_t serial)
{
    return serial == NOT_A_GAP || ((size_t)serial / 8 < spool->is_hole_size &&
                                   spool->is_hole[serial / 8] >> serial % 8 & 1);
}

bool hm_spool_next_row(hm_spool *spool, hm_runs *row, hm_error *error)
{
    size_t count;
    if (fread(&count, sizeof count, 1, spool->file) != 1)
        return spool_failed(error);
    row->count = 0;
    for (hm_run run; count > 0; count--) {
        if (fread(&run, sizeof run, 1, spool->file) != 1)
            return spool_failed(error);
        if (!is_filled(spool, run.serial))
            continue;
        hm_run *last = row->count ? &row->items[row->count - 1] : NULL;
        if (last && last->end == run.x) {
            last->end = run.end;
            last->rated += run.rated;
            last->probability += run.probability;
            last->area += run.area;
        } else if (!hm_runs_add(row, &run, 1, error)) {
            return false;
        }
    }
    return true;
}
