#include "learn/tune/draw.h"

#include "base/context.h"
#include "learn/random.h"
#include "source/mosaic.h"

static const double WEIGHT_OF_BUILDINGS = 10;

typedef struct drawing {
    const hm_territory *territory;
    int side;
    hm_reservoir *drawn;
} drawing;

double hm_turn_of(uint64_t seed, hm_square_place place, double weight)
{
    uint64_t state = hm_random_at(hm_random_at(seed, place.image, 0), place.column, place.row);
    return -log1p(-hm_uniform(&state)) / weight;
}

/* It halves the window, so that bare land is passed over quickly. */
static bool draw_from(const drawing *d, int index, hm_window places, hm_error *error)
{
    const hm_tuning_image *image = &d->territory->images[index];
    const hm_building_labels *land = d->territory->lands ? d->territory->lands[index] : NULL;
    const hm_mosaic *mosaic = hm_source_mosaic(image->source);
    const hm_window input = hm_window_scale(places, d->side);
    const hm_box box = hm_source_box(image, input);
    const hm_window source = {(int64_t)box.minx, (int64_t)box.miny, (int64_t)(box.maxx - box.minx),
                              (int64_t)(box.maxy - box.miny)};
    if ((mosaic && !hm_mosaic_meets(mosaic, source)) ||
        (land && !hm_meets_labelled_land(land, input)))
        return true;
    if (hm_window_area(places) > 1) {
        hm_window first = places, second = places;
        if (places.width > places.height)
            second.x += first.width /= 2, second.width -= first.width;
        else
            second.y += first.height /= 2, second.height -= first.height;
        return draw_from(d, index, first, error) && draw_from(d, index, second, error);
    }
    const hm_square_place place = {index, places.x, places.y};
    const double weight = land && hm_meets_buildings(land, input) ? WEIGHT_OF_BUILDINGS : 1;
    const hm_drawn_place drawn = {hm_turn_of(d->territory->seed, place, weight), place};
    return hm_reservoir_add(d->drawn, &drawn, error);
}

bool hm_draw_places(const hm_territory *territory, int side, size_t most, hm_reservoir *drawn,
                    hm_error *error)
{
    const drawing d = {territory, side, drawn};
    *drawn = (hm_reservoir){.most = most, .item_size = sizeof(hm_drawn_place)};
    for (int i = 0; i < territory->count; i++) {
        const hm_stage *input = territory->images[i].input;
        const hm_window all = {0, 0, hm_divide_up(input->width, side),
                               hm_divide_up(input->height, side)};
        if (!hm_keep_going(error) || !draw_from(&d, i, all, error))
            return false;
    }
    hm_reservoir_sort(drawn);
    return true;
}
