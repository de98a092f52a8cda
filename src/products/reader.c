#include "products/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct delivery {
    const hm_request *request;
    GDALDataType type;
} delivery;

static char *buffer_at(const hm_request *request, int band, int64_t x, int64_t y)
{
    return (char *)request->buffer + band * request->band_space + y * request->line_space +
           x * request->pixel_space;
}

static void put(const delivery *self, const void *from, int band, int64_t x, int64_t y,
                int64_t count)
{
    const hm_request *request = self->request;
    const int size = GDALGetDataTypeSizeBytes(self->type);
    if (llabs(request->pixel_space) <= INT32_MAX) {
        GDALCopyWords64(from, self->type, size, buffer_at(request, band, x, y),
                        request->buffer_type, (int)request->pixel_space, count);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        GDALCopyWords64((const char *)from + i * size, self->type, 0,
                        buffer_at(request, band, x + i, y), request->buffer_type, 0, 1);
}

static bool deliver_window(void *context, const hm_view *tile, hm_error *error)
{
    (void)error;
    const delivery *self = context;
    const hm_request *request = self->request;
    const hm_window part = hm_window_intersect(tile->window, request->window);
    for (int64_t y = part.y; y < part.y + part.height; y++)
        for (int band = 0; band < request->band_count; band++)
            put(self, hm_view_at(tile, request->bands[band] - 1, part.x, y), band,
                part.x - request->window.x, y - request->window.y, part.width);
    return true;
}

/* The first place in a sorted list whose value is not below `value`. */
static int64_t lower_bound(const int64_t *list, int64_t count, int64_t value)
{
    int64_t low = 0;
    while (low < count) {
        const int64_t middle = (low + count) / 2;
        if (list[middle] < value)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static bool deliver_samples(void *context, const hm_view *tile, hm_error *error)
{
    (void)error;
    enum { RUN = 256 };
    const delivery *self = context;
    const hm_request *request = self->request;
    const hm_window w = tile->window;
    const int64_t left = lower_bound(request->columns, request->buffer_width, w.x);
    const int64_t right = lower_bound(request->columns, request->buffer_width, w.x + w.width);
    const int64_t bottom = lower_bound(request->rows, request->buffer_height, w.y + w.height);
    double gathered[RUN];
    for (int64_t y = lower_bound(request->rows, request->buffer_height, w.y); y < bottom; y++) {
        for (int band = 0; band < request->band_count; band++) {
            for (int64_t x = left; x < right; x += RUN) {
                const int64_t count = hm_min(RUN, right - x);
                for (int64_t i = 0; i < count; i++)
                    memcpy((char *)gathered + i * tile->item_size,
                           hm_view_at(tile, request->bands[band] - 1, request->columns[x + i],
                                      request->rows[y]),
                           tile->item_size);
                put(self, gathered, band, x, y, count);
            }
        }
    }
    return true;
}

/* The columns, or rows, of the tiles that hold the given positions. */
static int64_t *tiles_along(const int64_t *positions, int64_t count, int64_t shift, int64_t side,
                            size_t *found, hm_error *error)
{
    int64_t *tiles = hm_allocate(count, sizeof *tiles, error);
    *found = 0;
    for (int64_t i = 0; tiles && i < count; i++)
        if (*found == 0 || tiles[*found - 1] != (positions[i] + shift) / side)
            tiles[(*found)++] = (positions[i] + shift) / side;
    return tiles;
}

bool hm_read_stage(hm_stage *stage, GDALDataType type, const hm_request *request, hm_error *error)
{
    delivery self = {request, type};
    if (!request->columns)
        return hm_scan(stage, request->window, deliver_window, &self, request->progress, error);

    size_t across, down;
    int64_t *columns = tiles_along(request->columns, request->buffer_width, stage->shift,
                                   stage->tile_width, &across, error);
    int64_t *rows = tiles_along(request->rows, request->buffer_height, stage->shift,
                                stage->tile_height, &down, error);
    hm_tile_index *tiles =
        columns && rows ? hm_allocate(across * down, sizeof *tiles, error) : NULL;
    for (size_t i = 0; tiles && i < across * down; i++)
        tiles[i] = (hm_tile_index){columns[i % across], rows[i / across]};
    const bool ok = tiles && hm_scan_tiles(stage, tiles, across * down, deliver_samples, &self,
                                           request->progress, error);
    free(tiles);
    free(rows);
    free(columns);
    return ok;
}

void hm_product_advise(hm_product *product, hm_window window)
{
    product->reader->advised = window;
}

void hm_product_expect_parts(hm_product *product, hm_window window)
{
    product->reader->in_parts = window;
}

static bool begins(hm_window part, hm_window whole)
{
    return part.x == whole.x && part.y == whole.y && hm_window_holds(whole, part);
}

/* What a product's first read is likely to lead to. The top rows are seldom wanted alone. */
static hm_window predict_extent(const hm_product *product, hm_window window)
{
    if (begins(window, product->reader->advised))
        return product->reader->advised;
    if (window.y == 0 && window.width == product->width)
        window.height = product->height;
    return window;
}

/* Nothing is computed ahead of a lone window, as much as the pool can take for a scan that was
 * announced, and otherwise more the longer the scan has lasted. */
static hm_forecast predict_scan(hm_reader *reader, hm_window window)
{
    const hm_window last = reader->previous, all = hm_stage_extent(reader->stage);
    const bool below = window.y == last.y + last.height;
    const bool down = below && window.x == last.x && window.width == last.width;
    const bool across =
        (window.y == last.y && window.height == last.height && window.x == last.x + last.width) ||
        (below && window.x < last.x && reader->streak > 0);
    reader->previous = window;
    if (hm_window_area(last) > 0 && (down || across)) {
        reader->streak++;
        reader->bounds = down ? (hm_window){window.x, 0, window.width, all.height} : all;
    } else if (memcmp(&window, &last, sizeof window) != 0) {
        reader->streak = 0;
        reader->bounds = window;
    }

    if (hm_window_holds(reader->advised, window) &&
        (reader->streak > 0 || begins(window, reader->advised)))
        return (hm_forecast){window, reader->advised, HM_MAX_IN_FLIGHT};
    const int64_t tiles = hm_window_area(hm_stage_tiles_in(reader->stage, window));
    return (hm_forecast){window, reader->bounds,
                         hm_min(reader->streak, HM_MAX_IN_FLIGHT) *
                             hm_min(tiles, HM_MAX_IN_FLIGHT)};
}

static bool read_settled(hm_product *product, const hm_request *request, hm_error *error)
{
    hm_reader *reader = product->reader;
    const hm_window whole =
        hm_window_holds(reader->in_parts, request->window) ? reader->in_parts : request->window;
    if (!request->columns)
        reader->first = predict_extent(product, whole);
    hm_stage *stage = hm_product_start(product, request->progress, error);
    bool done = false;
    if (!stage || (product->type->read && !product->type->read(product, request, &done, error)))
        return false;
    if (done)
        return true;
    if (request->columns)
        return hm_read_stage(stage, product->data_type, request, error);
    delivery self = {request, product->data_type};
    return hm_scan_ahead(stage, request->window, predict_scan(reader, whole), &reader->lookahead,
                         deliver_window, &self, request->progress, error);
}

int hm_product_overview_count(const hm_product *product, bool anyway)
{
    enum { SMALLEST = 16 };
    int count = 0;
    if (anyway || (product->categorical && (!product->class_names || product->options.preview)))
        while (hm_max(product->width, product->height) > (int64_t)SMALLEST << count)
            count++;
    return count;
}

/* GDAL's nearest neighbour, in an overview whose pixel n is the product's pixel n step. */
static int64_t *sample_line(int64_t start, int64_t length, double exact_start, double exact_length,
                            int64_t count, int64_t step, hm_error *error)
{
    int64_t *positions = hm_allocate(count, sizeof *positions, error);
    const double increment = exact_length / (double)count;
    for (int64_t i = 0; positions && i < count; i++) {
        const double position = ((double)i + 0.5) * increment + exact_start + 1e-10;
        positions[i] = hm_clamp((int64_t)floor(position), start, start + length - 1) * step;
    }
    return positions;
}

bool hm_product_read_overview(hm_product *product, const hm_request *request, int64_t step,
                              const double *exact, hm_error *error)
{
    const hm_window w = request->window;
    const bool same_size = request->buffer_width == w.width && request->buffer_height == w.height;
    if (request->columns || (step == 1 && same_size))
        return read_settled(product, request, error);

    const double whole[] = {(double)w.x, (double)w.y, (double)w.width, (double)w.height};
    if (!exact || same_size)
        exact = whole;
    /* A fractional window may reach a pixel past the whole one. */
    const hm_window level = {0, 0, hm_divide_up(product->width, step),
                             hm_divide_up(product->height, step)};
    const hm_window reach = hm_window_intersect(hm_window_grow(w, exact != whole), level);
    int64_t *columns =
        sample_line(reach.x, reach.width, exact[0], exact[2], request->buffer_width, step, error);
    int64_t *rows =
        sample_line(reach.y, reach.height, exact[1], exact[3], request->buffer_height, step, error);
    hm_request sampled = *request;
    sampled.window = hm_window_intersect(hm_window_scale(w, step),
                                         (hm_window){0, 0, product->width, product->height});
    sampled.columns = columns;
    sampled.rows = rows;
    const bool ok = columns && rows && read_settled(product, &sampled, error);
    free(rows);
    free(columns);
    return ok;
}
