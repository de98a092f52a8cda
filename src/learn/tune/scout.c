#include "learn/tune/scout.h"

#include <stdlib.h>

#include "base/context.h"
#include "learn/train/matrix.h"
#include "products/network/records.h"

/* The network maps blocks of squares, so that its halo is a small part of the work. */
enum { BLOCK = 4, MOST_BLOCKS = 160, ROUNDS = 4 };
enum { MOST_TRIES = 8 }; /* times as many blocks, if most are unseen */
enum { RECORDS = HM_SQUARE / HM_NETWORK_CELL };
static const double FEW_ROOFS = 300; /* m2 in a square; more are no more worth seeing */

typedef struct candidate {
    hm_square_place place;
    double seen;             /* its share that is */
    double suspected, roofs; /* m2 of roof: by the network; by the teacher, in it or beside it */
    bool taken;
} candidate;

typedef struct scouting {
    const hm_territory *territory;
    hm_network *network;
    hm_code_meanings suspicions;
    candidate list[2 * MOST_BLOCKS * BLOCK * BLOCK];
    int count, image, blocks;
} scouting;

static void add_record(const scouting *s, const hm_network_record *record, candidate *to)
{
    const double area = pow(s->network->pixel_size * HM_OUTPUT_STEP, 2);
    for (int y = 0; y < HM_RECORD_SIDE; y++)
        for (int x = 0; x < HM_RECORD_SIDE; x++)
            if (record->seen[y] >> x & 1) {
                to->seen += 1.0 / (HM_SQUARE_OUTPUTS * HM_SQUARE_OUTPUTS);
                to->suspected += area * s->suspicions[record->codes[HM_OUTPUT_ROOF][y][x]];
            }
}

static bool add_block(void *context, const hm_view *tile, hm_error *error)
{
    (void)error;
    scouting *s = context;
    const hm_building_labels *land = s->territory->lands ? s->territory->lands[s->image] : NULL;
    const int before = s->count;
    for (int i = 0; i < BLOCK * BLOCK; i++) {
        const hm_window at = {tile->window.x / RECORDS + i % BLOCK,
                              tile->window.y / RECORDS + i / BLOCK, 1, 1};
        const hm_window w = hm_window_intersect(hm_window_scale(at, RECORDS), tile->window);
        candidate c = {.place = {s->image, at.x, at.y}};
        for (int64_t k = 0; k < hm_window_area(w); k++)
            add_record(s, hm_view_at(tile, 0, w.x + k % w.width, w.y + k / w.width), &c);
        if (c.seen > 0 && (!land || hm_meets_labelled_land(land, hm_window_scale(at, HM_SQUARE))))
            s->list[s->count++] = c;
    }
    s->blocks += s->count > before;
    return true;
}

static int compare_blocks(const void *a, const void *b)
{
    return hm_compare_square_places(&((const hm_drawn_place *)a)->place,
                                    &((const hm_drawn_place *)b)->place);
}

static bool map_blocks(scouting *s, hm_drawn_place *blocks, size_t count,
                       const hm_progress *progress, hm_error *error)
{
    bool ok = true;
    qsort(blocks, count, sizeof *blocks, compare_blocks);
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        const hm_tuning_image *image = &s->territory->images[s->image = blocks[first].place.image];
        hm_tile_index tiles[MOST_BLOCKS];
        for (; end < count && blocks[end].place.image == s->image; end++)
            tiles[end - first] = (hm_tile_index){blocks[end].place.column, blocks[end].place.row};
        hm_stage *records =
            hm_network_record_stage(hm_stage_retain(image->input), image->colour, s->network, false,
                                    hm_best_cpu(), BLOCK * HM_SQUARE, error);
        hm_progress_part part;
        ok = records &&
             hm_scan_scattered(
                 records, tiles, end - first, add_block, s,
                 hm_part_of(&part, progress, (double)first / count, (double)end / count), error);
        hm_stage_release(records);
    }
    return ok;
}

static bool find_candidates(scouting *s, const hm_progress *progress, hm_error *error)
{
    /* A faint answer counts for more than its probability, since it may be all that a hut gets. */
    hm_find_meanings(s->network, HM_ROOF_PROBABILITY, s->suspicions);
    for (size_t code = 0; code < HM_COUNT(s->suspicions); code++)
        s->suspicions[code] = fminf(fmaxf(s->suspicions[code] - 0.02f, 0) * 5, 1);
    hm_reservoir drawn;
    bool ok =
        hm_draw_places(s->territory, BLOCK * HM_SQUARE, MOST_TRIES * MOST_BLOCKS, &drawn, error);
    hm_drawn_place *blocks = drawn.items;
    for (size_t done = 0, more; ok && done < drawn.count && s->blocks < MOST_BLOCKS; done += more) {
        more = (size_t)hm_min((int64_t)(drawn.count - done),
                              hm_max(MOST_BLOCKS - s->blocks, MOST_BLOCKS / 8));
        ok = map_blocks(s, blocks + done, more, done ? &hm_only_cancel : progress, error);
    }
    free(blocks);
    return ok;
}

typedef enum reason { SUSPECTED, BESIDE_ROOFS, AT_RANDOM } reason;

static candidate *choose(scouting *s, reason why)
{
    candidate *best = NULL;
    double least = INFINITY;
    for (candidate *c = s->list; c < s->list + s->count; c++) {
        const double roofs = why == SUSPECTED ? c->suspected : why == BESIDE_ROOFS ? c->roofs : 0;
        const double weight = c->seen * (1e-2 + fmin(roofs, FEW_ROOFS));
        const double turn = hm_turn_of(s->territory->seed + 1 + why, c->place, weight);
        if (!c->taken && turn < least)
            least = turn, best = c;
    }
    return best;
}

static void take(scouting *s, const hm_tuning_square *square)
{
    double roofs = 0;
    for (int y = 0; y < HM_SHEET_OUTPUTS; y++)
        for (int x = 0; x < HM_SHEET_OUTPUTS; x++)
            roofs += square->opinion.planes[HM_OUTPUT_ROOF][y][x] >= s->network->roof_threshold;
    for (candidate *c = s->list; c < s->list + s->count; c++) {
        const int64_t distance = hm_max(llabs(c->place.column - square->place.column),
                                        llabs(c->place.row - square->place.row));
        if (c->place.image != square->place.image || distance > 1)
            continue;
        c->taken |= distance == 0;
        c->roofs += roofs * pow(s->network->pixel_size * HM_OUTPUT_STEP, 2);
    }
}

static bool teach_round(scouting *s, int round, int most, hm_tuning_squares *squares,
                        const hm_progress *progress, hm_error *error)
{
    static const reason first[] = {SUSPECTED, AT_RANDOM, SUSPECTED, AT_RANDOM};
    static const reason later[] = {SUSPECTED, BESIDE_ROOFS, BESIDE_ROOFS, AT_RANDOM};
    hm_tuning_square **added = squares->list + squares->count;
    int count = 0;
    for (candidate *c; count < most && (c = choose(s, (round ? later : first)[count % 4]));
         count++) {
        if (!(added[count] = hm_allocate(1, sizeof(hm_tuning_square), error)))
            return false;
        squares->count++;
        added[count]->place = c->place;
        c->taken = true;
    }
    if (!hm_load_squares(s->territory->images, added, count, true, progress, error))
        return false;
    for (int i = 0; i < count; i++)
        take(s, added[i]);
    return true;
}

bool hm_gather_taught_squares(const hm_territory *territory, hm_network *network, int most,
                              hm_tuning_squares *squares, const hm_progress *progress,
                              hm_error *error)
{
    static const double scouted = 0.15; /* of the progress */
    hm_progress_part part;
    scouting *s = hm_allocate(1, sizeof *s, error);
    if (!s)
        return false;
    s->territory = territory;
    s->network = network;
    bool ok = find_candidates(s, hm_part_of(&part, progress, 0, scouted), error);
    for (int i = 0; ok && i < squares->count; i++)
        take(s, squares->list[i]);
    const double step = (1 - scouted) / ROUNDS;
    for (int round = 0; ok && round < ROUNDS; round++)
        ok = teach_round(
            s, round, (most + round) / ROUNDS, squares,
            hm_part_of(&part, progress, scouted + round * step, scouted + (round + 1) * step),
            error);
    free(s);
    return ok;
}
