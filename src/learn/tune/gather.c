#include "learn/tune/gather.h"

#include <stdlib.h>

#include "base/context.h"
#include "formats/builtin_models.h"
#include "learn/tune/scout.h"
#include "learn/tuned_land.h"
#include "products/onnx/classes.h"
#include "products/onnx/model.h"

/* The teacher's time sets the first. Labelled squares take up to half of its share. */
enum { MOST_TAUGHT = 96, ANCHORS = 16 };
enum { MOST_TRIES = 4096 }; /* squares that meet only the box around some labelled land */

typedef struct gathering {
    const hm_tuning_request *request;
    hm_model *model, *teacher;
    hm_territory territory;
    hm_tuning_squares *squares;
    bool has_labels;
} gathering;

/* Its windows abut, so that one serves a square. */
static bool open_teacher(gathering *g, hm_error *error)
{
    const char *name = g->request->teacher;
    hm_options options = g->request->survey->options;
    if (hm_is_onnx_model(name) && !options.onnx.halo.given)
        options.onnx.halo = (hm_number){true, 0};
    if (!(g->teacher = hm_open_any_model(name, &options, error)) ||
        !hm_model_complete(&g->teacher, error))
        return false;
    if (hm_onnx_of(g->teacher))
        return hm_onnx_settle_classes(g->teacher, true, error);
    return g->teacher->network ||
           hm_fail(error,
                   "%s finds no buildings, and so cannot teach: use " HM_BUILTIN_LARGE
                   ", or an ONNX model of roofs",
                   name);
}

static bool open_images(gathering *g, hm_error *error)
{
    const hm_survey *survey = g->request->survey;
    hm_territory *t = &g->territory;
    hm_options options = survey->options;
    options.imagery.exclude_may_miss = survey->image_count > 1;
    for (int i = 0; i < survey->image_count; i++)
        g->has_labels |= survey->images[i].labels != NULL;
    bool ok = (t->images = hm_allocate(survey->image_count, sizeof *t->images, error)) &&
              (t->lands = hm_allocate(survey->image_count, sizeof(hm_building_labels *), error));
    for (int i = 0; ok && i < survey->image_count; i++) {
        const hm_training_image *image = &survey->images[t->count++];
        const bool has_land = image->labels || (!g->has_labels && survey->label_options->area);
        ok = hm_open_tuning_image(&t->images[i], image->name, &options, g->model, g->teacher,
                                  error) &&
             (!has_land ||
              (t->lands[i] = hm_open_building_labels(image->labels, survey->label_options,
                                                     g->request->missed, &t->images[i], error)));
    }
    return ok;
}

static void close_images(const hm_territory *t)
{
    for (int i = 0; i < t->count; i++) {
        hm_close_building_labels(t->lands[i]);
        hm_close_tuning_image(&t->images[i]);
    }
    free(t->lands);
    free(t->images);
}

/* The box around the labelled land of one quarter, in the network's input. */
static hm_window labelled_part(const hm_tuning_square *square, int quarter)
{
    const int left = quarter % 2 * HM_QUARTER, top = quarter / 2 * HM_QUARTER;
    hm_window part = {0};
    for (int y = top; y < top + HM_QUARTER; y++)
        for (int x = left; x < left + HM_QUARTER; x++)
            if (square->witnesses[HM_MARGIN + y][HM_MARGIN + x] == HM_BY_LABELS)
                part = hm_window_unite(part, (hm_window){x, y, 1, 1});
    part.x += square->place.column * HM_SQUARE;
    part.y += square->place.row * HM_SQUARE;
    return part;
}

static bool has_labels(const hm_tuning_square *square)
{
    bool any = false;
    for (int quarter = 0; !any && quarter < 4; quarter++)
        any = hm_window_area(labelled_part(square, quarter)) > 0;
    return any;
}

static bool is_gathered(const hm_tuning_squares *squares, hm_square_place place)
{
    for (int i = 0; i < squares->count; i++)
        if (hm_compare_square_places(&squares->list[i]->place, &place) == 0)
            return true;
    return false;
}

/* Adds squares at random until there are `total`: ones with labels if the territory has lands. */
static bool add_squares(gathering *g, const hm_territory *from, int total, hm_error *error)
{
    hm_tuning_squares *squares = g->squares;
    hm_reservoir drawn;
    bool ok = hm_draw_places(from, HM_SQUARE, MOST_TRIES, &drawn, error);
    hm_drawn_place *places = drawn.items;
    for (size_t i = 0; ok && i < drawn.count && squares->count < total; i++) {
        if (is_gathered(squares, places[i].place))
            continue;
        hm_tuning_square *square = hm_allocate(1, sizeof *square, error);
        if (square)
            square->place = places[i].place;
        ok = square && hm_keep_going(error) &&
             (!from->lands ||
              hm_draw_building_labels(from->lands[square->place.image], square, error));
        if (ok && (!from->lands || has_labels(square)))
            squares->list[squares->count++] = square;
        else
            free(square);
    }
    free(places);
    return ok;
}

static bool record_land(const gathering *g, hm_error *error)
{
    bool ok = true;
    for (int image = 0; ok && image < g->territory.count; image++) {
        const hm_tuning_image *of = &g->territory.images[image];
        hm_box boxes[4 * HM_MOST_SQUARES];
        size_t count = 0;
        for (int i = 0; i < 4 * g->squares->count; i++) {
            const hm_tuning_square *square = g->squares->list[i / 4];
            const hm_window part =
                square->place.image == image ? labelled_part(square, i % 4) : (hm_window){0};
            if (hm_window_area(part))
                boxes[count++] = hm_source_box(of, part);
        }
        ok = !count || hm_add_tuned_land(g->model, &of->frame, boxes, count, error);
    }
    return ok;
}

/* Anchors are squares with no labels, where the network's own answer holds it in place. */
static bool gather_labelled(gathering *g, const hm_territory *all, const hm_progress *progress,
                            hm_error *error)
{
    hm_tuning_squares *squares = g->squares;
    return add_squares(g, &g->territory, HM_MOST_SQUARES - ANCHORS, error) &&
           record_land(g, error) && add_squares(g, all, squares->count + ANCHORS, error) &&
           hm_load_squares(all->images, squares->list, squares->count, false, progress, error);
}

/* The teacher gives clicks their outlines, too. */
static bool gather_both(gathering *g, const hm_territory *all, const hm_progress *progress,
                        hm_error *error)
{
    hm_tuning_squares *squares = g->squares;
    hm_progress_part part;
    if (!add_squares(g, &g->territory, HM_MOST_SQUARES - MOST_TAUGHT / 2, error) ||
        !record_land(g, error))
        return false;
    const int taught = (int)hm_min(squares->count, MOST_TAUGHT / 2);
    const double share = (double)taught / MOST_TAUGHT;
    return hm_load_squares(all->images, squares->list + taught, squares->count - taught, false,
                           &hm_only_cancel, error) &&
           hm_load_squares(all->images, squares->list, taught, true,
                           hm_part_of(&part, progress, 0, share), error) &&
           hm_gather_taught_squares(all, g->model->network, MOST_TAUGHT - taught, squares,
                                    hm_part_of(&part, progress, share, 1), error);
}

bool hm_gather_squares(const hm_tuning_request *request, hm_model *model,
                       hm_tuning_squares *squares, bool *teacher_gives_all,
                       const hm_progress *progress, hm_error *error)
{
    gathering g = {request, model, .territory.seed = request->survey->seed, .squares = squares};
    bool ok = (!request->teacher || open_teacher(&g, error)) && open_images(&g, error);
    hm_territory all = g.territory;
    all.lands = NULL;
    *teacher_gives_all = ok && g.teacher && hm_teaches_all_outputs(g.teacher);
    if (ok && g.has_labels)
        ok = (g.teacher ? gather_both : gather_labelled)(&g, &all, progress, error);
    else if (ok)
        ok = hm_gather_taught_squares(request->survey->label_options->area ? &g.territory : &all,
                                      model->network, MOST_TAUGHT, squares, progress, error);
    close_images(&g.territory);
    hm_model_release(g.teacher);
    return ok;
}
