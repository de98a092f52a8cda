/* hamlet map: from imagery to rasters, layers and a report. The network runs once, for the density.
 * Its tiles go to a cache on disk, from which the other products are made and a killed run resumes.
 */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "api/command.h"
#include "api/map/pass.h"
#include "api/map/report.h"
#include "api/map/steps.h"
#include "formats/inputs.h"
#include "formats/json_output.h"
#include "products/style.h"
#include "products/table.h"
#include "source/paths.h"
#include "source/scenes.h"

enum { SETTLEMENT, DENSITY, STYLE, LAYERS, REPORT, OUTPUTS };
static const char *const output_names[OUTPUTS] = {[SETTLEMENT] = "settlement.tif",
                                                  [DENSITY] = "density.tif",
                                                  [STYLE] = "density.qml",
                                                  [LAYERS] = "settlements.gpkg",
                                                  [REPORT] = "report.html"};

typedef struct settings {
    const char *output, *field;
    hm_zone_source zones;
} settings;

typedef struct job {
    const settings *settings;
    hm_call *call;
    char *work; /* a hidden folder, which lasts until the run succeeds */
    hm_output *outputs[OUTPUTS];
    hm_district district;
} job;

static char *path_in(const char *folder, const char *name)
{
    return CPLStrdup(CPLFormFilename(folder, name, NULL));
}

static bool check_settings(const settings *s, const hm_call *call, hm_error *error)
{
    const char *fault =
        !s->output || !*s->output ? "name a folder for the results with -o, such as -o district"
        : hm_is_standard_output(s->output) ||
                (STARTS_WITH(s->output, "/vsi") && !STARTS_WITH(s->output, "/vsimem/"))
            ? "-o must name a local folder"
        : !s->zones.name && (s->zones.layer || s->field) ? "--layer and --field need --zones"
        : call->operand_count > 1 && call->has_open_rasters
            ? "several scenes must be files: save the open datasets, or give one"
            : NULL;
    return !fault || hm_fail_as(error, HM_ERROR_ARGUMENT, "%s", fault);
}

static bool begin_outputs(job *self, hm_error *error)
{
    hm_call *call = self->call;
    const char *folder = self->settings->output;
    VSIStatBufL status;
    if (VSIStatL(folder, &status) == 0 && !VSI_ISDIR(status.st_mode))
        return hm_fail_as(error, HM_ERROR_FILE, "%s is a file: name a folder with -o", folder);
    if (VSIMkdirRecursive(self->work, 0777) != 0)
        return hm_fail_as(error, HM_ERROR_FILE, "cannot write in %s: %s", folder, strerror(errno));
    for (char **option = call->options; option && *option; option++)
        if (hm_path_in_option(*option))
            call->inputs = CSLAddString(call->inputs, hm_path_in_option(*option));
    bool ok = true;
    for (int i = 0; ok && i < OUTPUTS; i++) {
        char *path = path_in(folder, output_names[i]);
        ok = (self->outputs[i] = hm_call_output(call, path, error)) != NULL;
        CPLFree(path);
    }
    return ok;
}

/* A folder's strays are only left out, but a name that was typed must open. */
static bool write_scene_list(const hm_call *call, const char *path, hm_error *error)
{
    char **names = NULL;
    bool ok = true;
    for (int i = 0; ok && i < call->operand_count; i++) {
        const char *name = call->operands[i];
        VSIStatBufL status;
        const bool exists = VSIStatL(name, &status) == 0;
        GDALDatasetH dataset = exists ? NULL : hm_open_raster(name, error);
        ok = exists || dataset;
        if (dataset)
            GDALClose(dataset);
        char *absolute = hm_recipe_absolute_name(name);
        names = CSLAddString(names, absolute);
        CPLFree(absolute);
    }
    ok = ok && (CSLSave(names, path) == CSLCount(names) ||
                hm_fail_as(error, HM_ERROR_FILE, "cannot write %s", path));
    CSLDestroy(names);
    return ok;
}

static bool open_inputs(job *self, hm_error *error)
{
    const hm_call *call = self->call;
    const settings *s = self->settings;
    const bool several = call->operand_count > 1;
    char *list = path_in(self->work, "imagery." HM_SCENE_LIST_EXTENSION);
    hm_recipe recipe = {0};
    const bool ok =
        (!several || write_scene_list(call, list, error)) &&
        hm_recipe_of_arguments(several ? list : call->operands[0], call->options, "settlement",
                               &recipe, error) &&
        hm_district_open(&self->district, &recipe, call->operands[0], error) &&
        (!s->zones.name || hm_district_open_zones(&self->district, &s->zones, s->field, error));
    hm_recipe_free(&recipe);
    VSIUnlink(list);
    CPLFree(list);
    return ok;
}

static bool save(job *self, GDALDatasetH product, int output, hm_map *saved, double from, double to,
                 hm_error *error)
{
    hm_progress_part part;
    char *draft = path_in(self->work, output_names[output]);
    const bool ok = hm_save_product(product, draft, self->outputs[output], saved,
                                    hm_part_of(&part, self->call->progress, from, to), error);
    CPLFree(draft);
    return ok;
}

static char **add_flag(char **words, const char *flag, const char *value)
{
    return value ? CSLAddString(CSLAddString(words, flag), value) : words;
}

static char **command_line(const job *self)
{
    const settings *s = self->settings;
    char **words = CSLInsertStrings(CSLTokenizeString("hamlet map"), -1, self->call->operands);
    for (char **option = self->call->options; option && *option; option++) {
        char flag[64];
        snprintf(flag, sizeof flag, "--%.*s", (int)strcspn(*option, "="), *option);
        for (char *line = flag; (line = strchr(line, '_'));)
            *line = '-';
        words = add_flag(words, flag, *option + strcspn(*option, "=") + 1);
    }
    words = add_flag(add_flag(words, "--zones", s->zones.name), "--layer", s->zones.layer);
    return add_flag(add_flag(words, "--field", s->field), "-o", s->output);
}

static bool write_texts(job *self, hm_error *error)
{
    char **words = command_line(self), *style = hm_qgis_style(hm_find_product_type("density"));
    char *page = hm_district_report(&self->district, words, error);
    const bool ok = page && hm_output_write(self->outputs[REPORT], page, strlen(page), error) &&
                    hm_output_write(self->outputs[STYLE], style, strlen(style), error);
    free(page);
    CPLFree(style);
    CSLDestroy(words);
    return ok;
}

static bool compute(job *self, hm_error *error)
{
    hm_district *district = &self->district;
    hm_progress_part part;
    bool passed;
    if (!hm_district_pass(district, &passed, hm_part_of(&part, self->call->progress, 0, 0.8),
                          error) ||
        !save(self, district->lazy_density.dataset, DENSITY, &district->density, passed ? 0.8 : 0,
              0.82, error) ||
        !save(self, district->lazy_settlement, SETTLEMENT, &district->settlement, 0.82, 0.84,
              error))
        return false;
#ifdef __GLIBC__
    malloc_trim(0); /* the outlines' tiles fit badly into the holes that the imagery's have left */
#endif
    if (!hm_district_write_layers(district, self->outputs[LAYERS],
                                  hm_part_of(&part, self->call->progress, 0.84, 0.99), error) ||
        !hm_district_finish_overview(district, error) || !write_texts(self, error))
        return false;
    GDALDatasetH layers = district->layers;
    district->layers = NULL;
    return hm_output_close(self->outputs[LAYERS], layers, error);
}

/* The user's own cache serves as well. */
static bool compute_with_cache(job *self, hm_error *error)
{
    char **config = CPLGetThreadLocalConfigOptions();
    if (!*CPLGetConfigOption("HAMLET_CACHE_DIR", "") && !STARTS_WITH(self->work, "/vsi")) {
        CPLSetThreadLocalConfigOption("HAMLET_CACHE_DIR", self->work);
        CPLSetThreadLocalConfigOption("HAMLET_CACHE_DIR_MAX", "1000TB");
    }
    hm_assume_sources_unchanged(true);
    const bool ok = compute(self, error);
    hm_assume_sources_unchanged(false);
    CPLSetThreadLocalConfigOptions((const char *const *)config);
    CSLDestroy(config);
    return ok;
}

static void report(const job *self)
{
    const hm_district *district = &self->district;
    const hm_extent_totals all = hm_district_totals(district);
    hm_call *call = self->call;
    char *page = path_in(self->settings->output, output_names[REPORT]);
    fprintf(call->report,
            "%lld settlement%s, with about %.0f buildings, in %.2f km2; %.2f km2 unseen\n"
            "The report: %s\n",
            (long long)all.settlements, all.settlements == 1 ? "" : "s", all.buildings,
            district->seen_area / 1e6, district->unseen_area / 1e6, page);
    hm_json_add_text(call->result, "output", self->settings->output);
    hm_json_add_text(call->result, "report", page);
    hm_json_add_integer(call->result, "settlements", all.settlements);
    hm_json_add_number(call->result, "building_count", all.buildings);
    hm_json_add_integer(call->result, "buildings", district->outlines.buildings);
    hm_json_add_number(call->result, "seen_m2", district->seen_area);
    hm_json_add_number(call->result, "unseen_m2", district->unseen_area);
    hm_json_add_number(call->result, "settlement_m2", district->settled_area);
    CPLFree(page);
}

static bool run(void *context, hm_call *call, hm_error *error)
{
    const settings *s = context;
    if (!check_settings(s, call, error))
        return false;
    VSIStatBufL status;
    const bool existed = VSIStatL(s->output, &status) == 0;
    char *folder = hm_resolve_name(s->output, NULL);
    job self = {.settings = s, .call = call, .work = path_in(folder, ".hamlet-work")};
    CPLFree(folder);
    bool ok = begin_outputs(&self, error) && open_inputs(&self, error) &&
              compute_with_cache(&self, error);
    if (ok)
        report(&self);
    hm_district_close(&self.district);
    for (int i = 0; i < OUTPUTS; i++)
        ok = hm_output_end(self.outputs[i], ok, error);
    if (ok) {
        VSIRmdirRecursive(self.work);
        call->progress->report(1, "", call->progress->argument);
    } else if (VSIRmdir(self.work) == 0 && !existed) { /* only if there is nothing to resume */
        VSIRmdir(s->output);
    }
    CPLFree(self.work);
    return ok;
}

static const hm_flag flags[] = {{"output", HM_FLAG_OUTPUT, offsetof(settings, output), "FOLDER",
                                 "where the results go; it is made if need be", 0, 0},
                                {"zones", HM_FLAG_INPUT, offsetof(settings, zones.name), "FILE",
                                 "polygons, such as wards, to give totals for", 0, 0},
                                {"layer", HM_FLAG_TEXT, offsetof(settings, zones.layer), "NAME",
                                 "the layer of zones, in a file that has several", 0, 0},
                                {"field", HM_FLAG_TEXT, offsetof(settings, field), "NAME",
                                 "the field that names each zone in the report", 0, 0},
                                {0}};

static const char *const without[] = {"product", "preview", NULL};

const hm_command hm_map_command = {
    .name = "map",
    .summary = "map a district: rasters, settlements, buildings and a report",
    .usage = "SOURCE... -o FOLDER",
    .description =
        "Maps an image, several scenes or a folder of them, in one pass of the network.\n"
        "Writes settlement.tif, density.tif, settlements.gpkg (the layers extents and\n"
        "buildings, and zones with --zones) and report.html. If it is stopped, the same\n"
        "command resumes.",
    .least_operands = 1,
    .most_operands = INT32_MAX,
    .flags = flags,
    .settings_size = sizeof(settings),
    .products = "settlement",
    .without = without,
    .writes = true,
    .run = run};
