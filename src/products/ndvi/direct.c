/* NDVI costs less than moving its pixels, so a large read goes from the source straight into the
 * caller's buffer, and a preview from the source's overviews. Small and sampled reads are left to
 * the stage, whose cached tiles keep a block from being decoded again for every row. */
#include "products/ndvi/direct.h"

#include "products/ndvi/buffer.h"
#include "tiles/pool.h"

enum { LEAST_DIRECT_PIXELS = 1 << 20, PIECES_PER_THREAD = 32, PREVIEW_SIDE = 512 };

/* A read that does without the stage. `area` is cut into pieces along a grid through 0, 0: it is
 * the request's window, or for a preview its buffer. */
typedef struct direct_read {
    const hm_product *product;
    const hm_request *request;
    hm_window area;
    int64_t piece_width, piece_height;
    int64_t first; /* the piece that a batch starts with */
} direct_read;

static hm_window grid_of(const direct_read *self)
{
    const hm_window area = self->area;
    const int64_t column = area.x / self->piece_width, row = area.y / self->piece_height;
    return (hm_window){column, row, hm_divide_up(area.x + area.width, self->piece_width) - column,
                       hm_divide_up(area.y + area.height, self->piece_height) - row};
}

static hm_window pixels_of(const direct_read *self, hm_window grid)
{
    return (hm_window){grid.x * self->piece_width, grid.y * self->piece_height,
                       grid.width * self->piece_width, grid.height * self->piece_height};
}

typedef struct preview {
    const hm_selection *selection;
    const hm_request *request;
    hm_window piece; /* of the buffer */
    char *planes;
    uint8_t *valid, *mask;
} preview;

/* GDAL takes the overview that suits the scale. */
static CPLErr read_shrunken(const preview *self, GDALRasterBandH band, void *to, GDALDataType type)
{
    const hm_window view = self->request->window, piece = self->piece;
    const int64_t across = self->request->buffer_width, down = self->request->buffer_height;
    const int64_t left = piece.x * view.width / across, top = piece.y * view.height / down;
    const int64_t right = hm_divide_up((piece.x + piece.width) * view.width, across);
    const int64_t bottom = hm_divide_up((piece.y + piece.height) * view.height, down);
    return GDALRasterIO(band, GF_Read, view.x + left, view.y + top, right - left, bottom - top, to,
                        piece.width, piece.height, type, 0, 0);
}

static CPLErr read_preview(GDALDatasetH dataset, void *context)
{
    const preview *self = context;
    const hm_selection *selection = self->selection;
    const size_t count = hm_window_area(self->piece);
    const size_t plane_size = count * GDALGetDataTypeSizeBytes(selection->type);
    for (int i = 0; i < selection->count; i++)
        if (read_shrunken(self, GDALGetRasterBand(dataset, selection->planes[i].band),
                          self->planes + i * plane_size, selection->type) != CE_None)
            return CE_Failure;
    for (int m = 0; m < selection->mask_count; m++) {
        GDALRasterBandH band = GDALGetRasterBand(dataset, selection->masks[m].band);
        if (read_shrunken(self, selection->masks[m].is_alpha ? band : GDALGetMaskBand(band),
                          self->mask, GDT_Byte) != CE_None)
            return CE_Failure;
        for (size_t i = 0; i < count; i++)
            self->valid[i] = self->mask[i] && (m == 0 || self->valid[i]);
    }
    return CE_None;
}

static bool fill_piece(const direct_read *self, hm_lane *lane, hm_window piece, hm_error *error)
{
    const hm_request *request = self->request;
    const hm_selection *selection = self->product->state;
    const size_t count = hm_window_area(piece);
    const size_t size = selection->count * count * GDALGetDataTypeSizeBytes(selection->type);
    char *planes = hm_lane_allocate(lane, HM_STAGING, size, error);
    uint8_t *valid = NULL;
    if (!planes ||
        (selection->mask_count && !(valid = hm_lane_allocate(lane, HM_STAGING, 2 * count, error))))
        return false;

    hm_source *source = self->product->source;
    preview shrunken = {selection, request, piece, planes, valid, valid ? valid + count : NULL};
    if (request->columns ? !hm_source_read(source, request->window, read_preview, &shrunken, error)
                         : !hm_selection_read(source, selection, piece, planes, valid, error))
        return false;
    hm_log_work(NULL, "source", (long long)count);

    const hm_target buffer = {request->buffer, request->buffer_type, (int)request->pixel_space,
                              request->line_space};
    const hm_window place = {piece.x - self->area.x, piece.y - self->area.y, piece.width,
                             piece.height};
    return hm_ndvi_of_planes(lane, selection, planes, valid, &buffer, place, error);
}

static bool run_piece(void *context, int64_t index, hm_error *error)
{
    const direct_read *self = context;
    const hm_window grid = grid_of(self);
    index += self->first;
    const hm_window whole = pixels_of(
        self, (hm_window){grid.x + index % grid.width, grid.y + index / grid.width, 1, 1});
    hm_lane *lane = hm_lane_take(self->product->device, error);
    const bool ok = lane && fill_piece(self, lane, hm_window_intersect(whole, self->area), error);
    hm_lane_give_back(lane);
    return ok;
}

/* In batches, since progress is reported on the reader's thread. */
static bool run_pieces(direct_read *self, hm_error *error)
{
    const int64_t count = hm_window_area(grid_of(self));
    const int64_t batch = PIECES_PER_THREAD * hm_thread_count();
    for (self->first = 0; self->first < count; self->first += batch) {
        const int64_t end = hm_min(self->first + batch, count);
        if (!hm_parallel_for(end - self->first, run_piece, self, error) ||
            !hm_report_progress(self->request->progress, (double)end / (double)count, error))
            return false;
    }
    return true;
}

/* Chunks that the window cuts would be decoded again for its neighbours, so they must be few. */
static bool is_worth_reading_directly(const direct_read *self)
{
    const hm_window extent = hm_source_extent(self->product->source);
    const int64_t decoded =
        hm_window_area(hm_window_intersect(pixels_of(self, grid_of(self)), extent));
    const int64_t wanted = hm_window_area(self->area);
    return wanted >= LEAST_DIRECT_PIXELS && decoded - wanted <= wanted / 8;
}

static bool is_preview(const hm_product *product, const hm_request *request)
{
    const hm_selection *selection = product->state;
    const hm_plane *red = &selection->planes[0], *nir = &selection->planes[1];
    GDALRasterBandH band = GDALGetRasterBand(hm_source_dataset(product->source), red->band);
    return product->options.preview && request->buffer_width < request->window.width &&
           request->buffer_height < request->window.height && !red->signed_bytes &&
           !nir->signed_bytes && !hm_source_exclusion(product->source) &&
           GDALGetOverviewCount(band) > 0;
}

bool hm_read_ndvi_directly(hm_product *product, const hm_request *request, bool *done,
                           hm_error *error)
{
    const hm_layout layout = hm_source_layout(product->source);
    if (request->band_count != 1 || request->pixel_space != (int)request->pixel_space ||
        product->inner || hm_source_needs_reader(product->source) || layout.sequential)
        return true;
    direct_read self = {.product = product, .request = request, .area = request->window};
    if (request->columns) {
        self.area = (hm_window){0, 0, request->buffer_width, request->buffer_height};
        self.piece_width = self.piece_height = PREVIEW_SIDE;
        *done = is_preview(product, request);
    } else {
        self.piece_width = layout.chunk_width;
        self.piece_height = layout.chunk_height;
        *done = is_worth_reading_directly(&self);
    }
    return !*done || run_pieces(&self, error);
}
