#include "learn/census.h"

#include <stdlib.h>
#include <string.h>

#include "formats/inputs.h"

enum { COLUMNS = 2048, ROWS = 128, SPAN = 32 /* cells that are given one area */ };

typedef struct pass {
    hm_map *map;
    hm_shapes *area;
    hm_census *census;
    uint8_t places[COLUMNS * ROWS], inside[COLUMNS * ROWS];
    double areas[COLUMNS * ROWS];
} pass;

static bool count_chunk(pass *p, hm_window chunk, hm_error *error)
{
    memset(p->inside, !p->area, (size_t)hm_window_area(chunk));
    if (!hm_read_codes(p->map->dataset, chunk, &p->census->codes, p->places, error) ||
        (p->area && !hm_shapes_draw(p->area, chunk, p->inside, error)))
        return false;
    double area = 1;
    for (int64_t y = chunk.y, i = 0; y < chunk.y + chunk.height; y++) {
        for (int64_t x = 0; x < chunk.width; x++, i++) {
            if (p->map->has_areas && x % SPAN == 0) {
                const int64_t span = hm_min(SPAN, chunk.width - x);
                area = hm_map_area(p->map, chunk.x + x, chunk.x + x + span, y) / (double)span;
            }
            p->areas[i] = area;
            if (!p->inside[i])
                p->places[i] = HM_NO_CLASS;
            if (p->places[i] != HM_NO_CLASS) {
                p->census->cells[p->places[i]]++;
                p->census->areas[p->places[i]] += area;
            }
        }
    }
    return true;
}

static bool count_chunks(pass *p, hm_window all, hm_census_visitor *visit, void *context,
                         const hm_progress *progress, hm_error *error)
{
    int64_t done = 0;
    for (int64_t y = all.y; y < all.y + all.height; y += ROWS) {
        for (int64_t x = all.x; x < all.x + all.width; x += COLUMNS) {
            const hm_window window = hm_window_intersect((hm_window){x, y, COLUMNS, ROWS}, all);
            const hm_census_chunk chunk = {window, p->places, p->areas};
            if (!hm_report_progress(progress, (double)done / (double)hm_window_area(all), error))
                return false;
            done += hm_window_area(window);
            if ((!p->area || hm_shapes_meet(p->area, window)) &&
                (!count_chunk(p, window, error) || (visit && !visit(context, &chunk, error))))
                return false;
        }
    }
    return true;
}

bool hm_take_census(hm_map *map, const char *area, hm_census *census, hm_census_visitor *visit,
                    void *context, const hm_progress *progress, hm_error *error)
{
    pass *p = hm_allocate(1, sizeof *p, error);
    if (!p)
        return false;
    p->map = map;
    p->census = census;
    hm_frame frame = {0};
    const hm_canvas canvas = {&frame, 1, map->grid.width, map->grid.height, 1};
    const hm_window whole = {0, 0, canvas.width, canvas.height};
    const bool ok =
        (!area || (hm_frame_open(&frame, map->dataset, map->grid.pixel_size, error) &&
                   (p->area = hm_shapes_of_area(area, &canvas, error)))) &&
        count_chunks(p, area ? hm_shapes_reach(p->area) : whole, visit, context, progress, error);
    hm_shapes_free(p->area);
    hm_frame_close(&frame);
    free(p);
    return ok;
}
