#include "learn/correct/examples.h"

#include <stdlib.h>

#include <cpl_conv.h>

#include "learn/places.h"
#include "learn/random.h"

enum {
    MOST_LABELLED = 16000,
    SQUARE = 2 * HM_TILE_CELLS, /* anchors come by squares, about as the network computes them */
    EVEN_SQUARES = 6,
    ANCHORS_OF_A_KIND = 6000
};

typedef struct drawing {
    const hm_survey *survey;
    hm_examples *examples;
    size_t capacity;
    int64_t plain_cells; /* that have a label and no mark */
    uint64_t last_even;  /* squares whose number is at most this are the even ones */
} drawing;

static bool add_site(drawing *d, hm_site site, hm_error *error)
{
    hm_sites *sites = &d->examples->samples.sites;
    if (!hm_reserve(&sites->list, &d->capacity, sites->count + 1, sizeof site, error))
        return false;
    sites->list[sites->count++] = site;
    return true;
}

/* Leaves the list empty unless the image's labels are a layer of classes. */
static bool read_places(const hm_survey *survey, const hm_model *model, int image,
                        hm_feature_places *places, hm_error *error)
{
    const hm_label_options *options = survey->label_options;
    hm_label_file file;
    bool ok =
        hm_label_file_open(&file, survey->images[image].labels, options, &survey->classes, error);
    if (ok && file.field >= 0) {
        hm_working_grid working;
        hm_source *source = hm_open_training_image(survey, image, model, &working, error);
        const hm_cell_grid grid = source ? hm_cells_of_image(survey, &working) : (hm_cell_grid){0};
        ok = source && hm_read_places(&file, &grid, options->buffer.value, hm_class_of_feature,
                                      &file, places, error);
        hm_source_release(source);
    }
    hm_label_file_close(&file);
    return ok;
}

static bool add_marks(hm_examples *e, const hm_feature_places *places, int image, bool buffered,
                      hm_error *error)
{
    if (!hm_reserve(&e->marks, &e->mark_capacity, e->mark_count + places->count, sizeof *e->marks,
                    error))
        return false;
    for (const hm_feature_place *p = places->list; p < places->list + places->count; p++)
        e->marks[e->mark_count++] =
            (hm_mark){image, p->id, p->value, p->area > 0 && !buffered, p->x, p->y, 0};
    return true;
}

/* Of the places of a cell's class whose boxes hold it, the smallest. */
static const hm_feature_place *find_place(hm_feature_place *const *near, int count, hm_site site)
{
    const hm_box cell = {site.x + 0.4, site.y + 0.4, site.x + 0.6, site.y + 0.6};
    const hm_feature_place *found = NULL;
    for (int i = 0; i < count; i++)
        if (near[i]->value == site.label && hm_boxes_meet(near[i]->box, cell) &&
            (!found || near[i]->area < found->area))
            found = near[i];
    return found;
}

/* Lists the labelled cells, and counts those of each mark. */
static bool visit_tile(drawing *d, const hm_labelled_tile *tile, CPLQuadTree *index,
                       const hm_feature_places *places, size_t first_mark, hm_error *error)
{
    const int32_t left = (int32_t)tile->at.column * HM_TILE_CELLS,
                  top = (int32_t)tile->at.row * HM_TILE_CELLS;
    const hm_box box = {left, top, left + HM_TILE_CELLS, top + HM_TILE_CELLS};
    int count;
    hm_feature_place **near = (hm_feature_place **)CPLQuadTreeSearch(index, &box, &count);
    bool ok = true;
    for (int i = 0; ok && i < HM_TILE_CELLS * HM_TILE_CELLS; i++) {
        const int x = i % HM_TILE_CELLS, y = i / HM_TILE_CELLS;
        hm_site site = {tile->image, left + x, top + y, tile->classes[y][x], HM_NO_MARK};
        if (site.label == HM_NO_CLASS)
            continue;
        const hm_feature_place *place = find_place(near, count, site);
        if (place)
            site.mark = (int32_t)(first_mark + (size_t)(place - places->list));
        ++*(place ? &d->examples->marks[site.mark].cells : &d->plain_cells);
        ok = add_site(d, site, error);
    }
    CPLFree(near);
    return ok;
}

static bool list_labelled(drawing *d, const hm_model *model, int image, hm_error *error)
{
    const hm_survey *survey = d->survey;
    const hm_box whole = {0, 0, (double)survey->images[image].width,
                          (double)survey->images[image].height};
    const size_t first_mark = d->examples->mark_count;
    hm_feature_places places = {0};
    CPLQuadTree *index = CPLQuadTreeCreate(&whole, NULL);
    bool ok = read_places(survey, model, image, &places, error) &&
              add_marks(d->examples, &places, image, survey->label_options->buffer.given, error);
    for (size_t i = 0; ok && i < places.count; i++)
        CPLQuadTreeInsertWithBounds(index, &places.list[i], &places.list[i].box);
    for (size_t t = 0; ok && t < survey->tile_count; t++)
        if (survey->tiles[t].image == image)
            ok = visit_tile(d, &survey->tiles[t], index, &places, first_mark, error);
    CPLQuadTreeDestroy(index);
    free(places.list);
    return ok;
}

static double chance_at(const drawing *d, hm_site site, uint64_t purpose)
{
    uint64_t state =
        hm_random_at(d->survey->seed + purpose + 2 * (uint64_t)site.image, site.x, site.y);
    return hm_uniform(&state);
}

static double cells_under(const drawing *d, double limit)
{
    double cells = fmin((double)d->plain_cells, limit);
    for (size_t m = 0; m < d->examples->mark_count; m++)
        cells += fmin((double)d->examples->marks[m].cells, limit);
    return cells;
}

/* Finds how many cells each mark may keep. The cells with no mark count as one mark. */
static void thin_labelled(drawing *d)
{
    hm_sites *sites = &d->examples->samples.sites;
    double limit = MOST_LABELLED;
    while (cells_under(d, limit) > MOST_LABELLED)
        limit *= 0.9;
    size_t kept = 0;
    for (size_t i = 0; i < sites->count; i++) {
        const hm_site site = sites->list[i];
        const int64_t cells = site.mark >= 0 ? d->examples->marks[site.mark].cells : d->plain_cells;
        if (chance_at(d, site, 0) * (double)cells < limit)
            sites->list[kept++] = site;
    }
    sites->count = kept;
}

static uint64_t number_of_square(const drawing *d, int image, int64_t x, int64_t y)
{
    return hm_random_at(~d->survey->seed - (uint64_t)image, x / SQUARE, y / SQUARE);
}

static bool add_anchors_of(drawing *d, int image, hm_window cells, const hm_labelled_tile *labels,
                           double chance, int mark, hm_error *error)
{
    const hm_training_image *of = &d->survey->images[image];
    cells = hm_window_intersect(cells, (hm_window){0, 0, of->width, of->height});
    for (int64_t y = cells.y; y < cells.y + cells.height; y++) {
        for (int64_t x = cells.x; x < cells.x + cells.width; x++) {
            const hm_site site = {image, (int32_t)x, (int32_t)y, HM_NO_CLASS, mark};
            const bool labelled =
                labels && labels->classes[y - cells.y][x - cells.x] != HM_NO_CLASS;
            if (!labelled && chance_at(d, site, 1) < chance && !add_site(d, site, error))
                return false;
        }
    }
    return true;
}

/* Even anchors may have labels too, so that they tell what share of the map changes. */
static bool add_even_anchors(drawing *d, int image, double chance, hm_error *error)
{
    const hm_training_image *of = &d->survey->images[image];
    for (int64_t y = 0; y < of->height; y += SQUARE)
        for (int64_t x = 0; x < of->width; x += SQUARE)
            if (number_of_square(d, image, x, y) <= d->last_even &&
                !add_anchors_of(d, image, (hm_window){x, y, SQUARE, SQUARE}, NULL, chance,
                                HM_EVEN_ANCHOR, error))
                return false;
    return true;
}

/* The tiles that have labels are computed anyway, so their other cells cost nothing. */
static bool add_anchors(drawing *d, hm_error *error)
{
    const hm_survey *survey = d->survey;
    /* Squares are drawn by their numbers, to about as many cells as EVEN_SQUARES whole ones. */
    const double even = fmin(survey->image_cells, EVEN_SQUARES * SQUARE * SQUARE);
    const double share = even / survey->image_cells;
    d->last_even = share < 1 ? (uint64_t)(share * 0x1p64) : UINT64_MAX;
    bool ok = true;
    for (int i = 0; ok && i < survey->image_count; i++)
        ok = add_even_anchors(d, i, ANCHORS_OF_A_KIND / even, error);

    const double near = fmax(even, (double)survey->tile_count * HM_TILE_CELLS * HM_TILE_CELLS);
    for (const hm_labelled_tile *t = survey->tiles; ok && t < survey->tiles + survey->tile_count;
         t++) {
        const hm_window cells =
            hm_window_scale((hm_window){t->at.column, t->at.row, 1, 1}, HM_TILE_CELLS);
        if (number_of_square(d, t->image, cells.x, cells.y) > d->last_even)
            ok = add_anchors_of(d, t->image, cells, t, ANCHORS_OF_A_KIND / near, HM_NO_MARK, error);
    }
    return ok;
}

static int compare_sites(const void *left, const void *right)
{
    const hm_site *a = left, *b = right;
    const int differences[] = {a->image - b->image, a->y - b->y, a->x - b->x, a->label - b->label};
    for (size_t i = 0; i < HM_COUNT(differences); i++)
        if (differences[i])
            return differences[i];
    return 0;
}

bool hm_draw_examples(const hm_survey *survey, const hm_model *model, hm_examples *examples,
                      hm_error *error)
{
    drawing d = {.survey = survey, .examples = examples};
    for (int i = 0; i < survey->image_count; i++)
        if (!list_labelled(&d, model, i, error))
            return false;
    thin_labelled(&d);
    if (!add_anchors(&d, error))
        return false;
    hm_sites *sites = &examples->samples.sites;
    qsort(sites->list, sites->count, sizeof *sites->list, compare_sites);
    return true;
}

void hm_examples_free(hm_examples *examples)
{
    hm_samples_free(&examples->samples);
    free(examples->marks);
}
