/* The probabilities become a byte of marks first, since the marks are what stays in memory for the
 * tiles around. In a roof with several cores, each core then grows a ring of pixels at a time. A
 * pixel that would touch two buildings becomes a gap. */
#include "products/network/parting.h"

#include <math.h>
#include <string.h>

#include "base/wide_loops.h"
#include "cpu/device.h"
#include "kernels/bit_rows.h"
#include "kernels/components.h"

static const double reach = 8; /* metres that a core grows */
enum { MOST_RINGS = 48 };

enum { ROOF = 1, CORE = 2, UNSEEN = 4 }; /* a pixel's marks */

typedef struct mark_stage {
    hm_stage stage;
    float roof_threshold, core_threshold;
} mark_stage;

static int64_t find(const uint8_t *bytes, uint8_t value, int64_t from, int64_t end)
{
    const uint8_t *found = memchr(bytes + from, value, end - from);
    return found ? found - bytes : end;
}

HM_WIDE_LOOPS static void threshold(const mark_stage *self, const hm_view *from, int64_t first,
                                    int64_t end, uint8_t *restrict marks)
{
    const float least_for_roof = self->roof_threshold, least_for_core = self->core_threshold;
    const float *roofs = (const float *)from->data, *cores = roofs + hm_window_area(from->window);
    for (int64_t i = first; i < end; i++) {
        const int roof = roofs[i] >= least_for_roof, core = roof & (cores[i] >= least_for_core);
        marks[i] = (uint8_t)(roof * ROOF | core * CORE | (isnan(roofs[i]) ? UNSEEN : 0));
    }
}

static void mark_unseen(const hm_view *seen, const hm_view *tile)
{
    const hm_window w = hm_window_intersect(seen->window, tile->window);
    for (int64_t y = w.y; y < w.y + w.height; y++) {
        const uint8_t *row =
            seen->valid ? hm_view_valid_at(seen, w.x, y) : hm_view_at(seen, 0, w.x, y);
        uint8_t *marks = hm_view_at(tile, 0, w.x, y);
        for (int64_t i = memchr(row, 0, w.width) ? 0 : w.width; i < w.width; i++)
            marks[i] = row[i] ? marks[i] : UNSEEN;
    }
}

/* It has its input's tiles, so a tile needs one tile. */
static bool mark(const hm_stage *stage, hm_lane *lane, const hm_region *inputs, const hm_view *tile,
                 hm_error *error)
{
    (void)lane, (void)error;
    const int64_t count = hm_window_area(tile->window);
    const uint8_t *valid = inputs->tiles->valid;
    uint8_t *marks = memset(tile->data, 0, count);
    for (int64_t first = 0, end; first < count; first = end) {
        first = valid ? find(valid, 1, first, count) : first;
        end = valid ? find(valid, 0, first, count) : count;
        threshold((const mark_stage *)stage, inputs->tiles, first, end, marks);
    }
    for (size_t i = 0; stage->sides[0] && i < inputs[1].count; i++)
        mark_unseen(&inputs[1].tiles[i], tile);
    return true;
}

static hm_stage *make_marks(hm_stage *probabilities, hm_stage *seen, const hm_parting *parting,
                            hm_error *error)
{
    static const hm_stage_type type = {.name = "roof marks", .compute = mark, .transient = true};
    mark_stage *self = hm_stage_create(&type, sizeof *self, probabilities, error);
    if (!self) {
        hm_stage_release(seen);
        return NULL;
    }
    self->roof_threshold = (float)parting->roof_threshold;
    self->core_threshold = (float)parting->core_threshold;
    self->stage.item_size = 1;
    self->stage.shift = probabilities->shift;
    if (seen)
        hm_stage_add_side(&self->stage, seen);
    hm_stage_add_to_key(&self->stage, "%a %a", self->roof_threshold, self->core_threshold);
    return &self->stage;
}

typedef struct parting_stage {
    hm_stage stage;
    int rings;
    uint32_t least_core, least_roof; /* in pixels */
} parting_stage;

typedef struct run {
    int y, x, end;
    uint32_t label;
} run;

/* The runs of a mask in raster order, and the pixels of each of its components. */
typedef struct components {
    run *runs, *end;
    uint32_t *sizes, count;
} components;

enum { OPEN = 1, OWNED = 2 }; /* a roof's pixel that no core has met; one that has a label */

/* A tile and its halo, inside a border one pixel wide that is no roof. */
typedef struct canvas {
    hm_window window;
    int width, height;     /* the width is a multiple of 64 */
    uint64_t *roof, *core; /* as in bit_rows.h */
    uint8_t *states;       /* at first, a row of marks */
    uint32_t *labels;      /* of the pixels that are OWNED */
    int *queue;
} canvas;

static void add_runs(void *context, const hm_run_row *row)
{
    components *to = context;
    while (to->count < row->begun)
        to->sizes[++to->count] = 0;
    for (ptrdiff_t i = 0; i < row->count; i++) {
        const run own = {row->y, row->edges[2 * i], row->edges[2 * i + 1], row->labels[i]};
        to->sizes[own.label] += (uint32_t)(own.end - own.x);
        *to->end++ = own;
    }
}

static bool find_components(hm_lane *lane, const canvas *on, const uint64_t *bits,
                            components *found, hm_error *error)
{
    const hm_binary_image image = {
        .bits = bits, .width = on->width, .height = on->height, .connectivity = 8};
    const size_t most = (size_t)on->width * on->height / 2 + 1;
    run *runs = hm_lane_allocate(lane, HM_STAGING, most * (sizeof *runs + sizeof(uint32_t)), error);
    if (runs)
        *found = (components){runs, runs, (uint32_t *)(runs + most), 0};
    return runs && hm_visit_runs(lane, &image, add_runs, found, error);
}

static void clear_roof(const canvas *on, int pixel, int end)
{
    for (int count; pixel < end; pixel += count) {
        count = (int)hm_min(end - pixel, 64 - pixel % 64);
        on->roof[pixel / 64] &= ~(UINT64_MAX >> (64 - count) << pixel % 64);
    }
}

static int neighbour(const canvas *on, int pixel, int k)
{
    static const int dx[] = {-1, 1, 0, 0, -1, 1, -1, 1}, dy[] = {0, 0, -1, 1, -1, -1, 1, 1};
    return pixel + dy[k] * on->width + dx[k];
}

static inline void queue_around(const canvas *on, int pixel, int *length)
{
    const uint8_t *own = on->states + pixel, *above = own - on->width, *below = own + on->width;
    if (!((above[-1] | above[0] | above[1] | own[-1] | own[1] | below[-1] | below[0] | below[1]) &
          OPEN))
        return;
    for (int k = 0; k < 8; k++) {
        const int next = neighbour(on, pixel, k);
        if (on->states[next] == OPEN) {
            on->states[next] = 0;
            on->queue[(*length)++] = next;
        }
    }
}

/* The one building that a pixel touches, or 0 if it touches several. */
static uint32_t only_neighbour(const canvas *on, int pixel)
{
    uint32_t found = 0;
    for (int k = 0; k < 8; k++) {
        const int next = neighbour(on, pixel, k);
        const uint32_t other = on->states[next] == OWNED ? on->labels[next] : found;
        if (found && other != found)
            return 0;
        found = other;
    }
    return found;
}

static void grow_cores(const canvas *shared, components roofs, components cores, int rings)
{
    const canvas copy = *shared, *on = &copy; /* which the bytes that are written cannot alias */
    memset(on->states, 0, hm_window_area(on->window));
    for (const run *r = roofs.runs; r < roofs.end; r++)
        memset(on->states + (r->y * on->width + r->x), OPEN, r->end - r->x);
    for (const run *r = cores.runs; r < cores.end; r++)
        for (int pixel = r->y * on->width + r->x; pixel < r->y * on->width + r->end; pixel++)
            on->states[pixel] = OWNED, on->labels[pixel] = r->label;
    int length = 0;
    for (const run *r = cores.runs; r < cores.end; r++)
        for (int x = r->x; x < r->end; x++)
            queue_around(on, r->y * on->width + x, &length);
    for (int done = 0; rings > 0; rings--)
        for (const int end = length; done < end; done++) {
            const int pixel = on->queue[done];
            if ((on->labels[pixel] = only_neighbour(on, pixel))) {
                on->states[pixel] = OWNED;
                queue_around(on, pixel, &length);
            } else {
                clear_roof(on, pixel, pixel + 1);
            }
        }
}

/* The first of the runs from `roof` on that holds the core's run. */
static const run *roof_around(const run *roof, const run *core)
{
    while (roof->y < core->y || roof->end <= core->x)
        roof++;
    return roof;
}

#define SEVERAL UINT32_MAX

/* Gives each roof's one core, or 0, or SEVERAL, and keeps only the cores of the latter. */
static void match_cores(const components *roofs, components *cores, uint32_t least,
                        uint32_t *of_roof)
{
    memset(of_roof, 0, (roofs->count + 1) * sizeof *of_roof);
    const run *roof = roofs->runs, *end = cores->end;
    for (const run *core = cores->runs; core < end; core++) {
        uint32_t *own = &of_roof[(roof = roof_around(roof, core))->label];
        if (cores->sizes[core->label] >= least)
            *own = *own && *own != core->label ? SEVERAL : core->label;
    }
    roof = roofs->runs, cores->end = cores->runs;
    for (const run *core = cores->runs; core < end; core++)
        if (of_roof[(roof = roof_around(roof, core))->label] == SEVERAL &&
            cores->sizes[core->label] >= least)
            *cores->end++ = *core;
}

static void paint(const canvas *on, const run *r, uint8_t value, const hm_view *tile)
{
    const hm_window w = hm_window_intersect(
        (hm_window){on->window.x + r->x, on->window.y + r->y, r->end - r->x, 1}, tile->window);
    if (hm_window_area(w) > 0)
        memset(hm_view_at(tile, 0, w.x, w.y), value, w.width);
}

static bool paint_roofs(const parting_stage *self, hm_lane *lane, const canvas *on,
                        const hm_view *tile, hm_error *error)
{
    components roofs, cores;
    uint32_t *core_of;
    if (!find_components(lane, on, on->roof, &roofs, error) ||
        !find_components(lane, on, on->core, &cores, error) ||
        !(core_of = hm_lane_allocate(lane, HM_STAGING, (roofs.count + 1) * sizeof *core_of, error)))
        return false;
    match_cores(&roofs, &cores, self->least_core, core_of);
    const run *end = roofs.end;
    roofs.end = roofs.runs;
    for (const run *r = roofs.runs; r < end; r++) {
        if (core_of[r->label] == SEVERAL) {
            *roofs.end++ = *r;
            continue;
        }
        clear_roof(on, r->y * on->width + r->x, r->y * on->width + r->end);
        if (roofs.sizes[r->label] >= self->least_roof)
            paint(on, r, HM_ROOF, tile);
    }
    if (roofs.end == roofs.runs)
        return true;
    grow_cores(on, roofs, cores, self->rings);
    if (!find_components(lane, on, on->roof, &roofs, error))
        return false;
    for (const run *r = roofs.runs; r < roofs.end; r++)
        if (roofs.sizes[r->label] >= self->least_roof)
            paint(on, r, HM_ROOF, tile);
    return true;
}

/* Turns the marks into bits, paints those that are unseen, and gives whether any is a roof. */
HM_WIDE_LOOPS static bool split_marks(const canvas *on, const hm_region *input, const hm_view *tile)
{
    bool any = false;
    for (int y = 0, i = 0; y < on->height; y++) {
        hm_region_copy(input, 0, (hm_window){on->window.x, on->window.y + y, on->width, 1},
                       memset(on->states, 0, on->width));
        for (int x = 0; x < on->width; x += 64, i++) {
            const uint8_t *marks = on->states + x;
            const uint64_t marked = ~hm_match_segment(marks, 0);
            const uint64_t unseen = marked ? hm_match_segment(marks, UNSEEN) : 0;
            any |= (on->roof[i] = marked & ~unseen) != 0;
            on->core[i] = marked ? hm_match_segment(marks, ROOF | CORE) : 0;
            int edges[64 + HM_SPARE_EDGES];
            for (ptrdiff_t k = unseen ? hm_find_edges(&unseen, 64, edges) : 0; k-- > 0;)
                paint(on, &(run){y, x + edges[2 * k], x + edges[2 * k + 1], 0}, HM_UNSEEN_ROOF,
                      tile);
        }
    }
    return any;
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *tile, hm_error *error)
{
    hm_window window = hm_window_grow(input->window, 1);
    window.width = hm_round_up(window.width, 64);
    const size_t count = hm_window_area(window);
    canvas on = {.window = window, .width = (int)window.width, .height = (int)window.height};
    if (!(on.roof = hm_lane_allocate(lane, HM_STAGING,
                                     count / 4 + count * (2 * sizeof *on.labels + 1), error)))
        return false;
    on.core = on.roof + count / 64;
    on.labels = (uint32_t *)(on.core + count / 64);
    on.queue = (int *)(on.labels + count);
    on.states = (uint8_t *)(on.queue + count);
    memset(tile->data, 0, hm_window_area(tile->window));
    return !split_marks(&on, input, tile) ||
           paint_roofs((const parting_stage *)stage, lane, &on, tile, error);
}

hm_stage *hm_parting_stage(hm_stage *probabilities, hm_stage *seen, const hm_parting *parting,
                           hm_error *error)
{
    static const hm_stage_type type = {.name = "buildings", .compute = compute};
    hm_stage *marks = make_marks(probabilities, seen, parting, error);
    parting_stage *self = marks ? hm_stage_create(&type, sizeof *self, marks, error) : NULL;
    if (!self)
        return NULL;
    hm_stage *stage = &self->stage;
    const double size =
        parting->pixel_size > 0 ? fmax(parting->pixel_size, reach / MOST_RINGS) : INFINITY;
    self->rings = (int)ceil(reach / size);
    self->least_core = (uint32_t)ceil(HM_LEAST_CORE / (size * size));
    self->least_roof = (uint32_t)ceil(HM_LEAST_ROOF / (size * size));
    stage->device = hm_cpu_device(hm_cpu_levels() - 1);
    stage->halo = 2 * self->rings + 2;
    stage->item_size = 1;
    hm_stage_add_to_key(stage, "%a", size);
    return stage;
}
