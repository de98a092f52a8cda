/* Both kinds of labels are drawn on one grid of samples, which is the image's own pixels wherever a
 * whole number of them spans a cell. The samples of each cell then vote. */
#include "learn/labels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/inputs.h"
#include "geo/shapes.h"
#include "kernels/patch.h"
#include "learn/label_raster.h"

enum { CHUNK = 1024, MOST_CHUNK_CELLS = 256 }; /* along the side of what is drawn at once */

struct hm_labels {
    hm_cell_grid grid;
    hm_frame frame;
    hm_canvas canvas; /* the samples inside the image */
    hm_label_raster *raster;
    hm_shapes *shapes, *area;
    hm_window background; /* the samples that are "other" unless a footprint covers them */
    hm_window extent;
    uint8_t samples[CHUNK * CHUNK], inside[CHUNK * CHUNK];
};

static void make_canvas(hm_labels *labels)
{
    const hm_cell_grid *grid = &labels->grid;
    const double span = grid->image_span;
    const bool whole = span >= 1 && span <= CHUNK && span == floor(span);
    const int64_t side = whole ? (int64_t)span : HM_CELL;
    labels->canvas = (hm_canvas){&labels->frame, (double)side / grid->dataset_span,
                                 grid->width * side, grid->height * side, side};
    if (grid->image_width) {
        labels->canvas.width = (int64_t)ceil((double)(grid->image_width * side) / span - 1e-6);
        labels->canvas.height = (int64_t)ceil((double)(grid->image_height * side) / span - 1e-6);
    }
}

static hm_window cells_of(const hm_labels *labels, hm_window samples)
{
    const int64_t side = labels->canvas.cell, x = samples.x / side, y = samples.y / side;
    return (hm_window){x, y, hm_divide_up(samples.x + samples.width, side) - x,
                       hm_divide_up(samples.y + samples.height, side) - y};
}

static bool open_vectors(hm_labels *labels, const hm_label_file *file, hm_error *error)
{
    make_canvas(labels);
    labels->shapes =
        hm_shapes_read(file->name, file->layer, &labels->canvas, file->options->buffer.value,
                       file->field >= 0 ? hm_class_of_feature : NULL, file, error);
    if (!labels->shapes)
        return false;

    const hm_window whole = {0, 0, labels->canvas.width, labels->canvas.height};
    if (file->field < 0)
        labels->background = file->options->area ? whole : hm_shapes_extent(labels->shapes);
    labels->extent =
        cells_of(labels, hm_window_unite(hm_shapes_reach(labels->shapes), labels->background));
    return true;
}

static bool open_raster(hm_labels *labels, const hm_label_file *file, hm_error *error)
{
    labels->raster =
        hm_label_raster_open(file, &labels->frame, &labels->grid, &labels->extent, error);
    if (!labels->raster)
        return false;
    make_canvas(labels);
    return true;
}

static bool keep_within(hm_labels *labels, const char *area, hm_error *error)
{
    if (!(labels->area = hm_shapes_of_area(area, &labels->canvas, error)))
        return false;
    labels->extent =
        hm_window_intersect(labels->extent, cells_of(labels, hm_shapes_reach(labels->area)));
    return true;
}

hm_labels *hm_labels_open(const hm_label_file *file, const hm_cell_grid *grid, hm_error *error)
{
    hm_labels *labels = hm_allocate(1, sizeof *labels, error);
    if (!labels)
        return NULL;
    labels->grid = *grid;
    if (hm_frame_open(&labels->frame, grid->dataset, grid->pixel_size, error) &&
        (file->layer ? open_vectors : open_raster)(labels, file, error) &&
        (!file->options->area || keep_within(labels, file->options->area, error)))
        return labels;
    hm_labels_close(labels);
    return NULL;
}

void hm_labels_close(hm_labels *labels)
{
    if (!labels)
        return;
    hm_label_raster_close(labels->raster);
    hm_shapes_free(labels->shapes);
    hm_shapes_free(labels->area);
    hm_frame_close(&labels->frame);
    free(labels);
}

hm_window hm_labels_extent(const hm_labels *labels)
{
    return labels->extent;
}

static bool draw(hm_labels *labels, hm_window cells, hm_error *error)
{
    const hm_window window = hm_window_scale(cells, labels->canvas.cell);
    const hm_window other = hm_window_intersect(window, labels->background);
    const size_t count = (size_t)hm_window_area(window);
    uint8_t *samples = labels->samples;
    memset(samples, HM_NO_CLASS, count);
    for (int64_t y = other.y; other.width && y < other.y + other.height; y++)
        memset(samples + (y - window.y) * window.width + other.x - window.x, 0,
               (size_t)other.width);
    if (labels->raster ? !hm_label_raster_sample(labels->raster, cells, labels->canvas.cell,
                                                 samples, window.width, error)
                       : !hm_shapes_draw(labels->shapes, window, samples, error))
        return false;
    if (!labels->area)
        return true;

    memset(labels->inside, 0, count);
    if (!hm_shapes_draw(labels->area, window, labels->inside, error))
        return false;
    for (size_t i = 0; i < count; i++)
        samples[i] = labels->inside[i] ? samples[i] : HM_NO_CLASS;
    return true;
}

static uint8_t vote(const uint8_t *samples, int64_t stride, int64_t width, int64_t height)
{
    int32_t votes[HM_NO_CLASS + 1] = {0};
    int highest = 0;
    for (int64_t y = 0; y < height; y++) {
        for (int64_t x = 0; x < width; x++) {
            const uint8_t sample = samples[y * stride + x];
            votes[sample]++;
            highest = sample != HM_NO_CLASS && sample > highest ? sample : highest;
        }
    }
    if (width <= 0 || height <= 0 || 2 * votes[HM_NO_CLASS] > width * height)
        return HM_NO_CLASS;
    int winner = 0;
    for (int i = 1; i <= highest; i++)
        winner = votes[i] > votes[winner] ? i : winner;
    return (uint8_t)winner;
}

static bool read_chunk(hm_labels *labels, hm_window cells, uint8_t *classes, int64_t stride,
                       hm_error *error)
{
    const hm_canvas *canvas = &labels->canvas;
    const int64_t side = canvas->cell;
    const hm_window window = hm_window_scale(cells, side);
    if (labels->area && !hm_shapes_meet(labels->area, window))
        return true;
    if (labels->shapes && !hm_window_area(hm_window_intersect(window, labels->background)) &&
        !hm_shapes_meet(labels->shapes, window))
        return true;
    if (!draw(labels, cells, error))
        return false;
    for (int64_t y = 0; y < cells.height; y++)
        for (int64_t x = 0; x < cells.width; x++)
            classes[y * stride + x] =
                vote(labels->samples + (y * window.width + x) * side, window.width,
                     hm_min(side, canvas->width - (cells.x + x) * side),
                     hm_min(side, canvas->height - (cells.y + y) * side));
    return true;
}

bool hm_labels_read(hm_labels *labels, hm_window cells, uint8_t *classes, hm_error *error)
{
    const hm_window known = hm_window_intersect(cells, labels->extent);
    const int64_t step = hm_min(CHUNK / labels->canvas.cell, MOST_CHUNK_CELLS);
    memset(classes, HM_NO_CLASS, (size_t)hm_window_area(cells));
    for (int64_t y = known.y; y < known.y + known.height; y += step) {
        for (int64_t x = known.x; x < known.x + known.width; x += step) {
            const hm_window chunk = hm_window_intersect((hm_window){x, y, step, step}, known);
            uint8_t *first = classes + (y - cells.y) * cells.width + x - cells.x;
            if (!hm_keep_going(error) || !read_chunk(labels, chunk, first, cells.width, error))
                return false;
        }
    }
    return true;
}
