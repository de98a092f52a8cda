/* Pixels in memory: a tile's, and those of several tiles side by side. */
#ifndef HAMLET_BASE_REGION_H
#define HAMLET_BASE_REGION_H

#include "base/error.h"
#include "base/window.h"

HM_BEGIN_C

/* A tile's pixels: planes one after another, each dense and row-major. */
typedef struct hm_view {
    hm_window window;
    size_t item_size; /* bytes of one pixel in one plane */
    char *data;
    uint8_t *valid; /* one more plane, 0 where invalid; NULL unless the stage is masked */
} hm_view;

/* x and y are the stage's coordinates, not the tile's. */
static inline void *hm_view_at(const hm_view *view, int plane, int64_t x, int64_t y)
{
    const hm_window *w = &view->window;
    return view->data +
           (size_t)((plane * w->height + y - w->y) * w->width + x - w->x) * view->item_size;
}

static inline uint8_t *hm_view_valid_at(const hm_view *view, int64_t x, int64_t y)
{
    return view->valid + (y - view->window.y) * view->window.width + x - view->window.x;
}

/* The input tiles that cover what a tile needs, in raster order. */
typedef struct hm_region {
    hm_window window; /* what was asked for, cut at the input's edge */
    size_t count;
    const hm_view *tiles;
} hm_region;

/* Both copy to a dense buffer of the window's size, and leave what lies outside the region as it
 * is. The pixels of a stage that is not masked are all valid (1). */
void hm_region_copy(const hm_region *region, int plane, hm_window window, void *to);
void hm_region_copy_valid(const hm_region *region, hm_window window, uint8_t *to);

/* Whether any pixel of the window, in a masked stage, has this value in its `valid` plane. */
bool hm_region_has_flag(const hm_region *region, hm_window window, uint8_t flag);

HM_END_C
#endif
