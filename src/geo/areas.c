/* A pixel's area changes slowly across a raster, so it is interpolated over windows, which start as
 * squares on a fixed grid and are halved until PROJ confirms the interpolation. */
#include "geo/areas.h"

#include <math.h>
#include <stdlib.h>

#include "base/window.h"
#include "geo/gdal_error.h"
#include "geo/ground.h"

enum { SQUARE = 256 };

typedef struct node {
    hm_window window;
    bool measured;
    double corners[4];   /* the areas of its pixels at top left, top right, bottom left and right */
    struct node *halves; /* NULL if the interpolation holds */
} node;

struct hm_areas {
    hm_frame frame;
    int64_t columns;
    node squares[]; /* the latest one of each column */
};

hm_areas *hm_areas_create(GDALDatasetH dataset, double pixel_size, hm_error *error)
{
    const int64_t columns = GDALGetRasterXSize(dataset) / SQUARE + 1;
    hm_areas *areas = hm_allocate(1, sizeof *areas + (size_t)columns * sizeof(node), error);
    if (!areas)
        return NULL;
    areas->columns = columns;
    hm_gdal_error_state state;
    hm_silence_gdal(&state);
    hm_error ignored; /* a raster that cannot be placed is one with no CRS */
    if (!hm_frame_open(&areas->frame, dataset, pixel_size, &ignored)) {
        hm_frame_close(&areas->frame);
        areas->frame = (hm_frame){.pixel_size = pixel_size,
                                  .width = GDALGetRasterXSize(dataset),
                                  .height = GDALGetRasterYSize(dataset)};
    }
    hm_end_silence(&state);
    return areas;
}

static void free_halves(node *n)
{
    for (int i = 0; n->halves && i < 2; i++)
        free_halves(&n->halves[i]);
    free(n->halves);
}

void hm_areas_free(hm_areas *areas)
{
    if (!areas)
        return;
    for (int64_t i = 0; i < areas->columns; i++)
        free_halves(&areas->squares[i]);
    hm_frame_close(&areas->frame);
    free(areas);
}

/* `across` and `down` go from 0 at the window's first pixel to 1 at its last. */
static double true_area(const hm_frame *frame, hm_window w, double across, double down)
{
    return hm_ground_pixel_area(frame, (double)w.x + 0.5 + across * (double)(w.width - 1),
                                (double)w.y + 0.5 + down * (double)(w.height - 1));
}

static double interpolate(const node *n, double across, double down)
{
    const double *c = n->corners;
    const double left = c[0] + down * (c[2] - c[0]), right = c[1] + down * (c[3] - c[1]);
    return left + across * (right - left);
}

static bool fits(const hm_frame *frame, const node *n, double across, double down)
{
    const double area = true_area(frame, n->window, across, down);
    /* No closer than the measure itself: RPCs are inverted by iteration, and geocentric coordinates
     * are rounded to nanometres. */
    const double tolerance = (frame->transformer ? 1e-4 : 1e-6) + 2e-8 / sqrt(area);
    return fabs(interpolate(n, across, down) - area) <= tolerance * area;
}

typedef enum cut { WHOLE, LEFT_FROM_RIGHT, TOP_FROM_BOTTOM } cut;

/* Probes the thirds of the edges, then the middle. What has no area is cut down to pixels. */
static cut find_cut(const hm_frame *frame, const node *n)
{
    const hm_window w = n->window;
    if (hm_window_area(w) == 1)
        return WHOLE;
    bool fits_across = true, fits_down = true;
    for (int third = 1; third <= 2; third++)
        for (int edge = 0; edge <= 1; edge++) {
            fits_across = fits_across && fits(frame, n, third / 3.0, edge);
            fits_down = fits_down && fits(frame, n, edge, third / 3.0);
        }
    if (fits_across != fits_down && (fits_across ? w.height : w.width) > 1)
        return fits_across ? TOP_FROM_BOTTOM : LEFT_FROM_RIGHT;
    if (fits_across && fits_down && fits(frame, n, 0.5, 0.5))
        return WHOLE;
    return w.width > w.height ? LEFT_FROM_RIGHT : TOP_FROM_BOTTOM;
}

/* It stays unmeasured if there is no memory for its halves. */
static void measure(const hm_frame *frame, node *n)
{
    const hm_window w = n->window;
    for (int i = 0; i < 4; i++)
        n->corners[i] = true_area(frame, w, i & 1, i >> 1);
    const cut how = find_cut(frame, n);
    n->halves = how == WHOLE ? NULL : calloc(2, sizeof *n->halves);
    n->measured = how == WHOLE || n->halves;
    if (!n->halves)
        return;
    const int64_t left = w.width / 2, top = w.height / 2;
    n->halves[0].window = how == LEFT_FROM_RIGHT ? (hm_window){w.x, w.y, left, w.height}
                                                 : (hm_window){w.x, w.y, w.width, top};
    n->halves[1].window = how == LEFT_FROM_RIGHT
                              ? (hm_window){w.x + left, w.y, w.width - left, w.height}
                              : (hm_window){w.x, w.y + top, w.width, w.height - top};
}

static double area_within(const hm_frame *frame, node *n, hm_window run)
{
    const hm_window w = n->window;
    run = hm_window_intersect(run, w);
    if (hm_window_area(run) == 0)
        return 0;
    if (!n->measured)
        measure(frame, n);
    if (n->halves)
        return area_within(frame, &n->halves[0], run) + area_within(frame, &n->halves[1], run);
    const double middle = (double)(run.x - w.x) + (double)(run.width - 1) / 2;
    const double area = interpolate(n, middle / (double)hm_max(w.width - 1, 1),
                                    (double)(run.y - w.y) / (double)hm_max(w.height - 1, 1));
    return n->measured ? (double)run.width * area : NAN;
}

static node *square_at(hm_areas *areas, int64_t column, int64_t y)
{
    const hm_frame *frame = &areas->frame;
    const hm_window window = {column * SQUARE, y / SQUARE * SQUARE, SQUARE, SQUARE};
    node *square = &areas->squares[column];
    if (!square->measured || square->window.y != window.y) {
        free_halves(square);
        *square = (node){
            .window = hm_window_intersect(window, (hm_window){0, 0, frame->width, frame->height})};
    }
    return square;
}

double hm_area_of_run(hm_areas *areas, int64_t x, int64_t end, int64_t y)
{
    const hm_frame *frame = &areas->frame;
    if (!frame->crs)
        return (double)(end - x) * hm_ground_pixel_area(frame, 0, 0);
    double sum = 0;
    for (int64_t column = x / SQUARE; column * SQUARE < end; column++)
        sum += area_within(frame, square_at(areas, column, y), (hm_window){x, y, end - x, 1});
    return sum;
}

/* Within an undivided square, the areas along a row are a straight line. */
void hm_areas_of_runs(hm_areas *areas, int64_t x, int64_t y, const int *edges, int count,
                      double *results)
{
    const hm_frame *frame = &areas->frame;
    if (!frame->crs) {
        const double area = hm_ground_pixel_area(frame, 0, 0);
        for (int i = 0; i < count; i++)
            results[i] = (edges[2 * i + 1] - edges[2 * i]) * area;
        return;
    }
    for (const int *const end = edges + 2 * count; edges < end;) {
        const int64_t column = (x + edges[0]) / SQUARE;
        const int from = (int)(x - column * SQUARE);
        node *square = square_at(areas, column, y);
        if (!square->measured)
            measure(frame, square);
        if (!square->measured || square->halves || from + edges[1] > SQUARE) {
            *results++ = hm_area_of_run(areas, x + edges[0], x + edges[1], y);
            edges += 2;
            continue;
        }
        const hm_window w = square->window;
        const double down = (double)(y - w.y) / (double)hm_max(w.height - 1, 1);
        const double first = interpolate(square, 0, down);
        const double half_slope =
            (interpolate(square, 1, down) - first) / (double)(2 * hm_max(w.width - 1, 1));
        for (; edges < end && from + edges[1] <= SQUARE; edges += 2)
            *results++ =
                (edges[1] - edges[0]) * (first + half_slope * (2 * from + edges[0] + edges[1] - 1));
    }
}
