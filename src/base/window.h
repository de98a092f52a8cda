/* Rectangles of pixels or cells, and the integer arithmetic that goes with them. */
#ifndef HAMLET_BASE_WINDOW_H
#define HAMLET_BASE_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

typedef struct hm_window {
    int64_t x, y, width, height;
} hm_window;

static inline int64_t hm_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t hm_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t hm_clamp(int64_t value, int64_t low, int64_t high)
{
    return hm_min(hm_max(value, low), high);
}

/* For value >= 0 and step > 0. */
static inline int64_t hm_divide_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step;
}

static inline int64_t hm_round_up(int64_t value, int64_t step)
{
    return hm_divide_up(value, step) * step;
}

static inline int64_t hm_window_area(hm_window window)
{
    return window.width * window.height;
}

static inline hm_window hm_window_grow(hm_window window, int64_t halo)
{
    const hm_window grown = {window.x - halo, window.y - halo, window.width + 2 * halo,
                             window.height + 2 * halo};
    return grown;
}

static inline hm_window hm_window_scale(hm_window window, int64_t factor)
{
    const hm_window scaled = {window.x * factor, window.y * factor, window.width * factor,
                              window.height * factor};
    return scaled;
}

/* Windows that do not meet give one of no area. */
static inline hm_window hm_window_intersect(hm_window a, hm_window b)
{
    const int64_t x = hm_max(a.x, b.x), y = hm_max(a.y, b.y);
    const hm_window shared = {x, y, hm_max(hm_min(a.x + a.width, b.x + b.width) - x, 0),
                              hm_max(hm_min(a.y + a.height, b.y + b.height) - y, 0)};
    return shared;
}

static inline bool hm_window_holds(hm_window whole, hm_window part)
{
    return hm_window_area(hm_window_intersect(whole, part)) == hm_window_area(part);
}

/* The box around two windows, of which one with no area is left out. */
static inline hm_window hm_window_unite(hm_window a, hm_window b)
{
    if (!hm_window_area(a) || !hm_window_area(b))
        return hm_window_area(b) ? b : a;
    const int64_t x = hm_min(a.x, b.x), y = hm_min(a.y, b.y);
    const hm_window both = {x, y, hm_max(a.x + a.width, b.x + b.width) - x,
                            hm_max(a.y + a.height, b.y + b.height) - y};
    return both;
}

#endif
