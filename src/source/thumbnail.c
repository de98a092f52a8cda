/* A pixel stands for a square of the imagery. It belongs to the tile that has the square's first
 * pixel, and is the mean of a few of the square's rows within that tile. */
#include "source/thumbnail.h"

#include <stdlib.h>

#include "base/context.h"
#include "source/mosaic.h"
#include "source/pixels.h"
#include "tiles/scan.h"

enum { ROWS = 2 };

hm_thumbnail *hm_thumbnail_create(hm_window window, int side, hm_error *error)
{
    const int64_t step = hm_divide_up(hm_max(window.width, window.height), side);
    const int64_t width = hm_divide_up(window.width, step),
                  height = hm_divide_up(window.height, step);
    hm_thumbnail *self =
        hm_allocate(1, sizeof *self + (size_t)(width * height) * sizeof *self->pixels, error);
    if (self)
        *self = (hm_thumbnail){window, step, (int)width, (int)height};
    return self;
}

/* The thumbnail's pixels that belong to a tile. */
static hm_window pixels_of(const hm_thumbnail *self, hm_window tile)
{
    const hm_window part = hm_window_intersect(tile, self->window);
    if (hm_window_area(part) == 0)
        return (hm_window){0};
    const int64_t x = part.x - self->window.x, y = part.y - self->window.y;
    const int64_t left = hm_divide_up(x, self->step), top = hm_divide_up(y, self->step);
    return (hm_window){left, top, hm_divide_up(x + part.width, self->step) - left,
                       hm_divide_up(y + part.height, self->step) - top};
}

/* `row` starts at a square's edge. Each sum is of red, green, blue and ones. */
static void add_row(const hm_selection *selection, const hm_view *tile, hm_window row, int64_t step,
                    float *values, float (*sums)[4])
{
    for (int colour = 0; colour < 3; colour++)
        GDALCopyWords64(hm_view_at(tile, colour % selection->grey_count, row.x, row.y),
                        selection->type, (int)tile->item_size, values + colour * row.width,
                        GDT_Float32, sizeof *values, row.width);
    const uint8_t *valid = tile->valid ? hm_view_valid_at(tile, row.x, row.y) : NULL;
    for (int64_t x = 0; x < row.width; sums++)
        for (const int64_t end = hm_min(x + step, row.width); x < end; x++)
            for (int k = 0; k < 4 && (!valid || valid[x]); k++)
                (*sums)[k] += k < 3 ? values[k * row.width + x] : 1;
}

bool hm_thumbnail_add(hm_thumbnail *self, const hm_selection *selection, const hm_view *tile,
                      hm_error *error)
{
    const hm_window own = pixels_of(self, tile->window);
    if (hm_window_area(own) == 0 || selection->grey_count == 0)
        return true;
    float(*sums)[4] = hm_allocate(4 * own.width + 3 * tile->window.width, sizeof(float), error);
    if (!sums)
        return false;
    for (int64_t y = own.y; y < own.y + own.height; y++) {
        const hm_window squares = {self->window.x + own.x * self->step,
                                   self->window.y + y * self->step, own.width * self->step,
                                   self->step};
        const hm_window part =
            hm_window_intersect(hm_window_intersect(squares, self->window), tile->window);
        for (int64_t row = 0; row < part.height; row += hm_divide_up(part.height, ROWS))
            add_row(selection, tile, (hm_window){part.x, part.y + row, part.width, 1}, self->step,
                    sums[own.width], sums);
        for (int64_t x = 0; x < own.width; x++) {
            hm_thumbnail_pixel *pixel = &self->pixels[y * self->width + own.x + x];
            pixel->state = sums[x][3] > 0 ? HM_PIXEL_SEEN : HM_PIXEL_UNSEEN;
            for (int k = 0; k < 4; k++) {
                if (k < 3 && sums[x][3] > 0)
                    pixel->colours[k] = sums[x][k] / sums[x][3];
                sums[x][k] = 0;
            }
        }
    }
    free(sums);
    return true;
}

typedef struct completing {
    hm_thumbnail *thumbnail;
    const hm_selection *selection;
} completing;

static bool is_pending(const hm_thumbnail *self, hm_window tile)
{
    const hm_window own = pixels_of(self, tile);
    return hm_window_area(own) > 0 &&
           self->pixels[own.y * self->width + own.x].state == HM_PIXEL_PENDING;
}

static bool visit(void *context, const hm_view *tile, hm_error *error)
{
    const completing *self = context;
    return !is_pending(self->thumbnail, tile->window) ||
           hm_thumbnail_add(self->thumbnail, self->selection, tile, error);
}

bool hm_thumbnail_complete(hm_thumbnail *self, hm_source *source, const hm_selection *selection,
                           hm_error *error)
{
    hm_stage *stage = hm_pixel_stage(source, selection, error);
    if (!stage)
        return false;
    const hm_mosaic *mosaic = hm_source_mosaic(source);
    const hm_window grid = hm_stage_tiles_in(stage, self->window);
    hm_tile_index *tiles = hm_allocate(hm_window_area(grid), sizeof *tiles, error);
    size_t count = 0;
    for (int64_t i = 0; tiles && i < hm_window_area(grid); i++) {
        const hm_tile_index at = {grid.x + i % grid.width, grid.y + i / grid.width};
        const hm_window tile = hm_stage_tile_window(stage, at.column, at.row);
        if (is_pending(self, tile) && (!mosaic || hm_mosaic_meets(mosaic, tile)))
            tiles[count++] = at;
    }
    const bool ok = tiles && hm_scan_tiles(stage, tiles, count, visit,
                                           &(completing){self, selection}, &hm_only_cancel, error);
    free(tiles);
    hm_stage_release(stage);
    return ok;
}
