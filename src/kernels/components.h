/* Connected components of one mask. They are numbered from 1 in raster order of their first
 * pixels, so every device and algorithm gives the same labels. The background is 0. */
#ifndef HAMLET_KERNELS_COMPONENTS_H
#define HAMLET_KERNELS_COMPONENTS_H

#include <stdint.h>

#include "kernels/device.h"

HM_BEGIN_C

enum { HM_MAX_MASK_SIDE = 32768 };

/* The GPU's labellers. The CPU has only HM_BY_RUNS. */
typedef enum hm_labeller { HM_BY_RUNS, HM_SAUF, HM_BBDT, HM_DRAG, HM_LABELLERS } hm_labeller;

typedef struct hm_binary_image {
    const uint8_t *pixels; /* dense and row-major; foreground where not 0 */
    int width, height;     /* from 1 to HM_MAX_MASK_SIDE */
    int connectivity;      /* 4 or 8; HM_BBDT and HM_DRAG need 8 */
    hm_labeller labeller;
    const uint64_t *bits; /* NULL, or the same mask as in bit_rows.h; see hm_provide_pixels() */
} hm_binary_image;

/* A border is all that joining a mask to its neighbours takes. It is one array, of these parts:
 * the labels along each edge, then for each row how many components begin in it or above it. */
typedef struct hm_border_layout {
    int top, bottom, left, right, begun; /* where each part starts */
    int length;
} hm_border_layout;

static inline hm_border_layout hm_border_layout_for(int width, int height)
{
    const int left = 2 * width, begun = left + 2 * height;
    const hm_border_layout layout = {0, width, left, left + height, begun, begun + height};
    return layout;
}

/* What to write in place of each label: names[0] is 0, and `count` names follow. */
typedef struct hm_renaming {
    uint32_t *names;
    uint32_t count;
} hm_renaming;

/* The runs of one row of a mask, from left to right. */
typedef struct hm_run_row {
    int y, count;
    const int *edges; /* run i starts at edges[2 i], and ends before edges[2 i + 1] */
    const uint32_t *labels;
    uint32_t begun; /* how many components begin in this row or above it */
} hm_run_row;

/* The row's arrays last until it returns. */
typedef void hm_run_visitor(void *context, const hm_run_row *row);

/* Marks an entry that a table may leave out, which C++ would otherwise warn of. */
#ifdef __cplusplus
#define HM_OPTIONAL = nullptr
#else
#define HM_OPTIONAL
#endif

typedef struct hm_component_kernels {
    bool (*border)(hm_lane *lane, const hm_binary_image *mask, uint32_t *border, hm_error *error);
    /* Writes each pixel's label, and the number of components. `renaming` may be NULL; a label
     * that it has no name for becomes 0. */
    bool (*label)(hm_lane *lane, const hm_binary_image *mask, const hm_renaming *renaming,
                  uint32_t *labels, uint32_t *count, hm_error *error);
    /* hm_visit_runs(), without labelling each pixel first. If a table has this entry, all its
     * kernels read the `bits` of a mask that has them, and not its `pixels`. */
    bool (*runs)(hm_lane *lane, const hm_binary_image *mask, hm_run_visitor *visit, void *context,
                 hm_error *error) HM_OPTIONAL;
} hm_component_kernels;

/* Makes the `pixels` of a mask from its `bits`, in the lane's memory, if the device needs them. */
bool hm_provide_pixels(hm_lane *lane, hm_binary_image *mask, hm_error *error);

/* Labels a mask, and visits all its rows from the top down, on any device. The mask must have
 * `bits`, and `pixels` too if the device needs them. */
bool hm_visit_runs(hm_lane *lane, const hm_binary_image *mask, hm_run_visitor *visit, void *context,
                   hm_error *error);

HM_END_C
#endif
