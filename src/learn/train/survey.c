#include "learn/train/survey.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "geo/ground.h"
#include "learn/random.h"

enum { MOST_TILES = 4096, FIRST_TILES_OF_A_CLASS = 4, STRIP_TILES = 64 };

/* Keeps a fair sample of the labelled tiles in bounded memory. */
typedef struct collector {
    hm_survey *survey;
    double share; /* of tiles that are kept; it shrinks whenever the list fills */
    int64_t tiles_with[HM_MAX_CLASSES];
} collector;

static bool is_kept(const collector *c, const hm_labelled_tile *tile)
{
    uint64_t state = hm_random_at(~c->survey->seed + tile->image, tile->at.column, tile->at.row);
    return tile->always_kept || hm_uniform(&state) < c->share;
}

static void thin_out(collector *c)
{
    hm_survey *survey = c->survey;
    size_t kept = 0;
    c->share *= 0.75;
    for (size_t i = 0; i < survey->tile_count; i++)
        if (is_kept(c, &survey->tiles[i]))
            survey->tiles[kept++] = survey->tiles[i];
    survey->tile_count = kept;
}

static bool differ(uint8_t a, uint8_t b)
{
    return a != b && a != HM_NO_CLASS && b != HM_NO_CLASS;
}

static void collect(collector *c, hm_labelled_tile *tile)
{
    int counts[HM_NO_CLASS + 1] = {0};
    for (int y = 0; y < HM_TILE_CELLS; y++) {
        for (int x = 0; x < HM_TILE_CELLS; x++) {
            const uint8_t own = tile->classes[y][x];
            counts[own]++;
            c->survey->cells_at_edges += differ(own, tile->classes[y][x - (x > 0)]) ||
                                         differ(own, tile->classes[y - (y > 0)][x]);
        }
    }
    if (counts[HM_NO_CLASS] == HM_TILE_CELLS * HM_TILE_CELLS)
        return;
    for (int k = 0; k < HM_MAX_CLASSES; k++) {
        c->survey->cells[k] += counts[k];
        tile->always_kept |= counts[k] && c->tiles_with[k]++ < FIRST_TILES_OF_A_CLASS;
    }
    if (is_kept(c, tile))
        c->survey->tiles[c->survey->tile_count++] = *tile;
    while (c->survey->tile_count == MOST_TILES)
        thin_out(c);
}

/* `strip` is a row of whole tiles, cut only by the image's edge. */
static bool read_strip(collector *c, int image, hm_labels *labels, hm_window strip, hm_error *error)
{
    uint8_t classes[STRIP_TILES * HM_TILE_CELLS * HM_TILE_CELLS];
    if (!hm_labels_read(labels, strip, classes, error))
        return false;
    for (int64_t x = 0; x < strip.width; x += HM_TILE_CELLS) {
        hm_labelled_tile tile = {.image = image,
                                 .at = {(strip.x + x) / HM_TILE_CELLS, strip.y / HM_TILE_CELLS}};
        memset(tile.classes, HM_NO_CLASS, sizeof tile.classes);
        for (int64_t y = 0; y < strip.height; y++)
            memcpy(tile.classes[y], classes + y * strip.width + x,
                   hm_min(strip.width - x, HM_TILE_CELLS));
        collect(c, &tile);
    }
    return true;
}

static bool read_labels(collector *c, int image, const hm_label_file *file,
                        const hm_cell_grid *grid, const hm_progress *progress, hm_error *error)
{
    enum { SIDE = HM_TILE_CELLS, LENGTH = STRIP_TILES * SIDE };
    hm_labels *labels = hm_labels_open(file, grid, error);
    if (!labels)
        return false;
    const hm_window extent = hm_labels_extent(labels);
    const int64_t right = hm_min(hm_round_up(extent.x + extent.width, SIDE), grid->width);
    const int64_t top = extent.y / SIDE * SIDE, bottom = extent.y + extent.height;
    bool ok = true;
    for (int64_t y = top; ok && y < bottom; y += SIDE)
        for (int64_t x = extent.x / SIDE * SIDE; ok && x < right; x += LENGTH) {
            const hm_window strip = {x, y, hm_min(LENGTH, right - x),
                                     hm_min(SIDE, grid->height - y)};
            ok = read_strip(c, image, labels, strip, error) &&
                 hm_report_progress(progress, (double)(y - top) / (double)(bottom - top), error);
        }
    hm_labels_close(labels);
    return ok;
}

/* --pixel-factor makes the model's pixel size, which an image with a size of its own then meets. */
hm_source *hm_open_training_image(const hm_survey *survey, int index, const hm_model *model,
                                  hm_working_grid *working, hm_error *error)
{
    const hm_training_image *image = &survey->images[index];
    hm_options options = survey->options;
    options.imagery.exclude_may_miss = survey->image_count > 1;
    if (image->has_size)
        options.pixel_factor = (hm_pixel_factor){0, 0};
    if (image->range.given)
        options.range = image->range;
    hm_source *source = hm_source_open(image->name, &options.imagery, error);
    if (source && !hm_describe_working_grid(working, source, &options, model, error)) {
        hm_source_release(source);
        return NULL;
    }
    return source;
}

/* The model works at the size assumed for images with no CRS, or else at the first that is known.
 */
static bool choose_pixel_size(hm_survey *survey, hm_model *model, hm_error *error)
{
    double first = 0;
    bool all_sized = true;
    for (int i = 0; i < survey->image_count; i++) {
        hm_source *source = hm_source_open(survey->images[i].name, &survey->options.imagery, error);
        if (!source)
            return false;
        const double size = hm_ground_pixel_size(hm_source_dataset(source));
        hm_source_release(source);
        all_sized &= survey->images[i].has_size = size > 0;
        first = first > 0 ? first : size;
        survey->coarsest_size = fmax(survey->coarsest_size, size > 0 ? size : survey->assumed_size);
    }
    model->pixel_size = !all_sized && survey->assumed_size > 0 ? survey->assumed_size : first;
    const hm_pixel_factor factor = survey->options.pixel_factor;
    if (factor.reduce)
        model->pixel_size *= (double)factor.reduce / factor.enlarge;

    if (all_sized && survey->assumed_size > 0)
        hm_warn_caller("--pixel-size is not used, since every image has a CRS; to train at another "
                       "resolution, use --pixel-factor");
    if (!all_sized && first > 0 && survey->assumed_size == 0)
        hm_warn_caller(
            "the images with no CRS are taken to have pixels of %.3g m; if they do not, set "
            "--pixel-size",
            first);
    if (!all_sized && factor.reduce != factor.enlarge)
        hm_warn_caller("when you map an image with no CRS, give it the same pixel_factor");
    return true;
}

hm_cell_grid hm_cells_of_image(const hm_survey *survey, const hm_working_grid *working)
{
    GDALDatasetH image = hm_source_dataset(working->source);
    const hm_pixel_factor factor = working->factor;
    const int64_t width = GDALGetRasterXSize(image), height = GDALGetRasterYSize(image);
    const int64_t step = (int64_t)HM_CELL * factor.reduce;
    const double span = (double)step / factor.enlarge;
    return (hm_cell_grid){.dataset = image,
                          .dataset_span = span,
                          .pixel_size = survey->assumed_size,
                          .image_span = span,
                          .image_width = width,
                          .image_height = height,
                          .width = hm_divide_up(width * factor.enlarge, step),
                          .height = hm_divide_up(height * factor.enlarge, step)};
}

static bool survey_image(collector *c, int index, const hm_model *model,
                         const hm_progress *progress, hm_error *error)
{
    hm_survey *survey = c->survey;
    hm_training_image *image = &survey->images[index];
    hm_working_grid working;
    hm_source *source = hm_open_training_image(survey, index, model, &working, error);
    if (!source)
        return false;
    survey->all_rgb &= working.radiometry.selection.grey_count == 3;
    const hm_cell_grid grid = hm_cells_of_image(survey, &working);
    image->width = grid.width;
    image->height = grid.height;
    survey->image_cells += (double)(grid.width * grid.height);
    hm_label_file file;
    const bool ok =
        hm_label_file_open(&file, image->labels, survey->label_options, &survey->classes, error) &&
        read_labels(c, index, &file, &grid, progress, error);
    hm_label_file_close(&file);
    hm_source_release(source);
    return ok;
}

static bool find_classes(hm_survey *survey, const hm_model *model, hm_error *error)
{
    const hm_label_options *options = survey->label_options;
    char **files = NULL;
    survey->classes.origin = survey->corrects ? HM_CLASSES_OF_MAP : HM_CLASSES_OF_LABELS;
    for (int k = 0; k < model->class_count; k++)
        survey->classes.names[k] = CPLStrdup(model->class_names[k]);
    for (int i = 0; i < survey->image_count; i++)
        files = CSLAddString(files, survey->images[i].labels);
    const bool ok =
        (!options->classes || hm_classes_parse(&survey->classes, options->classes, error)) &&
        hm_gather_classes(files, options, &survey->classes, error);
    CSLDestroy(files);
    return ok;
}

bool hm_survey_labels(hm_survey *survey, hm_model *model, const hm_progress *progress,
                      hm_error *error)
{
    collector c = {.survey = survey, .share = 1};
    survey->all_rgb = true;
    if (!(survey->tiles = hm_allocate(MOST_TILES, sizeof *survey->tiles, error)) ||
        (!survey->corrects && !choose_pixel_size(survey, model, error)) ||
        !find_classes(survey, model, error))
        return false;
    const double count = survey->image_count;
    for (int i = 0; i < survey->image_count; i++) {
        hm_progress_part part;
        if (!survey_image(&c, i, model, hm_part_of(&part, progress, i / count, (i + 1) / count),
                          error))
            return false;
    }
    return survey->tile_count > 0 || hm_check_class_counts(survey->cells, &survey->classes, error);
}

void hm_survey_free(hm_survey *survey)
{
    hm_classes_free(&survey->classes);
    free(survey->tiles);
    free(survey->images);
}

/* Counts each class's cells that a draw with these chances takes, and lists them if it can. */
static size_t draw(const hm_survey *survey, const double *chances, double *counts, hm_site *list)
{
    size_t count = 0;
    for (size_t t = 0; t < survey->tile_count; t++) {
        const hm_labelled_tile *tile = &survey->tiles[t];
        uint64_t state = hm_random_at(survey->seed + tile->image, tile->at.column, tile->at.row);
        for (int i = 0; i < HM_TILE_CELLS * HM_TILE_CELLS; i++) {
            const int x = i % HM_TILE_CELLS, y = i / HM_TILE_CELLS, label = tile->classes[y][x];
            if (label == HM_NO_CLASS || hm_uniform(&state) >= chances[label])
                continue;
            if (list)
                list[count] = (hm_site){tile->image, tile->at.column * HM_TILE_CELLS + x,
                                        tile->at.row * HM_TILE_CELLS + y, label, 0};
            counts[label]++;
            count++;
        }
    }
    return count;
}

bool hm_draw_sites(const hm_survey *survey, size_t total, size_t least, hm_sites *sites,
                   hm_error *error)
{
    double chances[HM_MAX_CLASSES], counts[HM_MAX_CLASSES] = {0};
    for (int k = 0; k < HM_MAX_CLASSES; k++)
        chances[k] = 1;
    const double all = draw(survey, chances, counts, NULL);
    for (int k = 0; k < HM_MAX_CLASSES; k++)
        chances[k] = fmax(total / all, least / fmax(counts[k], 1));
    sites->count = draw(survey, chances, counts, NULL);
    if (!(sites->list = hm_allocate(sites->count, sizeof *sites->list, error)))
        return false;
    draw(survey, chances, counts, sites->list);
    return true;
}

static bool visit_image(hm_survey *survey, const hm_model *model, hm_visit visit,
                        hm_image_visitor *visitor, void *context, hm_error *error)
{
    const int index = visit.sites[visit.first].image;
    hm_working_grid working;
    hm_source *source = hm_open_training_image(survey, index, model, &working, error);
    if (!source)
        return false;
    visit.working = &working;
    visit.pixels = hm_working_pixel_stage(&working, error);
    survey->images[index].range = working.radiometry.range;
    const bool ok = visit.pixels && visitor(context, &visit, error);
    hm_stage_release(visit.pixels);
    hm_source_release(source);
    return ok;
}

bool hm_visit_images(hm_survey *survey, const hm_model *model, const hm_sites *sites,
                     hm_image_visitor *visitor, void *context, const hm_progress *progress,
                     hm_error *error)
{
    const double total = sites->count;
    for (size_t first = 0, end = 0; first < sites->count; first = end) {
        while (end < sites->count && sites->list[end].image == sites->list[first].image)
            end++;
        hm_progress_part part;
        const hm_visit visit = {.sites = sites->list,
                                .first = first,
                                .count = end - first,
                                .progress =
                                    hm_part_of(&part, progress, first / total, end / total)};
        if (!visit_image(survey, model, visit, visitor, context, error))
            return false;
    }
    return true;
}
