#include "api/map/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "api/map/picture.h"
#include "formats/builtin_models.h"
#include "source/mosaic.h"

enum { CLOSE_UPS = 6, MOST_ZONES = 2000 };

static const char *const type_names[HM_SETTLEMENT_TYPES] = {[HM_HAMLET] = "Hamlet",
                                                            [HM_SMALL_SETTLEMENT] =
                                                                "Small settlement",
                                                            [HM_BUILT_UP_AREA] = "Built-up area"};

static const char head[] =
    "<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<title>Settlements and buildings</title>\n<style>\n"
    "body{font:16px/1.5 system-ui,sans-serif;color:#222;background:#fff;max-width:60rem;"
    "margin:2rem auto;padding:0 1rem}\n"
    "h2{margin-top:2.2rem}figure{margin:0}figcaption,.note{color:#555;font-size:.9rem}\n"
    ".warning{background:#fff4d6;border-left:4px solid #e0a000;padding:.7rem 1rem}\n"
    ".figures,.close-ups{display:grid;gap:1rem;margin:1.5rem 0}\n"
    ".figures{grid-template-columns:repeat(auto-fit,minmax(9rem,1fr))}\n"
    ".figures b{display:block;font-size:1.8rem;line-height:1.2}\n"
    ".close-ups{grid-template-columns:repeat(auto-fill,minmax(min(22rem,100%),1fr))}\n"
    "svg{display:block;aspect-ratio:var(--shape);width:min(100%,46rem*var(--shape))}\n"
    "path{fill:var(--ink);fill-opacity:.25;fill-rule:evenodd;stroke:var(--ink);stroke-width:2;"
    "stroke-linecap:round;stroke-linejoin:round;vector-effect:non-scaling-stroke}\n"
    ".close-ups path,path.zones{fill:none}path.buildings,path.zones{stroke-width:1.2}\n"
    ".hamlet{--ink:#ffd400}.small_settlement{--ink:#ff8a00}.built_up_area{--ink:#ff2d6f}\n"
    ".buildings{--ink:#00f0ff}.zones{--ink:#fff}.unseen{--ink:#c8c8d2}\n"
    "i{display:inline-block;width:.8em;height:.8em;margin-right:.3em;background:var(--ink);"
    "border:1px solid #777}\n"
    "table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.3rem .6rem;border-bottom:1px solid #ddd;text-align:right}\n"
    "th::first-letter{text-transform:uppercase}\n"
    "th:first-child,td:first-child{text-align:left}tfoot{font-weight:bold}\n"
    "pre{background:#f3f3f3;padding:.7rem;white-space:pre-wrap}pre,dd,li{overflow-wrap:anywhere}\n"
    "dl{display:grid;grid-template-columns:auto 1fr;gap:.2rem 1rem}dt{color:#555}dd{margin:0}\n"
    "</style>\n<h1>Settlements and buildings</h1>\n"
    "<p class='warning'><b>These figures are unchecked.</b> They are a model's estimates until a "
    "sample has been assessed: draw one from <code>settlement.tif</code> with <code>hamlet "
    "sample</code>, label it, and run <code>hamlet assess</code>.</p>\n";

static const char limits[] =
    "<h2>Known limits</h2>\n<ul>\n"
    "<li>Buildings that share walls are counted too few, above all in dense towns.\n"
    "<li>Small, thatched or shaded roofs, and those under trees, can be missed. Rocks, vehicles "
    "and "
    "bare yards can be taken for roofs, and so make a false hamlet.\n"
    "<li>Accuracy is lower on land and imagery unlike those that the model was trained on. "
    "<code>hamlet train --from</code> corrects it with local labels. The model card in Hamlet's "
    "manual has the built-in model's measured accuracy.\n"
    "<li>Cloud, shadow and black collars count as empty land, unless they are nodata or named by "
    "<code>--exclude</code>.\n"
    "<li>A settlement at the edge of the seen land is counted only in part.\n"
    "<li>A building is not a household: the map does not tell whether anyone lives there.\n</ul>\n";

static void write_text(FILE *page, const char *text)
{
    char *escaped = CPLEscapeString(text, -1, CPLES_XML);
    fputs(escaped, page);
    CPLFree(escaped);
}

/* With its thousands set apart, in any locale. */
static void write_number(FILE *page, const char *before, double value, int decimals,
                         const char *after)
{
    char digits[64] = "&ndash;", format[] = {'%', '.', (char)('0' + decimals), 'f', '\0'};
    if (isfinite(value))
        CPLsnprintf(digits, sizeof digits, format, value);
    const size_t whole = strspn(digits, "0123456789");
    fputs(before, page);
    for (size_t i = 0; digits[i]; i++)
        fprintf(page, "%s%c", i > 0 && i < whole && (whole - i) % 3 == 0 ? "," : "", digits[i]);
    fputs(after, page);
}

static bool write_summary(FILE *page, const hm_district *district, hm_error *error)
{
    const hm_extent_totals all = hm_district_totals(district);
    if (district->black_area > 0)
        write_number(page, "<p class='warning'><b>", district->black_area / 1e4, 1,
                     " ha of the imagery is pure black,</b> and counts as empty land. If that is "
                     "a collar, it may also hide other scenes: map again with <code>--nodata "
                     "0</code>.</p>\n");
    fputs("<div class='figures'>\n", page);
    write_number(page, "<div><b>", (double)all.settlements, 0,
                 all.settlements == 1 ? "</b>settlement</div>\n" : "</b>settlements</div>\n");
    write_number(page, "<div><b>", all.buildings, 0, "</b>buildings</div>\n");
    write_number(page, "<div><b>", district->settled_area / 1e6, 2, "</b>km&sup2; settled</div>\n");
    write_number(page, "<div><b>", district->seen_area / 1e6, 2, "</b>km&sup2; seen</div>\n");
    write_number(page, "<div><b>", district->unseen_area / 1e6, 2, "</b>km&sup2; unseen</div>\n");
    fputs("</div>\n<figure>\n", page);
    if (!hm_draw_overview(page, district, error))
        return false;
    fputs("<figcaption>", page);
    for (int type = HM_SETTLEMENT_TYPES; type-- > 0;)
        fprintf(page, "<i class='%s'></i>%s &ensp;", hm_settlement_types[type], type_names[type]);
    fprintf(page,
            "%s<i class='unseen'></i>Unseen: excluded, nodata or between scenes. It is not known "
            "to be empty.</figcaption>\n</figure>\n",
            district->zones ? "<i class='zones'></i>Zone &ensp;" : "");
    return true;
}

static void write_type(FILE *page, const char *name, hm_extent_totals totals)
{
    fprintf(page, "<tr><td>%s", name);
    write_number(page, "<td>", (double)totals.settlements, 0, "");
    write_number(page, "<td>", totals.buildings, 0, "");
    write_number(page, "<td>", totals.building_area / 1e4, 2, "");
    write_number(page, "<td>", totals.area / 1e4, 1, "\n");
}

static void write_types(FILE *page, const hm_district *district)
{
    const hm_extent_rules rules = HM_GRID3_RULES;
    fputs("<h2>By type</h2>\n<table>\n<thead><tr><th>Type<th>Settlements<th>Buildings"
          "<th>Roofs, ha<th>Extent, ha\n<tbody>\n",
          page);
    for (int type = HM_SETTLEMENT_TYPES; type-- > 0;)
        write_type(page, type_names[type], district->types[type]);
    fputs("<tfoot>", page);
    write_type(page, "All", hm_district_totals(district));
    fprintf(page,
            "</table>\n<p class='note'>By GRID3's rules: touching squares of %.0f m that hold a "
            "building are one settlement. A built-up area has %d or more buildings a square over "
            "%.0f ha, and a small settlement has %d or more in all. Counts are sums of "
            "<code>density.tif</code>. ",
            rules.cell, rules.dense_buildings, rules.built_up_area / 1e4, rules.small_settlement);
    write_number(page, "The layer <code>buildings</code> is a second estimate, with ",
                 (double)district->outlines.buildings, 0, " outlines.</p>\n");
}

static void write_zone_headings(FILE *page, const hm_zone_table *table)
{
    fputs("<h2>By zone</h2>\n<table>\n<thead><tr><th>Zone", page);
    for (int i = 0; i < table->column_count; i++) {
        const char *name = table->columns[i].name;
        fputs("<th>", page);
        if (EQUAL(name, "count") || EQUAL(name, "roof_area"))
            fputs(EQUAL(name, "count") ? "Buildings" : "Roofs, ha", page);
        else /* NAME_m2 */
            write_text(page, CPLSPrintf("%.*s, ha", (int)strlen(name) - 3, name));
    }
    fputs("\n<tbody>\n", page);
}

static void write_zones(FILE *page, const hm_district *district)
{
    const hm_zone_table *table = hm_zones_table(district->zones);
    OGRLayerH layer = hm_zones_layer(district->zones);
    write_zone_headings(page, table);
    OGR_L_ResetReading(layer);
    OGRFeatureH feature;
    for (int64_t zone = 0;
         zone < hm_min(table->zones, MOST_ZONES) && (feature = OGR_L_GetNextFeature(layer));
         zone++) {
        fputs("<tr><td>", page);
        write_text(page, district->zone_field >= 0
                             ? OGR_F_GetFieldAsString(feature, district->zone_field)
                             : CPLSPrintf("%d", (int)zone + 1));
        OGR_F_Destroy(feature);
        for (int i = 0; i < table->column_count; i++) {
            const bool is_count = EQUAL(table->columns[i].name, "count");
            write_number(page, "<td>", table->columns[i].values[zone] / (is_count ? 1 : 1e4),
                         is_count ? 0 : 2, "");
        }
        fputc('\n', page);
    }
    fputs("</table>\n<p class='note'>A zone's unseen land includes all that lies outside the "
          "imagery. Its buildings include those too scattered to be a settlement. ",
          page);
    if (table->zones > MOST_ZONES)
        write_number(page, "Only the first ", MOST_ZONES, 0, " zones are shown. ");
    fputs("The table is the layer <code>zones</code> of <code>settlements.gpkg</code>.</p>\n",
          page);
}

static double field(OGRFeatureH feature, const char *name)
{
    return OGR_F_GetFieldAsDouble(feature, OGR_F_GetFieldIndex(feature, name));
}

/* Ranks from the largest settlement to the smallest, evenly, so that doubtful ones show too. */
static int choose_settlements(const hm_district *district, OGRFeatureH chosen[CLOSE_UPS])
{
    const int64_t total = hm_district_totals(district).settlements;
    const int wanted = (int)hm_min(total, CLOSE_UPS);
    OGRLayerH ranked = GDALDatasetExecuteSQL(
        district->layers, "SELECT id FROM extents ORDER BY building_count DESC, id", NULL, NULL);
    GIntBig ids[CLOSE_UPS];
    int count = 0;
    OGRFeatureH row;
    for (int64_t rank = 0; ranked && count < wanted && (row = OGR_L_GetNextFeature(ranked));
         rank++, OGR_F_Destroy(row))
        if (rank == count * (total - 1) / hm_max(wanted - 1, 1))
            ids[count++] = (GIntBig)field(row, "id");
    if (ranked)
        GDALDatasetReleaseResultSet(district->layers, ranked);

    OGRLayerH layer = GDALDatasetGetLayerByName(district->layers, "extents");
    for (int i = 0; i < count; i++) {
        OGR_L_SetAttributeFilter(layer, CPLSPrintf("id = " CPL_FRMT_GIB, ids[i]));
        chosen[i] = OGR_L_GetNextFeature(layer);
    }
    OGR_L_SetAttributeFilter(layer, NULL);
    return count;
}

static void write_caption(FILE *page, OGRFeatureH settlement)
{
    const char *type = OGR_F_GetFieldAsString(settlement, OGR_F_GetFieldIndex(settlement, "type"));
    for (int i = 0; i < HM_SETTLEMENT_TYPES; i++)
        if (EQUAL(type, hm_settlement_types[i]))
            fprintf(page, "<figcaption>%s %.0f: ", type_names[i], field(settlement, "id"));
    const double count = field(settlement, "building_count");
    write_number(page, "", count, 0, round(count) == 1 ? " building" : " buildings");
    if (OGR_F_IsFieldSetAndNotNull(settlement, OGR_F_GetFieldIndex(settlement, "lat"))) {
        const double lat = field(settlement, "lat"), lon = field(settlement, "lon");
        write_number(page, ", at ", fabs(lat), 5, lat < 0 ? "&deg; S" : "&deg; N");
        write_number(page, ", ", fabs(lon), 5, lon < 0 ? "&deg; W" : "&deg; E");
    }
    fputs("</figcaption>\n", page);
}

static bool write_close_ups(FILE *page, const hm_district *district, hm_error *error)
{
    OGRFeatureH chosen[CLOSE_UPS];
    const int count = choose_settlements(district, chosen);
    if (count == 0)
        return true;
    fprintf(page,
            "<h2>Close-ups</h2>\n<p class='note'>From the largest settlement to the smallest, at "
            "even steps of rank. Each is up to %d m across, and outlines the <i "
            "class='buildings'></i>buildings that were found.</p>\n<div class='close-ups'>\n",
            HM_CLOSE_UP_METRES);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        if (ok && chosen[i]) {
            fputs("<figure>\n", page);
            ok = hm_draw_close_up(page, district, chosen[i], error);
            write_caption(page, chosen[i]);
            fputs("</figure>\n", page);
        }
        OGR_F_Destroy(chosen[i]);
    }
    fputs("</div>\n", page);
    return ok;
}

static void write_fact(FILE *page, const char *term, const char *value)
{
    if (!value)
        return;
    fprintf(page, "<dt>%s<dd>", term);
    write_text(page, value);
    fputc('\n', page);
}

/* As a shell would need it. */
static void write_word(FILE *page, const char *word)
{
    const bool plain = *word && !word[strcspn(word, " \t\n!\"#$&'()*;<>?[\\]^`{|}~")];
    char **parts = CSLTokenizeString2(word, "'", CSLT_ALLOWEMPTYTOKENS);
    fputs(plain ? "" : "'", page);
    for (char **part = parts; *part; part++) {
        fputs(part > parts ? "'\\''" : "", page);
        write_text(page, *part);
    }
    fputs(plain ? "" : "'", page);
    CSLDestroy(parts);
}

static void write_origin(FILE *page, const hm_district *district, char **command)
{
    const hm_product *product = hm_district_product(district);
    const hm_mosaic *mosaic = hm_source_mosaic(product->source);
    const hm_window extent = hm_source_extent(product->source);
    fputs("<h2>How this was made</h2>\n<pre>", page);
    for (char **word = command; *word; word++) {
        fputs(word > command ? " " : "", page);
        write_word(page, *word);
    }
    fputs("</pre>\n<dl>\n", page);
    write_fact(page, "Hamlet", HM_VERSION);
    write_fact(page, "Model", hm_model_for_maps(product->options.model));
    write_fact(page, "Its SHA-256", product->resolved.model_hash);
    write_fact(page, "Threshold",
               GDALGetMetadataItem(district->lazy_settlement, "threshold", NULL));
    write_fact(page, "Imagery",
               CPLSPrintf("%d x %d pixels of %.2g m", (int)extent.width, (int)extent.height,
                          product->resolved.pixel_size));
    OGRSpatialReferenceH crs = hm_known_crs(GDALGetSpatialRef(district->density.dataset));
    write_fact(page, "CRS", crs ? OSRGetName(crs) : NULL);
    write_fact(page, "Excluded", product->options.imagery.exclude);
    write_fact(page, "Scenes", mosaic ? CPLSPrintf("%d", (int)mosaic->list.count) : NULL);
    fputs("</dl>\n", page);
    if (!mosaic || !mosaic->list.left_out)
        return;
    fputs("<ul>\n", page);
    for (char **sentence = mosaic->list.left_out; *sentence; sentence++) {
        fputs("<li>", page);
        write_text(page, *sentence);
    }
    fputs("</ul>\n", page);
}

char *hm_district_report(const hm_district *district, char **command, hm_error *error)
{
    char *text = NULL;
    size_t size;
    FILE *page = open_memstream(&text, &size);
    if (!page) {
        hm_set_error_as(error, HM_ERROR_MEMORY, "out of memory");
        return NULL;
    }
    fputs(head, page);
    bool ok = write_summary(page, district, error);
    write_types(page, district);
    if (district->zones)
        write_zones(page, district);
    ok = ok && write_close_ups(page, district, error);
    fputs(limits, page);
    write_origin(page, district, command);
    fputs("</html>\n", page);
    if (fclose(page) != 0 && ok)
        ok = hm_fail_as(error, HM_ERROR_MEMORY, "out of memory");
    if (!ok)
        free(text);
    return ok ? text : NULL;
}
