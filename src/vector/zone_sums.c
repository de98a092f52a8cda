/* The map is taken chunk by chunk. In each, the zones first mark the patches that they touch; those
 * are read in as few requests as can be, so that a lazy map computes many tiles at once; and then
 * the zones add them up. */
#include "vector/zone_sums.h"

#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "geo/coverage.h"
#include "vector/density.h"

enum { PATCH = 16, PATCHES_ACROSS = 128, PATCHES_DOWN = 16 };
enum { WIDTH = PATCH * PATCHES_ACROSS, HEIGHT = PATCH * PATCHES_DOWN, CELLS = WIDTH * HEIGHT };

typedef struct summer {
    hm_map *map;
    bool is_density;
    int64_t zones;
    hm_zone_sums *sums;

    hm_window chunk;
    bool wanted[PATCHES_DOWN][PATCHES_ACROSS];
    /* These are WIDTH cells wide. Unseen cells have the place HM_NO_CLASS. */
    uint8_t places[CELLS];
    float density[HM_DENSITY_BANDS][CELLS];
    double areas[CELLS];

    union {
        double shares[CELLS];
        float read_density[HM_DENSITY_BANDS * CELLS];
        uint8_t read_places[CELLS];
    };
} summer;

/* Fills in the shares, and gives their window. */
static hm_window cover(summer *self, OGRGeometryH polygon)
{
    const hm_window c = self->chunk;
    const hm_box box = hm_box_intersect(
        hm_box_of(polygon),
        (hm_box){(double)c.x, (double)c.y, (double)(c.x + c.width), (double)(c.y + c.height)});
    const int64_t x = (int64_t)box.minx, y = (int64_t)box.miny;
    const hm_window window = {x, y, (int64_t)ceil(box.maxx) - x, (int64_t)ceil(box.maxy) - y};
    if (window.width <= 0 || window.height <= 0)
        return (hm_window){0};
    hm_cover(polygon, window, self->shares);
    return window;
}

static bool mark_patches(void *context, OGRGeometryH polygon, hm_shape_style style, hm_error *error)
{
    (void)style;
    summer *self = context;
    const hm_window w = cover(self, polygon);
    const double *share = self->shares;
    for (int64_t y = w.y - self->chunk.y; y < w.y - self->chunk.y + w.height; y++)
        for (int64_t x = w.x - self->chunk.x; x < w.x - self->chunk.x + w.width; x++)
            self->wanted[y / PATCH][x / PATCH] |= *share++ > 0;
    return hm_keep_going(error);
}

static bool read_part(summer *self, hm_window w, hm_error *error)
{
    GDALDatasetH dataset = self->map->dataset;
    if (self->is_density ? !hm_read_density(dataset, w, self->read_density, error)
                         : !hm_read_codes(dataset, w, &self->sums->codes, self->read_places, error))
        return false;
    for (int64_t y = w.y, from = 0; y < w.y + w.height; y++) {
        int64_t to = (y - self->chunk.y) * WIDTH + w.x - self->chunk.x;
        for (int64_t x = w.x; x < w.x + w.width; x++, from++, to++) {
            self->areas[to] = hm_map_area(self->map, x, x + 1, y);
            for (int band = 0; self->is_density && band < HM_DENSITY_BANDS; band++)
                self->density[band][to] = self->read_density[band * hm_window_area(w) + from];
            self->places[to] = !self->is_density             ? self->read_places[from]
                               : isnan(self->density[0][to]) ? HM_NO_CLASS
                                                             : 0;
        }
    }
    return true;
}

/* Reads the wanted patches as rectangles, each as wide and then as high as it can be. */
static bool read_wanted(summer *self, hm_error *error)
{
    for (int64_t y = 0; y < PATCHES_DOWN; y++) {
        for (int64_t x = 0; x < PATCHES_ACROSS; x++) {
            int64_t width = 0, height = 0;
            while (x + width < PATCHES_ACROSS && self->wanted[y][x + width])
                width++;
            while (width && y + height < PATCHES_DOWN &&
                   !memchr(&self->wanted[y + height][x], false, (size_t)width))
                memset(&self->wanted[y + height++][x], false, (size_t)width);
            const hm_window part = {self->chunk.x + x * PATCH, self->chunk.y + y * PATCH,
                                    width * PATCH, height * PATCH};
            if (width && !read_part(self, hm_window_intersect(part, self->chunk), error))
                return false;
        }
    }
    return true;
}

static bool add_to(const summer *self, double **column, int64_t zone, double value, hm_error *error)
{
    if (value == 0)
        return true;
    if (!*column && !(*column = hm_allocate((size_t)self->zones, sizeof **column, error)))
        return false;
    (*column)[zone] += value;
    return true;
}

static bool add_up(void *context, OGRGeometryH polygon, hm_shape_style style, hm_error *error)
{
    summer *self = context;
    const hm_window w = cover(self, polygon);
    const double *share = self->shares;
    double areas[HM_NO_CLASS + 1] = {0}, bands[HM_DENSITY_BANDS] = {0};
    for (int64_t y = w.y; y < w.y + w.height; y++) {
        const int64_t first = (y - self->chunk.y) * WIDTH + w.x - self->chunk.x;
        for (int64_t i = first; i < first + w.width; i++, share++) {
            if (*share == 0)
                continue;
            areas[self->places[i]] += *share * self->areas[i];
            for (int b = 0; self->is_density && !self->places[i] && b < HM_DENSITY_BANDS; b++)
                bands[b] += *share * self->density[b][i];
        }
    }
    hm_zone_sums *sums = self->sums;
    const int count = self->is_density ? HM_DENSITY_BANDS : sums->codes.count;
    sums->area[style.value] += areas[HM_NO_CLASS];
    sums->nodata_area[style.value] += areas[HM_NO_CLASS];
    for (int i = 0; i < count; i++) {
        sums->area[style.value] += areas[i];
        if (!add_to(self, &sums->values[i], style.value, self->is_density ? bands[i] : areas[i],
                    error))
            return false;
    }
    return hm_keep_going(error);
}

bool hm_sum_zones(hm_map *map, hm_shape_store *shapes, int64_t zones, hm_zone_sums *sums,
                  const hm_progress *progress, hm_error *error)
{
    summer *self = hm_allocate(1, sizeof *self, error);
    sums->area = hm_allocate((size_t)zones, sizeof(double), error);
    sums->nodata_area = hm_allocate((size_t)zones, sizeof(double), error);
    bool ok = self && sums->area && sums->nodata_area;
    if (ok) {
        self->map = map, self->zones = zones, self->sums = sums;
        self->is_density = hm_is_density(map->dataset);
    }
    const hm_window whole = {0, 0, map->grid.width, map->grid.height};
    const int64_t across = hm_divide_up(whole.width, WIDTH);
    const int64_t chunks = across * hm_divide_up(whole.height, HEIGHT);
    for (int64_t i = 0; ok && i < chunks; i++) {
        const hm_window c = self->chunk = hm_window_intersect(
            (hm_window){i % across * WIDTH, i / across * HEIGHT, WIDTH, HEIGHT}, whole);
        const hm_box box = {(double)c.x, (double)c.y, (double)(c.x + c.width),
                            (double)(c.y + c.height)};
        ok = hm_report_progress(progress, (double)i / (double)chunks, error) &&
             hm_shape_store_visit(shapes, box, mark_patches, self, error) &&
             read_wanted(self, error) && hm_shape_store_visit(shapes, box, add_up, self, error);
    }
    free(self);
    return ok;
}

void hm_zone_sums_free(hm_zone_sums *sums)
{
    free(sums->area);
    free(sums->nodata_area);
    for (int i = 0; i < HM_MAX_CLASSES; i++)
        free(sums->values[i]);
}
