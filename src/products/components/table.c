/* One pass both joins the tiles and keeps their parts. A component's parts are then chained, and
 * added up in the tiles' order, so that its sums do not depend on the threads. */
#include "products/components/table.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/seams.h"
#include "products/components/components.h"
#include "products/components/parts.h"

/* Parts are listed from 1, tile after tile and then by the tile's own label. */
struct hm_component_table {
    hm_seams *seams;
    hm_part *parts;
    size_t last_part, capacity;
    uint32_t *first_parts; /* by label */
    uint32_t *next_parts;  /* by part; 0 after the last of a component */
};

static bool add_tile(void *table, const hm_view *item, hm_error *error)
{
    hm_component_table *self = table;
    const hm_tile_parts *found = (const hm_tile_parts *)item->data;
    const size_t last = self->last_part + found->count;
    if (last > UINT32_MAX)
        return hm_fail(error, "there are too many components for one table: measure the raster in "
                              "parts, or sieve out its specks first");
    if (!hm_reserve(&self->parts, &self->capacity, last + 1, sizeof(hm_part), error))
        return false;
    memcpy(self->parts + self->last_part + 1, found->parts + 1, found->count * sizeof(hm_part));
    self->last_part = last;
    return hm_seams_add(self->seams, found->border, error);
}

/* From the last tile back, each part goes to the front of its chain. */
static bool chain_parts(hm_component_table *self, hm_window tiles, hm_error *error)
{
    const size_t labels = (size_t)hm_seams_count(self->seams) + 1;
    if (!(self->first_parts = hm_allocate(labels, sizeof *self->first_parts, error)) ||
        !(self->next_parts = hm_allocate(self->last_part + 1, sizeof *self->next_parts, error)))
        return false;
    uint32_t part = (uint32_t)self->last_part;
    for (int64_t tile = hm_window_area(tiles) - 1; tile >= 0; tile--) {
        hm_renaming renaming;
        if (!hm_seams_rename(self->seams, tile % tiles.width, tile / tiles.width, &renaming, error))
            return false;
        for (uint32_t label = renaming.count; label > 0; label--, part--) {
            uint32_t *first = &self->first_parts[renaming.names[label]];
            self->next_parts[part] = *first;
            *first = part;
        }
        free(renaming.names);
    }
    return true;
}

hm_component_table *hm_measure_components(hm_product *product, const hm_progress *progress,
                                          hm_error *error)
{
    hm_stage *foreground = hm_product_start_source(product, progress, error)
                               ? hm_components_foreground(product, true, error)
                               : NULL;
    hm_stage *parts = foreground ? hm_parts_stage(product, foreground, error) : NULL;
    if (!parts)
        return NULL;
    const hm_window tiles = hm_stage_extent(parts);
    hm_component_table *self = hm_allocate(1, sizeof *self, error);
    const bool ok = self &&
                    (self->seams = hm_seams_create(product->width, product->height, HM_MASK_TILE,
                                                   product->options.connectivity, error)) &&
                    hm_scan(parts, tiles, add_tile, self, progress, error) &&
                    chain_parts(self, tiles, error);
    hm_tiles_settle(parts);
    hm_stage_release(parts);
    if (!ok) {
        hm_component_table_free(self);
        return NULL;
    }
    product->resolved.component_count = (hm_number){true, hm_seams_count(self->seams)};
    return self;
}

void hm_component_table_free(hm_component_table *table)
{
    if (!table)
        return;
    hm_seams_free(table->seams);
    free(table->parts);
    free(table->first_parts);
    free(table->next_parts);
    free(table);
}

static void add_part(hm_component *whole, const hm_part *part)
{
    const int64_t x = part->x_min - part->x_min % HM_MASK_TILE;
    const int64_t y = part->y_min - part->y_min % HM_MASK_TILE;
    whole->x_min = (int32_t)hm_min(whole->x_min, part->x_min);
    whole->y_min = (int32_t)hm_min(whole->y_min, part->y_min);
    whole->x_max = (int32_t)hm_max(whole->x_max, x + part->x_end - 1);
    whole->y_max = (int32_t)hm_max(whole->y_max, y + part->y_max);
    whole->pixels += part->pixels;
    whole->x_sum += (double)(x * part->pixels) + part->twice_x_sum / 2.0;
    whole->y_sum += (double)(y * part->pixels + part->y_sum);
    whole->area += part->area;
}

void hm_describe_components(const hm_component_table *table, uint32_t first, uint32_t count,
                            hm_component *components)
{
    for (uint32_t i = 0; i < count; i++) {
        hm_component whole = {.x_min = INT32_MAX, .y_min = INT32_MAX};
        for (uint32_t at = table->first_parts[first + i]; at; at = table->next_parts[at])
            add_part(&whole, &table->parts[at]);
        components[i] = whole;
    }
}
