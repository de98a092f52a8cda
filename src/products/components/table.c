/* One pass both joins the tiles and keeps their parts. Each row of tiles goes through three steps:
 *
 *   read     it holds its tiles' parts;
 *   named    the seams have settled its labels, and each part of a component that began in an
 *            earlier row has been handed up to that row;
 *   visited  all the rows that its components reach have been named, so it has all their parts.
 *
 * So where components are small, only a few rows are in memory at a time. */
#include "products/components/table.h"

#include <stdlib.h>

#include "kernels/seams.h"
#include "products/components/components.h"

/* Threads stand idle at each change between reading and visiting, so a turn is long. */
enum { PARTS_PER_TURN = 1 << 19 };

typedef struct table {
    hm_seams *seams;
    hm_window tiles;
    hm_tile_row *rows;
    int64_t *ended; /* by row: the components of so many rows reach no lower than it */
    int64_t tiles_read, rows_named, rows_visited, rows_reused;
    uint64_t part_count, next_turn; /* rows are named and visited when there are so many parts */
    uint32_t last_label;            /* of the named rows */
    hm_tile_row_visitor *visit;
    void *context;
    const hm_progress *progress;
} table;

/* Reading takes about twice as long as visiting. */
static bool report_progress(const table *self, hm_error *error)
{
    const int64_t done = 2 * self->tiles_read + self->rows_visited * self->tiles.width;
    return hm_report_progress(self->progress,
                              (double)done / (double)(3 * hm_window_area(self->tiles)), error);
}

static bool read_tile(table *self, const hm_tile_parts *found, hm_error *error)
{
    const int64_t y = self->tiles_read / self->tiles.width;
    if (self->tiles_read++ % self->tiles.width == 0 && self->rows_reused < self->rows_visited)
        self->rows[y] = hm_tile_row_reuse(&self->rows[self->rows_reused++]);
    if ((self->part_count += found->count) > UINT32_MAX)
        return hm_fail(error, "there are too many components for one table: measure the raster in "
                              "parts, or sieve out its specks first");
    if (!hm_tile_row_add(&self->rows[y], found->parts + 1, found->count, error) ||
        !hm_seams_add(self->seams, found->border, error))
        return false;
    self->ended[y] = hm_seams_settled_rows(self->seams);
    return true;
}

/* The named row in which a component begins. */
static hm_tile_row *row_of_label(const table *self, uint32_t label)
{
    int64_t low = self->rows_visited, high = self->rows_named - 1;
    while (low < high) {
        const int64_t middle = (low + high + 1) / 2;
        if (self->rows[middle].before < label)
            low = middle;
        else
            high = middle - 1;
    }
    return &self->rows[low];
}

static bool hand_up(const table *self, const hm_component_part *part, uint32_t label,
                    hm_error *error)
{
    hm_tile_row *owner = row_of_label(self, label);
    if (!hm_tile_row_add(owner, part, 1, error))
        return false;
    owner->links[owner->part_count - 1] = label;
    return true;
}

static bool name_row(table *self, hm_error *error)
{
    hm_tile_row *row = &self->rows[self->rows_named];
    const uint32_t before = self->last_label;
    uint32_t last = before;
    size_t part = 0;
    bool ok = true;
    for (int64_t column = 0; ok && column < self->tiles.width; column++) {
        hm_renaming renaming = {0};
        ok = hm_seams_rename(self->seams, column, self->rows_named, &renaming, error);
        for (uint32_t i = 1; ok && i <= renaming.count; i++, part++) {
            const uint32_t label = row->links[part] = renaming.names[i];
            last = label > last ? label : last;
            ok = label > before || hand_up(self, &row->parts[part], label, error);
        }
        free(renaming.names);
    }
    row->before = before;
    row->count = last - before;
    self->last_label = last;
    self->rows_named++;
    return ok;
}

static bool visit_row(table *self, hm_error *error)
{
    hm_tile_row *row = &self->rows[self->rows_visited++];
    return hm_tile_row_chain(row, error) && self->visit(self->context, row, error) &&
           report_progress(self, error);
}

static bool take_turn(table *self, hm_error *error)
{
    self->next_turn = self->part_count + PARTS_PER_TURN;
    bool ok = true;
    while (ok && self->rows_named < hm_seams_settled_rows(self->seams)) {
        ok = name_row(self, error);
        while (ok && self->rows_visited < self->ended[self->rows_named - 1])
            ok = visit_row(self, error);
    }
    return ok;
}

static bool add_tile(void *context, const hm_view *item, hm_error *error)
{
    table *self = context;
    return read_tile(self, (const hm_tile_parts *)item->data, error) &&
           (self->part_count < self->next_turn || take_turn(self, error)) &&
           report_progress(self, error);
}

static void free_table(table *self)
{
    for (int64_t y = 0; self->rows && y < self->tiles.height; y++)
        hm_tile_row_free(&self->rows[y]);
    free(self->rows);
    free(self->ended);
    hm_seams_free(self->seams);
}

bool hm_measure_components(hm_product *product, hm_tile_row_visitor *visit, void *context,
                           const hm_progress *progress, hm_error *error)
{
    hm_stage *foreground = hm_product_start_source(product, progress, error)
                               ? hm_components_foreground(product, true, error)
                               : NULL;
    hm_stage *parts = foreground ? hm_parts_stage(product, foreground, error) : NULL;
    if (!parts)
        return false;
    table self = {
        .tiles = hm_stage_extent(parts), .visit = visit, .context = context, .progress = progress};
    const bool ok = (self.rows = hm_allocate(self.tiles.height, sizeof *self.rows, error)) &&
                    (self.ended = hm_allocate(self.tiles.height, sizeof *self.ended, error)) &&
                    (self.seams = hm_seams_create(product->width, product->height, HM_MASK_TILE,
                                                  product->options.connectivity, error)) &&
                    hm_scan(parts, self.tiles, add_tile, &self, NULL, error) &&
                    take_turn(&self, error);
    hm_tiles_settle(parts);
    hm_stage_release(parts);
    if (ok)
        product->resolved.component_count = (hm_number){true, hm_seams_count(self.seams)};
    free_table(&self);
    return ok;
}
