/* A product's life: opening, describing, starting and closing. */
#include "products/product.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "geo/ground.h"
#include "kernels/patch.h"
#include "products/description.h"
#include "products/gaps.h"
#include "products/reader.h"
#include "products/table.h"
#include "source/lent.h"
#include "source/mosaic.h"
#include "tiles/pool.h"

/* What is decoded while a GPU starts waits in the cache, and may fill so many quarters of it. */
enum { EARLY_TILES = 1024, EARLY_QUARTERS = 3 };

static bool describe(hm_product *product, int depth, hm_error *error);

static bool read_recipe(hm_product *product, const char *name, hm_error *error)
{
    if (!hm_is_recipe_string(name))
        product->recipe_file = hm_resolve_name(name, NULL);
    return hm_recipe_read(name, &product->recipe, error);
}

/* A source that is a recipe becomes a product of its own, whose stage feeds this one's. */
static hm_source *open_source(hm_product *product, int depth, hm_error *error)
{
    hm_recipe *recipe = &product->recipe;
    if (!recipe->inner && !hm_is_recipe_file(recipe->source))
        return hm_source_open(recipe->source, &product->options.imagery, error);
    if (depth + 1 >= HM_MAX_NESTING) {
        hm_set_error(error, HM_CIRCLE_MESSAGE, recipe->source, HM_MAX_NESTING);
        return NULL;
    }
    hm_product *inner = product->inner = hm_allocate(1, sizeof *inner, error);
    if (inner && recipe->inner) {
        inner->recipe = *recipe->inner;
        *recipe->inner = (hm_recipe){0};
    } else if (!inner || !read_recipe(inner, recipe->source, error)) {
        return NULL;
    }
    GDALDatasetH description =
        describe(inner, depth + 1, error) ? hm_describe_product(inner, error) : NULL;
    return description
               ? hm_source_nest(recipe->source, description, &product->options.imagery, error)
               : NULL;
}

/* The product has its recipe and, unless this is to open it, its source. `depth` products hold it.
 */
static bool describe(hm_product *product, int depth, hm_error *error)
{
    if (!hm_parse_options((const char *const *)product->recipe.options, &product->options, error))
        return false;
    if (!product->source && !(product->source = open_source(product, depth, error)))
        return false;
    product->width = hm_source_extent(product->source).width;
    product->height = hm_source_extent(product->source).height;
    product->pixel_span = product->pixel_stretch = 1;
    const hm_product_type *type = hm_find_product_type(product->options.product);
    if (!type)
        return true;

    if (!(product->state = hm_allocate(1, type->state_size, error)) ||
        !(product->reader = hm_allocate(1, sizeof(hm_reader), error)))
        return false;
    product->type = type;
    product->block_width = product->block_height = HM_TILE;
    product->band_count = 1;
    product->data_type = GDT_Float32;
    product->nodata = (hm_number){true, NAN};
    return type->open(product, error);
}

/* Each open option replaces one of the recipe's, so that a repeat on either side still shows. */
static char **merge(char **options, const char *const *overrides)
{
    for (const char *const *item = overrides; item && *item; item++) {
        char *key = CPLStrdup(*item);
        key[strcspn(key, "=")] = '\0';
        const int place = CSLFindName(options, key);
        if (place >= 0)
            options = CSLRemoveStrings(options, place, 1, NULL);
        CPLFree(key);
    }
    for (const char *const *item = overrides; item && *item; item++)
        options = CSLAddString(options, *item);
    return options;
}

hm_product *hm_product_open(const char *name, const char *const *overrides, hm_error *error)
{
    hm_product *product = hm_allocate(1, sizeof *product, error);
    if (product && read_recipe(product, name, error)) {
        product->recipe.options = merge(product->recipe.options, overrides);
        if (describe(product, 0, error))
            return product;
    }
    hm_product_close(product);
    return NULL;
}

/* What the parent process started is left alone in a forked child. */
static void stop(hm_reader *reader)
{
    if (reader->stage && reader->generation == hm_fork_generation()) {
        hm_lookahead_clear(&reader->lookahead);
        hm_tiles_settle(reader->stage);
        hm_stage_release(reader->stage);
        hm_flush_work_log();
    }
    reader->stage = NULL;
    reader->lookahead.count = 0;
}

void hm_product_stop(hm_product *product)
{
    if (product->reader)
        stop(product->reader);
}

void hm_product_band_name(const hm_product *product, int band, char *name, size_t size)
{
    if (product->type->band_name)
        product->type->band_name(product, band, name, size);
    else
        CPLStrlcpy(name, product->type->name, size);
}

void hm_product_close(hm_product *product)
{
    if (!product)
        return;
    hm_product_stop(product);
    if (product->type && product->type->close)
        product->type->close(product);
    hm_source_release(product->source);
    hm_product_close(product->inner);
    hm_recipe_free(&product->recipe);
    CPLFree(product->recipe_file);
    if (product->loan)
        hm_return_dataset(product->loan);
    CPLFree(product->loan);
    free(product->reader);
    free(product->state);
    free(product);
}

/* A product suits the source if it opens, with those of the options that it takes. */
static char *name_if_suitable(const hm_product *general, const hm_product_type *type)
{
    hm_error ignored;
    hm_product *product = hm_allocate(1, sizeof *product, &ignored);
    if (!product)
        return NULL;
    product->source = hm_source_retain(general->source);
    hm_recipe *recipe = &product->recipe;
    *recipe = (hm_recipe){CPLStrdup(general->recipe.source),
                          CSLSetNameValue(NULL, "product", type->name), NULL};
    for (const hm_option *option = hm_option_table; option->key; option++)
        if (hm_product_takes(type, option->key) &&
            CSLFetchNameValue(general->recipe.options, option->key))
            recipe->options =
                CSLSetNameValue(recipe->options, option->key,
                                CSLFetchNameValue(general->recipe.options, option->key));
    hm_guard guard;
    hm_guard_begin(&guard, NULL); /* its warnings are for whoever opens it */
    char *name = describe(product, 0, &ignored) ? hm_recipe_to_string(recipe) : NULL;
    hm_guard_end(&guard);
    hm_product_close(product);
    return name;
}

char **hm_product_list_suitable(const hm_product *product)
{
    char **list = NULL;
    int count = 0;
    for (const hm_product_type *const *type = hm_product_types; *type; type++) {
        char *name = name_if_suitable(product, *type);
        if (!name)
            continue;
        list = CSLSetNameValue(list, CPLSPrintf("SUBDATASET_%d_NAME", ++count), name);
        /* QGIS opens each one that has no " - " in its description. */
        list = CSLAppendPrintf(list, "SUBDATASET_%d_DESC=%s - %s", count, (*type)->name,
                               (*type)->summary);
        CPLFree(name);
    }
    return list;
}

void hm_product_resolve_pixel_size(hm_product *product, bool needed)
{
    GDALDatasetH dataset = hm_source_dataset(product->source);
    const char *name = hm_source_name(product->source);
    const hm_number given = product->options.pixel_size;
    const double measured = hm_ground_pixel_size(dataset);
    product->resolved.pixel_size = measured > 0 ? measured : given.value;

    double t[6];
    if (measured > 0 && given.given && fabs(given.value / measured - 1) > 0.01)
        CPLError(CE_Warning, CPLE_AppDefined,
                 "pixel_size is not used, since %s has a CRS, by which its pixels are %.3g m", name,
                 measured);
    else if (needed && product->resolved.pixel_size == 0 &&
             ((GDALGetGeoTransform(dataset, t) == CE_None &&
               (t[0] != 0 || t[1] != 1 || fabs(t[5]) != 1)) ||
              GDALGetGCPCount(dataset) > 0))
        CPLError(
            CE_Warning, CPLE_AppDefined,
            "%s has coordinates but no usable CRS, so its pixels are taken to be of the model's "
            "size: if they are not, set pixel_size (as in pixel_size=0.3m) or assign a CRS",
            name);
}

bool hm_product_start_source(hm_product *product, const hm_progress *progress, hm_error *error)
{
    hm_stage *nested = product->inner ? hm_product_start(product->inner, progress, error) : NULL;
    if ((product->inner && !nested) || !hm_source_refresh(product->source, error))
        return false;
    if (nested != hm_source_stage(product->source)) /* workers may be reading it otherwise */
        hm_source_set_stage(product->source, nested);
    return true;
}

hm_stage *hm_product_start(hm_product *product, const hm_progress *progress, hm_error *error)
{
    hm_reader *reader = product->reader;
    if (!product->type) {
        hm_set_error(error, "no product is named: add product=settlement, or another");
        return NULL;
    }
    if (!hm_product_start_source(product, progress, error))
        return NULL;
    if (reader->stage && reader->generation == hm_fork_generation())
        return reader->stage;
    stop(reader);
    reader->generation = hm_fork_generation();
    reader->stage = product->type->start(product, progress, error);
    if (reader->stage)
        reader->stage = hm_skip_gaps(product, reader->stage, error);
    return reader->stage;
}

static hm_window scaled(hm_window w, double scale)
{
    return (hm_window){(int64_t)((double)w.x * scale), (int64_t)((double)w.y * scale),
                       (int64_t)((double)w.width * scale), (int64_t)((double)w.height * scale)};
}

/* Whether a tile lies between the scenes of a folder, where the read may skip it. */
static bool is_in_gap(const hm_source *source, const hm_stage *stage, int64_t column, int64_t row)
{
    const hm_mosaic *mosaic = hm_source_mosaic(source);
    const double span = (double)hm_source_extent(source).width / (double)stage->width;
    return mosaic && mosaic->has_gaps &&
           !hm_mosaic_meets(mosaic, scaled(hm_stage_tile_window(stage, column, row), span));
}

/* Asks for the first tiles of `early` that lie under the first read; gives how many. */
static size_t request_early(const hm_product *product, hm_stage *early, hm_tile **tiles)
{
    hm_settings settings;
    hm_error ignored; /* the read itself will meet the same */
    if (!hm_begin_read(&settings, &ignored) || settings.threads == 1 || settings.disk)
        return 0;
    const double scale = product->pixel_span * (double)early->width /
                         (double)hm_source_extent(product->source).width;
    const hm_window grid = hm_stage_tiles_in(early, scaled(product->reader->first, scale));
    const int64_t fit = settings.cache_limit / 4 * EARLY_QUARTERS /
                        hm_stage_bytes(early, early->tile_width * early->tile_height);
    int64_t count = 0;
    /* A quarter of the cores are left to the GPU's start, which all else awaits. */
    hm_context_of_thread.threads -= (int)hm_divide_up(settings.threads, 4);
    for (int64_t i = 0; i < hm_window_area(grid) && count < hm_min(fit, EARLY_TILES); i++) {
        const int64_t column = grid.x + i % grid.width, row = grid.y + i / grid.width;
        if (is_in_gap(product->source, early, column, row))
            continue;
        if (!(tiles[count] = hm_tile_request(early, column, row, &settings, &ignored)))
            break;
        count++;
    }
    hm_context_of_thread.threads = settings.threads;
    return count;
}

bool hm_product_choose_device(hm_product *product, hm_preference preference, hm_stage *early,
                              hm_error *error)
{
    hm_tile *tiles[EARLY_TILES];
    size_t count = early && hm_may_start_gpu(product->options.device, preference)
                       ? request_early(product, early, tiles)
                       : 0;
    product->device = hm_choose_device(product->options.device, preference, error);
    while (count > 0)
        hm_tile_release(tiles[--count], HM_NOT_SCANNED);
    if (!product->device)
        return false;
    CPLDebug("HAMLET", "%s runs on %s", product->type->name, product->device->name);
    return true;
}
