/* The probabilities become a byte of marks first, since the marks are what stays in memory for the
 * tiles around. In a roof with several cores, each core then grows a ring of pixels at a time. A
 * pixel that would touch two buildings becomes a gap. */
#include "products/network/parting.h"

#include <math.h>
#include <string.h>

#include "base/wide_loops.h"
#include "cpu/device.h"
#include "products/network/byte_runs.h"

static const double reach = 8; /* metres that a core grows */
enum { MOST_RINGS = 48 };

enum { ROOF = 1, CORE = 2, UNSEEN = 4 }; /* a pixel's marks */

typedef struct mark_stage {
    hm_stage stage;
    float roof_threshold, core_threshold;
} mark_stage;

HM_WIDE_LOOPS static void threshold(const mark_stage *self, const hm_view *from, int64_t first,
                                    int64_t end, uint8_t *restrict marks)
{
    const float least_for_roof = self->roof_threshold, least_for_core = self->core_threshold;
    const float *roofs = (const float *)from->data, *cores = roofs + hm_window_area(from->window);
    /* The next row, which the processor does not foresee across the gaps. */
    for (int64_t i = first + from->window.width; i < end + from->window.width; i += 16)
        __builtin_prefetch(roofs + i), __builtin_prefetch(cores + i);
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
    for (int64_t first = 0, end; first < count; first = end) {
        end = valid ? hm_end_of_run(valid, first, count) : count;
        if (valid && !valid[first])
            memset(tile->data + first, 0, end - first);
        else
            threshold((const mark_stage *)stage, inputs->tiles, first, end, (uint8_t *)tile->data);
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
    int least_core, least_roof; /* in pixels */
} parting_stage;

/* The pixels [at, end) of a canvas. */
typedef struct run {
    int at, end;
    int first; /* of the runs of its component */
    int size;  /* in that run, the component's pixels */
    int core;  /* in a roof's first run, its one core's; in a core's run, its roof's first */
} run;

enum { NO_CORE = -1, SEVERAL_CORES = -2 };

typedef struct run_list {
    run *items; /* in raster order */
    int count;
} run_list;

/* A roof's pixel that no core has met; one that has a label; one between two buildings. */
enum { OPEN = 1, OWNED = 2, GAP = 4 };

/* A tile and its halo, inside a border one pixel wide that is no roof. */
typedef struct canvas {
    const hm_view *tile;
    hm_window window;
    int width;
    run_list roofs, cores;
    uint8_t *states;
    int *labels; /* of the pixels that are OWNED */
    int *queue;
} canvas;

static inline void add_run(run_list *list, int at, int end)
{
    if (list->count > 0 && list->items[list->count - 1].end == at) {
        list->items[list->count - 1].end = end;
    } else {
        list->items[list->count] = (run){at, end, list->count, 0, NO_CORE};
        list->count++;
    }
}

static void paint(const hm_view *tile, hm_window row, uint8_t value)
{
    const hm_window w = hm_window_intersect(row, tile->window);
    if (hm_window_area(w) > 0)
        memset(hm_view_at(tile, 0, w.x, w.y), value, w.width);
}

static inline bool take_marks(void *context, int64_t y, int64_t x, int64_t end, uint8_t marks)
{
    canvas *on = context;
    const int64_t start = (y - on->window.y) * on->width - on->window.x;
    if (marks & ROOF)
        add_run(&on->roofs, (int)(start + x), (int)(start + end));
    if (marks & CORE)
        add_run(&on->cores, (int)(start + x), (int)(start + end));
    if (marks & UNSEEN)
        paint(on->tile, (hm_window){x, y, end - x, 1}, HM_UNSEEN_ROOF);
    return true;
}

static int first_of(run *runs, int i)
{
    while (runs[i].first != i)
        i = runs[i].first = runs[runs[i].first].first;
    return i;
}

/* Joins runs by sides and corners. Roofs are too sparse for the labeller of masks to pay. */
static void find_components(run_list list, int width)
{
    run *runs = list.items;
    for (int i = 0, above = 0; i < list.count; i++) {
        while (runs[above].end < runs[i].at - width)
            above++;
        for (int k = above; runs[k].at <= runs[i].end - width; k++) {
            const int own = first_of(runs, i), other = first_of(runs, k);
            runs[hm_max(own, other)].first = (int)hm_min(own, other);
        }
    }
    for (run *r = runs; r < runs + list.count; r++) {
        r->first = runs[r->first].first;
        runs[r->first].size += r->end - r->at;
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

/* The one building that a pixel touches, or SEVERAL_CORES. */
static int only_neighbour(const canvas *on, int pixel)
{
    int found = NO_CORE;
    for (int k = 0; k < 8; k++) {
        const int next = neighbour(on, pixel, k);
        const int other = on->states[next] == OWNED ? on->labels[next] : found;
        if (found != NO_CORE && other != found)
            return SEVERAL_CORES;
        found = other;
    }
    return found;
}

static void grow_cores(const canvas *shared, int rings)
{
    const canvas copy = *shared, *on = &copy; /* which the bytes that are written cannot alias */
    const run *cores = on->cores.items, *last = cores + on->cores.count;
    memset(on->states, 0, hm_window_area(on->window));
    for (const run *r = on->roofs.items; r < on->roofs.items + on->roofs.count; r++)
        memset(on->states + r->at, OPEN, r->end - r->at);
    for (const run *r = cores; r < last; r++)
        for (int pixel = r->at, end = r->end, label = r->first; pixel < end; pixel++)
            on->states[pixel] = OWNED, on->labels[pixel] = label;
    int length = 0;
    for (const run *r = cores; r < last; r++)
        for (int pixel = r->at; pixel < r->end; pixel++)
            queue_around(on, pixel, &length);
    for (int done = 0; rings > 0; rings--)
        for (const int end = length; done < end; done++) {
            const int pixel = on->queue[done];
            on->labels[pixel] = only_neighbour(on, pixel);
            on->states[pixel] = on->labels[pixel] == SEVERAL_CORES ? GAP : OWNED;
            if (on->states[pixel] == OWNED)
                queue_around(on, pixel, &length);
        }
}

/* Tells each roof its cores of at least so many pixels, and keeps those that share a roof. */
static void match_cores(canvas *on, int least)
{
    run *roofs = on->roofs.items, *cores = on->cores.items, *last = cores + on->cores.count;
    for (run *r = cores, *around = roofs; r < last; r++) {
        while (around->end <= r->at)
            around++;
        if (cores[r->first].size < least)
            continue;
        int *known = &roofs[r->core = around->first].core;
        *known = *known == NO_CORE || *known == r->first ? r->first : SEVERAL_CORES;
    }
    on->cores.count = 0;
    for (const run *r = cores; r < last; r++)
        if (r->core != NO_CORE && roofs[r->core].core == SEVERAL_CORES)
            cores[on->cores.count++] = *r;
}

/* Paints the roofs of at least so many pixels, and keeps only those that have several cores. */
static void paint_roofs(canvas *on, int least)
{
    run *roofs = on->roofs.items, *last = roofs + on->roofs.count;
    for (run *r = roofs; r < last; r++) {
        r->core = roofs[r->first].core;
        const hm_window row = {on->window.x + r->at % on->width, on->window.y + r->at / on->width,
                               r->end - r->at, 1};
        if (r->core != SEVERAL_CORES && roofs[r->first].size >= least)
            paint(on->tile, row, HM_ROOF);
    }
    on->roofs.count = 0;
    for (const run *r = roofs; r < last; r++)
        if (r->core == SEVERAL_CORES)
            roofs[on->roofs.count++] = *r;
}

/* The pieces of the roofs take the memory of the cores. */
static void cut_at_gaps(canvas *on)
{
    run_list pieces = {on->cores.items, 0};
    for (const run *r = on->roofs.items; r < on->roofs.items + on->roofs.count; r++)
        for (int at = r->at, end; at < r->end; at = end + 1) {
            const uint8_t *gap = memchr(on->states + at, GAP, r->end - at);
            if ((end = gap ? (int)(gap - on->states) : r->end) > at)
                add_run(&pieces, at, end);
        }
    on->roofs = pieces;
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *tile, hm_error *error)
{
    const parting_stage *self = (const parting_stage *)stage;
    const hm_window window = hm_window_grow(input->window, 1);
    const size_t count = hm_window_area(window);
    canvas on = {.tile = tile, .window = window, .width = (int)window.width};
    if (!(on.roofs.items = hm_lane_allocate(lane, HM_STAGING,
                                            count * (sizeof(run) + 2 * sizeof(int) + 1), error)))
        return false;
    on.cores.items = on.roofs.items + count / 2;
    on.labels = (int *)(on.roofs.items + count);
    on.queue = on.labels + count;
    on.states = (uint8_t *)(on.queue + count);

    memset(tile->data, 0, hm_window_area(tile->window));
    hm_visit_byte_runs(input, 0, take_marks, &on);
    find_components(on.roofs, on.width);
    find_components(on.cores, on.width);
    match_cores(&on, self->least_core);
    paint_roofs(&on, self->least_roof);
    if (on.roofs.count > 0) {
        grow_cores(&on, self->rings);
        cut_at_gaps(&on);
        find_components(on.roofs, on.width);
        paint_roofs(&on, self->least_roof);
    }
    return true;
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
    self->least_core = (int)ceil(HM_LEAST_CORE / (size * size));
    self->least_roof = (int)ceil(HM_LEAST_ROOF / (size * size));
    stage->device = hm_cpu_device(0);
    stage->halo = 2 * self->rings + 2;
    stage->item_size = 1;
    hm_stage_add_to_key(stage, "%a", size);
    return stage;
}
