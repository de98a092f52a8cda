#include "api/train/counts.h"

#include <stdlib.h>

#include <cpl_string.h>

#include "api/flags.h"
#include "learn/random.h"
#include "products/open.h"
#include "products/table.h"

static const double MOST_CELLS = 1 << 16; /* 4 km2 in cells of 8 m; each costs two passes */

typedef struct counting {
    const hm_call *call;
    const hm_survey *survey;
    double share;            /* of the tiles that are to be read */
    double buildings, cells; /* in those that have been */
} counting;

static bool add_tile(void *context, const hm_view *tile, hm_error *error)
{
    (void)error;
    counting *c = context;
    const float *counts = (const float *)tile->data;
    for (int64_t i = 0; i < hm_window_area(tile->window); i++)
        c->buildings += isnan(counts[i]) ? 0 : counts[i];
    c->cells += (double)hm_window_area(tile->window);
    return true;
}

static hm_product *open_density(const counting *c, int image, const char *model, hm_error *error)
{
    const hm_number size = c->survey->options.pixel_size;
    char **options = hm_options_for(&hm_density_product, c->call->options);
    options = CSLSetNameValue(options, "model", model);
    if (size.given)
        options = CSLSetNameValue(options, "pixel_size", CPLSPrintf("%.17gm", size.value));
    const hm_recipe recipe = {(char *)c->survey->images[image].name, options, NULL};
    hm_product *product = hm_product_of_recipe(&recipe, error);
    CSLDestroy(options);
    return product;
}

static bool count_image(counting *c, int image, const char *model, const hm_progress *progress,
                        hm_error *error)
{
    hm_product *density = open_density(c, image, model, error);
    hm_stage *stage = density ? hm_product_start(density, &hm_only_cancel, error) : NULL;
    const hm_window grid =
        stage ? hm_stage_tiles_in(stage, hm_stage_extent(stage)) : (hm_window){0};
    hm_tile_index *tiles = stage ? hm_allocate(hm_window_area(grid), sizeof *tiles, error) : NULL;
    size_t count = 0;
    for (int64_t i = 0; tiles && i < hm_window_area(grid); i++) {
        uint64_t state = hm_random_at(c->survey->seed, image, i);
        if (hm_uniform(&state) < c->share)
            tiles[count++] = (hm_tile_index){grid.x + i % grid.width, grid.y + i / grid.width};
    }
    const bool ok = tiles && hm_scan_tiles(stage, tiles, count, add_tile, c, progress, error);
    free(tiles);
    hm_product_close(density);
    return ok;
}

bool hm_report_counts(hm_call *call, const hm_survey *survey, const char *before, const char *after,
                      const hm_progress *progress, hm_error *error)
{
    counting first = {call, survey, MOST_CELLS / survey->image_cells, 0, 0}, second = first;
    const double step = 0.5 / survey->image_count;
    for (int i = 0; i < survey->image_count; i++) {
        hm_progress_part part;
        const double done = 2 * step * i;
        if (!count_image(&first, i, before, hm_part_of(&part, progress, done, done + step),
                         error) ||
            !count_image(&second, i, after,
                         hm_part_of(&part, progress, done + step, done + 2 * step), error))
            return false;
    }
    const double share = first.cells / survey->image_cells;
    fprintf(call->report, "In %s imagery, the count goes from %.0f to %.0f buildings.\n",
            share < 1 ? CPLSPrintf("a random %.2g%% of the", 100 * share) : "the", first.buildings,
            second.buildings);
    hm_json_add_number(call->result, "building_count_before", first.buildings);
    hm_json_add_number(call->result, "building_count_after", second.buildings);
    hm_json_add_number(call->result, "counted_share", share);
    return true;
}
