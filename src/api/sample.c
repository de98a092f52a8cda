/* hamlet sample: points for someone to label, or squares to count. */
#include <limits.h>
#include <stdlib.h>

#include <cpl_string.h>

#include "api/count/squares.h"
#include "api/label_flags.h"
#include "learn/map_class.h"
#include "learn/sample/uncertain.h"
#include "vector/writer.h"

typedef struct settings {
    hm_destination to;
    const char *area, *probability;
    int count, seed;
    bool uncertain, squares;
    hm_number pixel_size;
} settings;

static const hm_schema schema = {"sample",
                                 wkbPoint,
                                 {{"id", OFTInteger},
                                  {"stratum", OFTInteger64},
                                  {"stratum_area_m2", OFTReal},
                                  {"reference", OFTString}}};

static bool draw_uncertain(const settings *s, hm_map *map, const hm_sample_options *options,
                           hm_sample *sample, const hm_progress *progress, hm_error *error)
{
    hm_map probability = {0};
    double code;
    bool ok = hm_map_settlement(map, NULL, &code, error) &&
              hm_map_open_probability(&probability, map, s->probability, code, error);
    if (ok && !probability.name)
        hm_warn_caller("the map has no probabilities, so the points lie on the edges of its "
                       "built-up land: for better ones, give --probability or the map's VRT");
    ok = ok && hm_draw_uncertain(map, probability.name ? &probability : NULL, code, options, sample,
                                 progress, error);
    hm_map_close(&probability);
    return ok;
}

static bool draw_stratified(hm_map *map, const hm_sample_options *options, hm_sample *sample,
                            const hm_progress *progress, hm_error *error)
{
    if (!map->has_areas)
        return hm_fail(error,
                       "%s has no CRS, so its classes have no areas: give --pixel-size, such "
                       "as 0.5m",
                       map->name);
    if (!hm_check_not_imagery(map->dataset, error) ||
        !hm_draw_stratified(map, options, sample, progress, error))
        return false;
    return sample->classes.codes.count > 1 || !hm_has_nodata_0(map->dataset) ||
           hm_fail(error,
                   "%s has one class, and 0 as its nodata, so no point could fall on what it has "
                   "missed: unset that with gdal_edit.py -unsetnodata",
                   map->name);
}

static bool write_points(hm_writer *writer, const hm_frame *frame, const hm_sample *sample,
                         bool uncertain, hm_error *error)
{
    for (size_t i = 0; i < sample->count; i++) {
        const hm_drawn_cell cell = sample->cells[i];
        double x = (double)cell.x + 0.5, y = (double)cell.y + 0.5;
        hm_frame_to_crs(frame, 1, &x, &y);
        if (isnan(x))
            return hm_fail(error, "the map's GCPs or RPCs cannot place a point: warp it first");
        OGRGeometryH point = OGR_G_CreateGeometry(wkbPoint);
        OGR_G_SetPoint_2D(point, 0, x, y);
        const hm_field_value values[] = {
            {(double)i + 1, NULL},
            {sample->classes.codes.list[cell.place], NULL},
            {uncertain ? NAN : sample->classes.areas[cell.place], NULL},
            {NAN, NULL}};
        if (!hm_writer_add(writer, point, values, error))
            return false;
    }
    return true;
}

/* The place of the least code above `after`, or -1. */
static int next_place(const hm_codes *codes, double after)
{
    int next = -1;
    for (int i = 0; i < codes->count; i++)
        if (codes->list[i] > after && (next < 0 || codes->list[i] < codes->list[next]))
            next = i;
    return next;
}

static void report(const settings *s, const hm_map *map, const hm_sample *sample, hm_call *call)
{
    const hm_class_areas *classes = &sample->classes;
    hm_json_add_integer(call->result, "count", (int64_t)sample->count);
    json_object *strata = hm_json_add_list(call->result, "strata");
    if (sample->count < (size_t)s->count)
        hm_warn_caller("the map has only %zu cells to choose from", sample->count);
    fprintf(call->report, "%zu points in %s\n\nstratum   points   area (ha)  name\n", sample->count,
            s->to.name);
    for (int h = next_place(&classes->codes, -INFINITY); h >= 0;
         h = next_place(&classes->codes, classes->codes.list[h])) {
        const double code = classes->codes.list[h], area = map->has_areas ? classes->areas[h] : NAN;
        const char *name = hm_code_name(map->dataset, code);
        int64_t points = 0;
        for (size_t i = 0; i < sample->count; i++)
            points += sample->cells[i].place == h;
        if (!classes->cells[h] || hm_code_is_unknown(&classes->codes, h))
            continue;
        json_object *stratum = hm_json_append_object(strata);
        hm_json_add_integer(stratum, "stratum", (int64_t)code);
        hm_json_add_text(stratum, "name", name);
        hm_json_add_integer(stratum, "points", points);
        hm_json_add_number(stratum, "area_m2", area);
        fprintf(call->report, "%7.0f %8lld %11s  %s\n", code, (long long)points,
                map->has_areas ? CPLSPrintf("%.2f", area / 1e4) : "-", name ? name : "");
    }
    fprintf(call->report,
            "\nType each point's class, such as settlement or other, in the field reference.\n"
            "Then give the file to hamlet %s.\n",
            s->uncertain ? "train --from" : "assess");
}

static bool check_settings(const settings *s, hm_error *error)
{
    if (s->squares && s->uncertain)
        return hm_fail(error, "--squares are for counting, and --uncertain for labels: choose one");
    if (s->probability && !s->uncertain)
        return hm_fail(error, "--probability is for --uncertain: add that, or leave it out");
    return !s->uncertain || s->count <= HM_MOST_UNCERTAIN_CELLS ||
           hm_fail(error, "--uncertain gives up to %d points: lower -n", HM_MOST_UNCERTAIN_CELLS);
}

static bool sample_points(const settings *s, hm_map *map, const hm_sample_options *options,
                          hm_call *call, hm_error *error)
{
    hm_writer writer = {0};
    hm_sample sample = {0};
    hm_progress_part part;
    const hm_progress *progress = hm_part_of(&part, call->progress, 0, 0.99);
    bool ok = hm_writer_open(&writer, &s->to, &schema, map->frame.crs, error) &&
              (s->uncertain ? draw_uncertain(s, map, options, &sample, progress, error)
                            : draw_stratified(map, options, &sample, progress, error)) &&
              write_points(&writer, &map->frame, &sample, s->uncertain, error) &&
              hm_report_progress(call->progress, 1, error);
    ok = hm_writer_close(&writer, ok, error);
    if (ok)
        report(s, map, &sample, call);
    free(sample.cells);
    return ok;
}

static bool open_map(const settings *s, const char *name, hm_map *map, hm_error *error)
{
    if (s->squares)
        return hm_open_density(map, name, s->pixel_size.value, error);
    return hm_map_open(map, name, s->pixel_size.value, error) &&
           hm_check_class_raster(map->dataset, map->name, error);
}

static bool run(void *context, hm_call *call, hm_error *error)
{
    settings *s = context;
    if (s->count == 0)
        s->count = s->squares ? 100 : 400;
    const hm_sample_options options = {(size_t)s->count, (uint64_t)s->seed};
    hm_map map = {0};
    const bool ok = check_settings(s, error) && open_map(s, call->operands[0], &map, error) &&
                    hm_map_limit(&map, s->area, error) &&
                    hm_begin_destination(call, &s->to, error) &&
                    (s->squares ? hm_sample_squares_to(&s->to, &map, &options, call, error)
                                : sample_points(s, &map, &options, call, error));
    hm_map_close(&map);
    return ok;
}

static const hm_flag flags[] = {
    HM_OUTPUT_FLAGS(offsetof(settings, to), "the vector file to write"),
    {"number", HM_FLAG_INTEGER, offsetof(settings, count), "N",
     "how many; with --squares, 100 unless this is given (default: 400)", 1, 1e7},
    {"seed", HM_FLAG_INTEGER, offsetof(settings, seed), "N",
     "the same seed gives the same sample (default: 0)", 0, INT_MAX},
    HM_AREA_FLAG(offsetof(settings, area)),
    {"squares", HM_FLAG_SWITCH, offsetof(settings, squares), NULL,
     "draw squares to count the buildings in; MAP is the folder of hamlet map, or a density", 0, 0},
    {"uncertain", HM_FLAG_SWITCH, offsetof(settings, uncertain), NULL,
     "choose the places where a label would teach the model most, to correct it and not to assess "
     "it",
     0, 0},
    {"probability", HM_FLAG_INPUT, offsetof(settings, probability), "RASTER",
     "for --uncertain, the probabilities of a saved map; a settlement product has its own", 0, 0},
    HM_PIXEL_SIZE_FLAG(offsetof(settings, pixel_size)),
    {0}};

const hm_command hm_sample_command = {
    .name = "sample",
    .summary = "draw points of a map to label, or squares to count",
    .usage = "MAP -n N -o FILE",
    .description = "Writes a random sample of each class of a map, as points with the fields id,\n"
                   "stratum, stratum_area_m2 and an empty reference. Once reference is filled in,\n"
                   "hamlet assess gives unbiased accuracies and areas.\n"
                   "With --squares, it writes squares instead. Once their buildings are counted,\n"
                   "hamlet assess and hamlet map --counted give the total, with its interval.",
    .least_operands = 1,
    .most_operands = 1,
    .flags = flags,
    .settings_size = sizeof(settings),
    .writes = true,
    .run = run};
