/* GDAL writes the tags, into a BigTIFF of one pixel and in this machine's byte order. After that
 * file come its directory again for each level, with the true sizes; the tiles' offsets; their
 * lengths; and the tiles. Only the directories are ever stored. */
#include "products/virtual_tiff.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "geo/gdal_error.h"
#include "products/description.h"
#include "products/inputs.h"
#include "products/reader.h"

enum { MOST_LEVELS = 32, LARGEST_TILE = 512, FIRST_DIRECTORY_AT = 8, LONG = 4, LONG8 = 16 };
enum { MOST_TOLD = 10 << 20 }; /* GDAL_MAX_RAW_BLOCK_CACHE_SIZE, unless it is set */
enum {
    SUBFILE_TYPE = 254,
    WIDTH = 256,
    HEIGHT = 257,
    TILE_WIDTH = 322,
    TILE_HEIGHT = 323,
    TILE_OFFSETS = 324,
    TILE_LENGTHS = 325
};

typedef struct __attribute__((packed)) entry {
    uint16_t tag, type;
    uint64_t count;
    union {
        uint32_t small;
        uint64_t large; /* or where the values are */
    };
} entry;

/* The product, or its overview of every 2^n-th pixel. */
typedef struct level {
    int64_t width, height, tile_width, tile_height, across;
    uint64_t first_tile, tile_count, tile_size, start; /* the last two in bytes, among the tiles */
} level;

struct hm_virtual_tiff {
    hm_product *product;
    GByte *head, *sidecar;
    level levels[MOST_LEVELS + 1]; /* the one after the last marks the end */
    int level_count, *bands;
    uint64_t offsets_at, lengths_at, tiles_at;
    char *tile;
    uint64_t tile_at; /* where the one that is held starts in the file, or 0 */
    hm_window told;   /* what GDAL last said that it would read */
    hm_window untold; /* how far that read may go */
    hm_window latest; /* the last tile that it did read */
};

/* Only through an overview does a preview learn that it is zoomed out. Its work is bounded for each
 * read, so there its tiles are few and large. */
static void lay_out_levels(hm_virtual_tiff *self)
{
    const hm_product *product = self->product;
    const int pixel_size = product->band_count * GDALGetDataTypeSizeBytes(product->data_type);
    self->level_count = 1 + hm_product_overview_count(product, product->options.preview);
    for (int i = 0; i < self->level_count; i++) {
        level *at = &self->levels[i];
        const int least = i > 0 && product->options.preview && pixel_size <= 256 ? LARGEST_TILE : 1;
        at->width = hm_divide_up(product->width, INT64_C(1) << i);
        at->height = hm_divide_up(product->height, INT64_C(1) << i);
        at->tile_width = hm_round_up(hm_clamp(product->block_width, least, LARGEST_TILE), 16);
        at->tile_height = hm_round_up(hm_clamp(product->block_height, least, LARGEST_TILE), 16);
        at->across = hm_divide_up(at->width, at->tile_width);
        at->tile_count = at->across * hm_divide_up(at->height, at->tile_height);
        at->tile_size = at->tile_width * at->tile_height * pixel_size;
        at[1].first_tile = at->first_tile + at->tile_count;
        at[1].start = at->start + at->tile_count * at->tile_size;
    }
}

static bool write_tags(hm_virtual_tiff *self, vsi_l_offset *size, hm_error *error)
{
    char path[64], sidecar[80];
    snprintf(path, sizeof path, "/vsimem/hamlet-tags-%p.tif", (void *)self);
    snprintf(sidecar, sizeof sidecar, "%s.aux.xml", path);
    char *options[] = {"BIGTIFF=YES",
                       "TILED=YES",
                       "SPARSE_OK=YES",
                       "ALPHA=UNSPECIFIED",
                       self->product->class_names ? NULL : "PHOTOMETRIC=MINISBLACK",
                       NULL};
    hm_product one_pixel = *self->product;
    one_pixel.width = one_pixel.height = 1;
    GDALDatasetH dataset = hm_describe_product(&one_pixel, "GTiff", path, options, error);
    if (!dataset)
        return false;
    char **inputs = hm_product_inputs(self->product);
    GDALSetMetadata(dataset, inputs, HM_INPUTS_DOMAIN);
    CSLDestroy(inputs);
    GDALClose(dataset);
    VSIStatBufL status;
    const bool ok =
        VSIStatL(sidecar, &status) != 0 || VSIIngestFile(NULL, sidecar, &self->sidecar, NULL, -1);
    VSIUnlink(sidecar);
    self->head = VSIGetMemFileBuffer(path, size, TRUE);
    return (ok && self->head) || hm_fail_gdal(error, "cannot describe the product as a GeoTIFF");
}

static entry entry_for(const hm_virtual_tiff *self, const level *at, entry given)
{
    const uint64_t count = at->tile_count, first = at->first_tile;
    switch (given.tag) {
    case WIDTH:
    case HEIGHT:
        return (entry){given.tag, LONG, 1, .small = given.tag == WIDTH ? at->width : at->height};
    case TILE_WIDTH:
    case TILE_HEIGHT:
        return (entry){given.tag, LONG, 1,
                       .small = given.tag == TILE_WIDTH ? at->tile_width : at->tile_height};
    case TILE_OFFSETS:
        return (entry){given.tag, LONG8, count,
                       .large =
                           count > 1 ? self->offsets_at + 8 * first : self->tiles_at + at->start};
    case TILE_LENGTHS:
        return (entry){given.tag, LONG8, count,
                       .large = count > 1 ? self->lengths_at + 8 * first : at->tile_size};
    default:
        return given;
    }
}

static GByte *put(GByte *to, const void *data, size_t size)
{
    return (GByte *)memcpy(to, data, size) + size;
}

static void add_directories(hm_virtual_tiff *self, uint64_t size)
{
    uint64_t given_at, given_count;
    memcpy(&given_at, self->head + FIRST_DIRECTORY_AT, 8);
    memcpy(&given_count, self->head + given_at, 8);
    const uint64_t count = 1 + given_count, start = hm_round_up((int64_t)size, 8);
    const uint64_t length = 8 + count * sizeof(entry) + 8;
    self->offsets_at = hm_round_up((int64_t)(start + self->level_count * length), 8);
    self->lengths_at = self->offsets_at + 8 * self->levels[self->level_count].first_tile;
    self->tiles_at = self->lengths_at + 8 * self->levels[self->level_count].first_tile;
    self->head = CPLRealloc(self->head, self->offsets_at);
    memset(self->head + size, 0, self->offsets_at - size);
    put(self->head + FIRST_DIRECTORY_AT, &start, 8);

    const entry *given = (const entry *)(self->head + given_at + 8);
    GByte *to = self->head + start;
    for (int i = 0; i < self->level_count; i++) {
        entry *entries = (entry *)put(to, &count, 8);
        *entries++ = (entry){SUBFILE_TYPE, LONG, 1, .small = i > 0};
        for (uint64_t k = 0; k < given_count; k++)
            *entries++ = entry_for(self, &self->levels[i], given[k]);
        const uint64_t next = i + 1 < self->level_count ? start + (i + 1) * length : 0;
        to = put((GByte *)entries, &next, 8);
    }
}

hm_virtual_tiff *hm_tiff_create(hm_product *product, hm_error *error)
{
    hm_virtual_tiff *self = hm_allocate(1, sizeof *self, error);
    if (!self)
        return NULL;
    *self = (hm_virtual_tiff){.product = product};
    if (product->type) /* otherwise it has no description */
        lay_out_levels(self);
    vsi_l_offset size;
    if (!write_tags(self, &size, error) ||
        !(self->bands = hm_allocate(product->band_count, sizeof *self->bands, error))) {
        hm_tiff_free(self);
        return NULL;
    }
    for (int i = 0; i < product->band_count; i++)
        self->bands[i] = i + 1;
    add_directories(self, size);
    return self;
}

void hm_tiff_free(hm_virtual_tiff *tiff)
{
    if (!tiff)
        return;
    CPLFree(tiff->head);
    CPLFree(tiff->sidecar);
    free(tiff->bands);
    free(tiff->tile);
    free(tiff);
}

uint64_t hm_tiff_size(const hm_virtual_tiff *tiff)
{
    return tiff->tiles_at + tiff->levels[tiff->level_count].start;
}

const char *hm_tiff_sidecar(const hm_virtual_tiff *tiff)
{
    return (const char *)tiff->sidecar;
}

/* The tile that holds a byte of the file. */
static hm_window window_of(const hm_virtual_tiff *self, const level *at, uint64_t offset)
{
    const int64_t place = (int64_t)((offset - self->tiles_at - at->start) / at->tile_size);
    return hm_window_intersect((hm_window){place % at->across * at->tile_width,
                                           place / at->across * at->tile_height, at->tile_width,
                                           at->tile_height},
                               (hm_window){0, 0, at->width, at->height});
}

static hm_window window_of_range(const hm_virtual_tiff *self, uint64_t offset, size_t size)
{
    const hm_window a = window_of(self, self->levels, offset),
                    b = window_of(self, self->levels, offset + size - 1);
    return a.y == b.y ? hm_window_unite(a, b)
                      : (hm_window){0, a.y, self->levels->width, b.y + b.height - a.y};
}

/* GDAL tells only of a read's first 10 MB. A longer one is taken to reach the bottom, and to be as
 * wide as the one above it, or as it can be. That guess is used at once for the swaths of a copy,
 * and otherwise when the read has outrun what was told. */
void hm_tiff_advise(hm_virtual_tiff *tiff, int count, const vsi_l_offset *offsets,
                    const size_t *sizes)
{
    const level *full = tiff->levels;
    hm_window w = {0};
    uint64_t total = 0;
    for (int i = 0; i < count; i++) {
        if (offsets[i] < tiff->tiles_at || offsets[i] + sizes[i] > tiff->tiles_at + full[1].start)
            return;
        w = hm_window_unite(w, window_of_range(tiff, offsets[i], sizes[i]));
        total += sizes[i];
    }
    const hm_window latest = tiff->latest;
    const bool is_row = w.height <= full->tile_height;
    const bool starts = w.x == 0 && w.y == 0 && is_row && w.width > full->tile_width;
    const bool goes_on = w.y > 0 && w.x == tiff->told.x && w.y == latest.y + latest.height;
    tiff->told = tiff->untold = w;
    if (total + full->tile_size >= MOST_TOLD) {
        const int64_t right = goes_on ? latest.x + latest.width : is_row ? full->width : 0;
        tiff->untold = (hm_window){w.x, w.y, hm_max(w.width, right - w.x), full->height - w.y};
    }
    hm_product_expect_parts(tiff->product, starts || goes_on ? tiff->untold : w);
}

static bool compute_tile(hm_virtual_tiff *self, const level *at, uint64_t offset, void *to,
                         hm_error *error)
{
    hm_product *product = self->product;
    const hm_window window = self->latest = window_of(self, at, offset);
    const int64_t item = GDALGetDataTypeSizeBytes(product->data_type),
                  pixel = item * product->band_count;
    if (!hm_window_holds(self->told, window))
        hm_product_expect_parts(product, self->untold);
    if (window.width < at->tile_width || window.height < at->tile_height)
        memset(to, 0, at->tile_size);
    const hm_request request = {window,
                                product->band_count,
                                self->bands,
                                to,
                                window.width,
                                window.height,
                                product->data_type,
                                .pixel_space = pixel,
                                .line_space = pixel * at->tile_width,
                                .band_space = item};
    return hm_product_read_overview(product, &request, INT64_C(1) << (at - self->levels), NULL,
                                    error);
}

/* For a tile that is read in parts. */
static bool hold_tile(hm_virtual_tiff *self, const level *at, uint64_t offset, hm_error *error)
{
    if (offset == self->tile_at)
        return true;
    if (!self->tile)
        self->tile = hm_allocate(1, self->levels[self->level_count - 1].tile_size, error);
    const bool ok = self->tile && compute_tile(self, at, offset, self->tile, error);
    self->tile_at = ok ? offset : 0;
    return ok;
}

static uint64_t copy_some(void *to, uint64_t wanted, const void *from, uint64_t size)
{
    size = size < wanted ? size : wanted;
    memcpy(to, from, size);
    return size;
}

/* Reads up to the end of the header, number or tile that holds `offset`. Gives how many bytes that
 * was, or 0 on failure. */
static uint64_t read_piece(hm_virtual_tiff *self, uint64_t offset, uint64_t wanted, void *to,
                           hm_error *error)
{
    const level *at = self->levels;
    if (offset < self->offsets_at)
        return copy_some(to, wanted, self->head + offset, self->offsets_at - offset);
    if (offset < self->tiles_at) {
        const bool is_length = offset >= self->lengths_at;
        const uint64_t number = (offset - (is_length ? self->lengths_at : self->offsets_at)) / 8;
        while (number >= at[1].first_tile)
            at++;
        const uint64_t word =
            is_length ? at->tile_size
                      : self->tiles_at + at->start + (number - at->first_tile) * at->tile_size;
        return copy_some(to, wanted, (const char *)&word + offset % 8, 8 - offset % 8);
    }
    while (offset - self->tiles_at >= at[1].start)
        at++;
    const uint64_t within = (offset - self->tiles_at - at->start) % at->tile_size;
    if (within == 0 && wanted >= at->tile_size)
        return compute_tile(self, at, offset, to, error) ? at->tile_size : 0;
    return hold_tile(self, at, offset - within, error)
               ? copy_some(to, wanted, self->tile + within, at->tile_size - within)
               : 0;
}

bool hm_tiff_read(hm_virtual_tiff *tiff, uint64_t offset, size_t size, void *to, hm_error *error)
{
    for (uint64_t done = 0, length; done < size; done += length)
        if (!(length = read_piece(tiff, offset + done, size - done, (char *)to + done, error)))
            return false;
    return true;
}
