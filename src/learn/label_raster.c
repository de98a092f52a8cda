#include "learn/label_raster.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/patch.h"
#include "learn/map_class.h"

enum { MOST_PIXELS_READ = 1 << 22, EDGE_STEPS = 32 };

struct hm_label_raster {
    GDALDatasetH dataset;
    hm_window whole;
    hm_frame own_frame;
    const hm_frame *grid_frame;
    const hm_cell_grid *grid;
    OGRCoordinateTransformationH to_own_crs, to_grid_crs;
    double span; /* if not 0: it is laid over the grid, this many pixels to a cell's side */
    const hm_classes *classes;
    hm_codes codes;
    uint8_t table[HM_NO_CLASS + 1]; /* the class of each of the codes */
};

static bool read_classes(hm_label_raster *raster, hm_window window, uint8_t *classes,
                         hm_error *error)
{
    const int known = raster->codes.count;
    if (!hm_read_codes(raster->dataset, window, &raster->codes, classes, error) ||
        (raster->codes.count > known &&
         !hm_classes_of_codes(raster->dataset, &raster->codes, raster->classes, raster->table,
                              error)))
        return false;
    for (int64_t i = 0; i < hm_window_area(window); i++)
        classes[i] = raster->table[classes[i]];
    return true;
}

static void scale_points(double factor, int count, double *x, double *y)
{
    for (int i = 0; i < count; i++)
        x[i] *= factor, y[i] *= factor;
}

static void cells_to_pixels(const hm_label_raster *raster, int count, double *x, double *y)
{
    scale_points(raster->span ? raster->span : raster->grid->dataset_span, count, x, y);
    if (raster->span)
        return;
    hm_frame_to_crs(raster->grid_frame, count, x, y);
    hm_transform_points(raster->to_own_crs, count, x, y);
    hm_frame_to_pixels(&raster->own_frame, count, x, y);
}

static void pixels_to_cells(const hm_label_raster *raster, int count, double *x, double *y)
{
    if (!raster->span) {
        hm_frame_to_crs(&raster->own_frame, count, x, y);
        hm_transform_points(raster->to_grid_crs, count, x, y);
        hm_frame_to_pixels(raster->grid_frame, count, x, y);
    }
    scale_points(1 / (raster->span ? raster->span : raster->grid->dataset_span), count, x, y);
}

/* The part of `within` that is in the box around some points. NaNs are passed over. */
static hm_window around(int count, const double *x, const double *y, hm_window within)
{
    double left = INFINITY, top = INFINITY, right = -INFINITY, bottom = -INFINITY;
    for (int i = 0; i < count; i++) {
        left = fmin(left, x[i]), right = fmax(right, x[i]);
        top = fmin(top, y[i]), bottom = fmax(bottom, y[i]);
    }
    left = fmax(floor(left), 0), right = fmin(ceil(right), (double)within.width);
    top = fmax(floor(top), 0), bottom = fmin(ceil(bottom), (double)within.height);
    return left < right && top < bottom
               ? (hm_window){(int64_t)left, (int64_t)top, (int64_t)(right - left),
                             (int64_t)(bottom - top)}
               : (hm_window){0};
}

/* Carries a lattice of points over one grid to the other, and gives the box around them. */
static hm_window carry(const hm_label_raster *raster, hm_window from, hm_window to,
                       void (*move)(const hm_label_raster *, int, double *, double *))
{
    enum { SIDE = EDGE_STEPS + 1, COUNT = SIDE * SIDE };
    double x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++) {
        const int row = i / SIDE, column = i % SIDE;
        x[i] = (double)from.x + (double)(from.width * column) / EDGE_STEPS;
        y[i] = (double)from.y + (double)(from.height * row) / EDGE_STEPS;
    }
    move(raster, COUNT, x, y);
    return around(COUNT, x, y, to);
}

static bool fits(const hm_label_raster *raster, double span)
{
    return span > 0 && ceil((double)raster->whole.width / span) == (double)raster->grid->width &&
           ceil((double)raster->whole.height / span) == (double)raster->grid->height;
}

/* Where georeferencing cannot relate the two, it must have the image's size, or the grid's. */
static bool lay_over_grid(hm_label_raster *raster, hm_error *error)
{
    const hm_cell_grid *grid = raster->grid;
    const hm_window whole = raster->whole;
    const double span = grid->image_span ? grid->image_span : HM_CELL;
    if (grid->image_width ? whole.width == grid->image_width && whole.height == grid->image_height
                          : fits(raster, span))
        raster->span = span;
    else if (fits(raster, 1))
        raster->span = 1;
    return raster->span ||
           hm_fail(error,
                   "%s is %lld x %lld pixels and the %s is %lld x %lld: they are not both "
                   "georeferenced, so the labels must have the image's size",
                   GDALGetDescription(raster->dataset), (long long)whole.width,
                   (long long)whole.height, grid->image_width ? "image" : "map",
                   (long long)(grid->image_width ? grid->image_width : grid->width),
                   (long long)(grid->image_width ? grid->image_height : grid->height));
}

/* A map that does not say what it was made from is taken to be made from an image on the labels'
 * grid, if the labels start at its corner and end in its last cell. */
static void complete_grid(const hm_label_raster *raster, hm_cell_grid *grid)
{
    double x[] = {0, 1, 0}, y[] = {0, 0, 1};
    cells_to_pixels(raster, 3, x, y);
    const double span = round(x[1]), tolerance = 1e-3;
    const bool aligned = hypot(x[0], y[0]) < tolerance && hypot(x[1] - span, y[1]) < tolerance &&
                         hypot(x[2], y[2] - span) < tolerance && span >= 1;
    if (aligned && !grid->image_width) {
        grid->image_span = span;
        grid->image_width = fits(raster, span) ? raster->whole.width : 0;
        grid->image_height = fits(raster, span) ? raster->whole.height : 0;
    }
}

static bool relate(hm_label_raster *raster, hm_window *extent, hm_error *error)
{
    const hm_frame *own = &raster->own_frame, *grid = raster->grid_frame;
    if (!own->georeferenced || !grid->georeferenced) {
        if (!lay_over_grid(raster, error))
            return false;
    } else if (!hm_crs_transform(grid->crs, own->crs, &raster->to_own_crs, error) ||
               !hm_crs_transform(own->crs, grid->crs, &raster->to_grid_crs, error)) {
        return false;
    }
    /* There and back, since a raster of the whole world has no outline in a local CRS. */
    const hm_window cells = {0, 0, raster->grid->width, raster->grid->height};
    const hm_window near = carry(raster, cells, raster->whole, cells_to_pixels);
    *extent = hm_window_area(near) ? carry(raster, near, cells, pixels_to_cells) : near;
    if (!hm_window_area(*extent))
        return hm_fail(error,
                       "no part of %s lies inside the image: check that the files belong "
                       "together, and their CRS",
                       GDALGetDescription(raster->dataset));
    if (raster->to_grid_crs)
        *extent = hm_window_intersect(hm_window_grow(*extent, 1), cells);
    return true;
}

hm_label_raster *hm_label_raster_open(const hm_label_file *file, const hm_frame *frame,
                                      hm_cell_grid *grid, hm_window *extent, hm_error *error)
{
    hm_label_raster *raster = hm_allocate(1, sizeof *raster, error);
    if (!raster)
        return NULL;
    GDALDatasetH dataset = raster->dataset = file->dataset;
    raster->whole = (hm_window){0, 0, GDALGetRasterXSize(dataset), GDALGetRasterYSize(dataset)};
    raster->grid_frame = frame;
    raster->grid = grid;
    raster->classes = file->classes;
    raster->table[HM_NO_CLASS] = HM_NO_CLASS;
    if (!hm_frame_open(&raster->own_frame, dataset, 0, error) || !relate(raster, extent, error)) {
        hm_label_raster_close(raster);
        return NULL;
    }
    complete_grid(raster, grid);
    return raster;
}

void hm_label_raster_close(hm_label_raster *raster)
{
    if (!raster)
        return;
    OCTDestroyCoordinateTransformation(raster->to_own_crs);
    OCTDestroyCoordinateTransformation(raster->to_grid_crs);
    hm_frame_close(&raster->own_frame);
    free(raster);
}

/* The corners of some cells in the raster's pixels, and the pixels that lie under them. */
typedef struct footprint {
    int columns; /* of corners */
    double *x, *y;
    hm_window window;
    uint8_t *classes;
} footprint;

/* Inside a cell, positions are interpolated from its corners, so no window changes them. */
static void sample_cell(const footprint *f, int corner, int64_t side, uint8_t *samples,
                        int64_t stride)
{
    const double *x = f->x + corner, *y = f->y + corner;
    const int below = f->columns;
    const double left = (double)f->window.x, top = (double)f->window.y;
    for (int64_t row = 0; row < side; row++) {
        const double v = ((double)row + 0.5) / (double)side;
        const double x0 = x[0] + v * (x[below] - x[0]), y0 = y[0] + v * (y[below] - y[0]);
        const double dx = (x[1] + v * (x[below + 1] - x[1]) - x0) / (double)side;
        const double dy = (y[1] + v * (y[below + 1] - y[1]) - y0) / (double)side;
        for (int64_t column = 0; column < side; column++) {
            const double px = x0 + ((double)column + 0.5) * dx - left;
            const double py = y0 + ((double)column + 0.5) * dy - top;
            if (px >= 0 && px < (double)f->window.width && py >= 0 && py < (double)f->window.height)
                samples[row * stride + column] =
                    f->classes[(int64_t)py * f->window.width + (int64_t)px];
        }
    }
}

static bool sample_halves(hm_label_raster *raster, hm_window cells, int64_t side, uint8_t *samples,
                          int64_t stride, hm_error *error)
{
    hm_window first = cells, second = cells;
    if (hm_window_area(cells) == 1)
        return hm_fail(error, "%s has over %d pixels to a cell: resample it with gdalwarp -r mode",
                       GDALGetDescription(raster->dataset), MOST_PIXELS_READ);
    if (cells.width > cells.height) {
        first.width /= 2;
        second.x += first.width, second.width -= first.width;
    } else {
        first.height /= 2;
        second.y += first.height, second.height -= first.height;
    }
    const int64_t offset = ((second.y - cells.y) * stride + second.x - cells.x) * side;
    return hm_label_raster_sample(raster, first, side, samples, stride, error) &&
           hm_label_raster_sample(raster, second, side, samples + offset, stride, error);
}

bool hm_label_raster_sample(hm_label_raster *raster, hm_window cells, int64_t side,
                            uint8_t *samples, int64_t stride, hm_error *error)
{
    footprint f = {.columns = (int)cells.width + 1};
    const int corners = f.columns * ((int)cells.height + 1);
    f.x = hm_allocate(2 * (size_t)corners, sizeof *f.x, error);
    if (!f.x)
        return false;
    f.y = f.x + corners;
    for (int i = 0; i < corners; i++) {
        const int row = i / f.columns, column = i % f.columns;
        f.x[i] = (double)(cells.x + column), f.y[i] = (double)(cells.y + row);
    }
    cells_to_pixels(raster, corners, f.x, f.y);
    f.window = around(corners, f.x, f.y, raster->whole);

    bool ok = true;
    if (hm_window_area(f.window) > MOST_PIXELS_READ) {
        ok = sample_halves(raster, cells, side, samples, stride, error);
    } else if (hm_window_area(f.window) > 0) {
        f.classes = hm_allocate((size_t)hm_window_area(f.window), 1, error);
        ok = f.classes && read_classes(raster, f.window, f.classes, error);
        for (int y = 0; ok && y < cells.height; y++)
            for (int x = 0; x < cells.width; x++)
                sample_cell(&f, y * f.columns + x, side, samples + (y * stride + x) * side, stride);
    }
    free(f.classes);
    free(f.x);
    return ok;
}
