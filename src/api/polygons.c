/* hamlet polygons: one feature for each settlement of a map. The map is spooled as runs of
 * cells, the runs are grouped, and each group is outlined and written as soon as it is whole. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <cpl_string.h>

#include "api/label_flags.h"
#include "geo/ground.h"
#include "learn/map_class.h"
#include "vector/spool.h"
#include "vector/trace.h"
#include "vector/writer.h"

/* Sizes are true ones, which differ from a CRS's by up to this much in an ordinary projection. The
 * limits give way by it, so that a gap of 32 m on the grid is within --merge 32m. */
static const double slack = 1e-3;
enum { ROWS_OF_ONE_SCALE = 16 };

static const hm_schema schema = {
    "settlements",
    wkbMultiPolygon,
    {{"id", OFTInteger}, {"area_m2", OFTReal}, {"mean_prob", OFTReal}}};

typedef struct settings {
    hm_destination to;
    const char *area, *class_name, *probability;
    hm_number merge, min_area, fill_holes, pixel_size;
} settings;

typedef struct polygonizer {
    const settings *settings;
    hm_map map, probability;
    hm_polygon_plan plan;
    hm_writer writer;
    double total_area;
} polygonizer;

static bool write_settlement(void *context, hm_runs *runs, double area, hm_error *error)
{
    polygonizer *self = context;
    if (area < self->settings->min_area.value * (1 - 2 * slack))
        return true;
    double probability = 0, rated = 0;
    for (size_t i = 0; i < runs->count; i++) {
        probability += runs->items[i].probability;
        rated += runs->items[i].rated;
    }
    OGRGeometryH polygons = hm_trace_polygons(runs, error);
    if (!polygons)
        return false;
    if (self->map.frame.transformer) /* GCPs bend straight edges */
        OGR_G_Segmentize(polygons, 1);
    if (!hm_move_geometry(polygons, hm_frame_mover, &self->map.frame)) {
        OGR_G_DestroyGeometry(polygons);
        return hm_fail(error, "the map's GCPs or RPCs cannot place a polygon: warp it first");
    }
    self->total_area += area;
    const hm_field_value values[] = {{.number = (double)self->writer.count + 1},
                                     {.number = self->map.has_areas ? area : NAN},
                                     {.number = rated > 0 ? probability / rated : NAN}};
    return hm_writer_add(&self->writer, polygons, values, error);
}

/* The steps u across and v down that are within --merge: a u^2 + 2 b u v + c v^2 <= 1. */
typedef struct ellipse {
    double a, b, c;
} ellipse;

static ellipse merge_ellipse(const polygonizer *self, int64_t y)
{
    const hm_window *w = &self->plan.window;
    const double distance = self->settings->merge.value * (1 + slack);
    double m[6];
    if (distance == 0 || !hm_ground_metres(&self->map.frame, (double)w->x + (double)w->width / 2,
                                           (double)y + 0.5, m))
        return (ellipse){4, 0, 4}; /* half a cell: only cells that touch */
    const double d2 = pow(fmin(distance, 1e9), 2);
    return (ellipse){(m[1] * m[1] + m[4] * m[4]) / d2, (m[1] * m[2] + m[4] * m[5]) / d2,
                     (m[2] * m[2] + m[5] * m[5]) / d2};
}

static double half_height(ellipse e)
{
    return sqrt(e.a / (e.a * e.c - e.b * e.b));
}

/* The ellipse's greatest u for v from `low` to `high`. */
static double rightmost(ellipse e, double low, double high)
{
    const double determinant = e.a * e.c - e.b * e.b;
    const double v = fmin(fmax(-e.b / sqrt(e.c * determinant), low), high);
    return fmin((sqrt(fmax(e.a - determinant * v * v, 0)) - e.b * v) / e.a, INT32_MAX);
}

/* Points of two cells that are n rows and m columns apart differ by n +- 1 and m +- 1. */
static void find_reach(ellipse e, int64_t depth, hm_reach *reach)
{
    for (int64_t n = 0; n <= depth; n++) {
        const double low = (double)n - 1, high = (double)n + 1;
        reach[n] = low > half_height(e) ? (hm_reach){1, 0}
                                        : (hm_reach){-(int64_t)floor(rightmost(e, -high, -low)) - 1,
                                                     (int64_t)floor(rightmost(e, low, high)) + 1};
    }
}

static bool write_settlements(polygonizer *self, hm_spool *spool, const hm_progress *progress,
                              hm_error *error)
{
    const hm_window *w = &self->plan.window;
    double rows = 0;
    for (int64_t y = 0; y < w->height; y += ROWS_OF_ONE_SCALE)
        rows = fmax(rows, half_height(merge_ellipse(self, w->y + y)));
    const int64_t depth = (int64_t)fmin(rows + 1, (double)w->height);
    hm_reach *reach = hm_allocate((size_t)depth + 1, sizeof *reach, error);
    hm_grouper *grouper = hm_grouper_create(depth, INFINITY, write_settlement, self, error);
    hm_runs row = {0};

    bool ok = reach && grouper;
    for (int64_t y = 0; ok && y < w->height; y++) {
        if (y % ROWS_OF_ONE_SCALE == 0)
            find_reach(merge_ellipse(self, w->y + y), depth, reach);
        ok = hm_report_progress(progress, (double)y / (double)w->height, error) &&
             hm_spool_next_row(spool, &row, error) &&
             hm_grouper_add_row(grouper, &row, reach, error);
    }
    free(row.items);
    free(reach);
    return hm_grouper_end(grouper, ok, error);
}

static bool make_plan(polygonizer *self, const char *map_name, hm_error *error)
{
    const settings *s = self->settings;
    hm_map *map = &self->map;
    if (!hm_map_open(map, map_name, s->pixel_size.value, error) ||
        !hm_check_class_raster(map->dataset, map->name, error) ||
        !hm_map_limit(map, s->area, error))
        return false;
    if ((s->merge.value > 0 || s->min_area.value > 0 ||
         (s->fill_holes.given && isfinite(s->fill_holes.value))) &&
        !hm_map_check_counts(map, error))
        return false;
    hm_polygon_plan *plan = &self->plan;
    *plan = (hm_polygon_plan){.map = map,
                              .window = map->area ? hm_shapes_reach(map->area) : hm_map_extent(map),
                              .largest_hole = s->fill_holes};
    plan->largest_hole.value *= 1 + 2 * slack;
    if (!hm_map_settlement(map, s->class_name, &plan->wanted.value, error) ||
        !hm_map_open_probability(&self->probability, map, s->probability, plan->wanted.value,
                                 error))
        return false;
    plan->wanted.was_named = s->class_name || hm_code_name(map->dataset, plan->wanted.value);
    plan->probability = self->probability.name ? &self->probability : NULL;
    return true;
}

static bool write_layer(polygonizer *self, const hm_destination *to, const hm_call *call,
                        hm_error *error)
{
    const double split = hm_map_is_lazy(&self->map) ? 0.95 : 0.5; /* lazy maps are slow */
    hm_progress_part reading, writing;
    hm_spool *spool = NULL;
    if (hm_writer_open(&self->writer, to, &schema, self->map.frame.crs, error))
        spool = hm_spool_map(&self->plan, hm_part_of(&reading, call->progress, 0, split), error);
    const bool ok =
        spool &&
        write_settlements(self, spool, hm_part_of(&writing, call->progress, split, 1), error);
    hm_spool_free(spool);
    return hm_writer_close(&self->writer, ok, error);
}

static void report(const polygonizer *self, hm_call *call)
{
    call->progress->report(1, "", call->progress->argument);
    fprintf(call->report, "%lld polygon%s%s in %s\n", (long long)self->writer.count,
            self->writer.count == 1 ? "" : "s",
            self->map.has_areas ? CPLSPrintf(", %.2f ha,", self->total_area / 1e4) : "",
            self->settings->to.name);
    hm_json_add_integer(call->result, "settlements", self->writer.count);
    hm_json_add_number(call->result, "area_m2", self->map.has_areas ? self->total_area : NAN);
}

static bool run(void *context, hm_call *call, hm_error *error)
{
    settings *s = context;
    polygonizer self = {.settings = s};
    const bool ok = make_plan(&self, call->operands[0], error) &&
                    hm_begin_destination(call, &s->to, error) &&
                    write_layer(&self, &s->to, call, error);
    if (ok)
        report(&self, call);
    hm_map_close(&self.probability);
    hm_map_close(&self.map);
    return ok;
}

static const hm_flag flags[] = {
    HM_OUTPUT_FLAGS(offsetof(settings, to), "the vector file to write"),
    {"merge", HM_FLAG_LENGTH, offsetof(settings, merge), "LENGTH",
     "parts that are at most this far apart are one polygon", 0, 0},
    {"min-area", HM_FLAG_AREA, offsetof(settings, min_area), "AREA",
     "leave out smaller polygons, after merging and filling", 0, 0},
    {"fill-holes", HM_FLAG_AREA_LIMIT, offsetof(settings, fill_holes), "[AREA]",
     "fill all holes, or those up to this size", 0, 0},
    HM_AREA_FLAG(offsetof(settings, area)),
    {"class", HM_FLAG_TEXT, offsetof(settings, class_name), "CLASS",
     "the class to outline, by value or name (default: settlement)", 0, 0},
    {"probability", HM_FLAG_INPUT, offsetof(settings, probability), "RASTER",
     "the probabilities of a saved map; a settlement product has its own", 0, 0},
    HM_PIXEL_SIZE_FLAG(offsetof(settings, pixel_size)),
    {0}};

const hm_command hm_polygons_command = {
    .name = "polygons",
    .summary = "outline the built-up land of a map, or another class",
    .usage = "MAP -o FILE",
    .description =
        "Writes one MultiPolygon for each patch of built-up land in a settlement product,\n"
        "or of a class in any raster, with its id, area_m2 and mean probability\n"
        "(mean_prob). Cells that touch, even at a corner, are one patch.",
    .least_operands = 1,
    .most_operands = 1,
    .flags = flags,
    .settings_size = sizeof(settings),
    .writes = true,
    .run = run};
