#include "api/map/report.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "api/map/growth_report.h"
#include "api/map/page.h"
#include "api/map/picture.h"
#include "api/map/tables.h"
#include "base/secrets.h"
#include "base/text.h"
#include "formats/builtin_models.h"
#include "source/mosaic.h"

static const char style[] =
    "<style>\n"
    "body{font:16px/1.45 system-ui,sans-serif;color:#222;background:#fff;max-width:56rem;"
    "margin:2rem auto;padding:0 1rem;print-color-adjust:exact;-webkit-print-color-adjust:exact}\n"
    "h1{margin-bottom:0;line-height:1.2}h2{margin:1.8em 0 .5em;break-after:avoid}\n"
    "figure{margin:0}figcaption,.note{color:#555;font-size:.9em;margin:.4em 0}\n"
    "section,figure,tr{break-inside:avoid}table+.note,tfoot{break-before:avoid}\n"
    ".count{border-left:5px solid #1b6e4b;background:#edf6f1;padding:.2em 1em;margin:1em 0}\n"
    ".warning{border-color:#e0a000;background:#fff4d6}.count p{margin:.5em 0}\n"
    ".count code{display:inline-block}\n"
    ".count strong{font-size:2.2em;line-height:1.2;margin-right:.3em}\n"
    ".figures{display:flex;flex-wrap:wrap;gap:.5em 3em;margin:1.2em 0}\n"
    ".figures b{display:block;font-size:1.5em;line-height:1.2}\n"
    ".close-ups{display:grid;gap:1em;grid-template-columns:repeat(auto-fill,minmax(max(45%,15em),"
    "1fr))}\n"
    ".picture{position:relative;aspect-ratio:var(--shape);width:min(100%,44em*var(--shape))}\n"
    "svg{display:block;position:absolute;width:100%;height:100%}\n"
    ".picture span{position:absolute;transform:translate(-50%,-50%);white-space:nowrap;"
    "font-size:.8em;font-weight:600;padding:0 .3em;border-radius:.2em;background:#fffd}\n"
    ".picture .spot{background:#222;color:#fff}\n"
    ".picture .scale{transform:none;left:2%;bottom:.6em;padding:0;border-radius:0;"
    "text-align:center;border-bottom:4px solid #222}\n"
    "path{fill:var(--ink);fill-opacity:.2;fill-rule:evenodd;stroke:var(--ink);stroke-width:2;"
    "stroke-linecap:round;stroke-linejoin:round;vector-effect:non-scaling-stroke}\n"
    ".close-ups path,path.zones{fill:none}path.buildings{stroke-width:1}\n"
    ".hamlet{--ink:#ffd400}.small_settlement{--ink:#ff8a00}.built_up_area{--ink:#ff2d6f}\n"
    ".buildings{--ink:#00f0ff}.zones{--ink:#fff}.unseen{--ink:#c8c8d2}\n"
    ".new{--ink:#ff3b30}.gone{--ink:#2e9bff}.doubtful{--ink:#ffd400}path.doubtful{stroke-width:1}\n"
    "i{display:inline-block;width:.8em;height:.8em;margin-right:.3em;background:var(--ink);"
    "border:1px solid #777}\n"
    "table{border-collapse:collapse;width:100%;font-size:.92em;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.25em .5em;border-bottom:1px solid "
    "#ddd;text-align:right}td{white-space:nowrap}\n"
    "tr>:first-child,.text{text-align:left;white-space:normal}.type{text-align:left}th{vertical-"
    "align:bottom}\n"
    "th+th:not(.text){width:1%}\n"
    "tfoot{display:table-row-group;font-weight:bold;border-top:2px solid #222}\n"
    "pre{background:#0000000d;padding:.6em;white-space:pre-wrap;font-size:.9em}\n"
    "pre,dd,li{overflow-wrap:anywhere}\n"
    "dl{display:grid;grid-template-columns:auto 1fr;gap:.2em 1em}dt{color:#555}dd{margin:0}\n"
    ".signatures{display:none;gap:2em;margin-top:4em}.signatures div{flex:1;border-top:1px solid}\n"
    "@page{size:A4;margin:15mm;@bottom-right{content:counter(page) ' of ' counter(pages);"
    "font:9pt system-ui,sans-serif}}\n"
    "@media "
    "print{body{font-size:10pt;margin:0;padding:0;max-width:none}.signatures{display:flex}}\n"
    "</style>\n";

static const char limits[] =
    "<section><h2>Known limits</h2>\n<ul>\n"
    "<li>The map counts too few buildings where they share walls, and can miss small, thatched or "
    "shaded roofs. Rocks, vehicles and bare yards can be taken for roofs, and so make a false "
    "hamlet.\n"
    "<li>It is less accurate on land and imagery unlike those that its model was trained on. "
    "<code>hamlet map --adapt</code> tunes it to the imagery with no labels, and <code>hamlet "
    "train</code> to clicked roofs or footprints.\n"
    "<li>Deep shadow, and cloud that the model does not know for cloud, count as empty land unless "
    "they are nodata or named by <code>--exclude</code>.\n"
    "<li>No figure covers unseen land, so a settlement at its edge is counted only in part.\n"
    "<li>A building is not a household: the map does not tell whether anyone lives there.\n"
    "</ul></section>\n";

/* As a shell would need it. */
static void write_word(FILE *page, const char *word)
{
    const bool plain = *word && !word[strcspn(word, " \t\n!\"#$&'()*;<>?[\\]^`{|}~")];
    char **parts = CSLTokenizeString2(word, "'", CSLT_ALLOWEMPTYTOKENS);
    fputs(plain ? "" : "'", page);
    for (char **part = parts; *part; part++) {
        fputs(part > parts ? "'\\''" : "", page);
        hm_page_text(page, *part);
    }
    fputs(plain ? "" : "'", page);
    CSLDestroy(parts);
}

static void write_title(FILE *page, const hm_district *district)
{
    static const char *const months[] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};
    const char *title = district->plan.title ? district->plan.title : "Buildings and settlements";
    fputs("<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
          "<meta name='viewport' content='width=device-width, initial-scale=1'>\n<title>",
          page);
    hm_page_text(page, title);
    fprintf(page, "</title>\n%s<h1>", style);
    hm_page_text(page, title);
    const time_t now = (time_t)VSITime(NULL);
    struct tm today;
    VSILocalTime(&now, &today);
    fprintf(page, "</h1>\n<p class='note'>Report of %d %s %d</p>\n", today.tm_mday,
            months[today.tm_mon], today.tm_year + 1900);
}

static void write_estimate(FILE *page, const hm_district *district)
{
    const hm_count_check *check = &district->check;
    const double *total = district->figures.total;
    hm_page_number(page, "<div class='count'><p><strong>", total[HM_ESTIMATED], 0,
                   " buildings</strong> ");
    hm_page_interval(page, "<b>95% interval: ", check->total.count.low, check->total.count.high,
                     "</b>\n");
    hm_page_number(page, "<p>This is an estimate for all the seen land, from ", check->buildings, 0,
                   "");
    hm_page_number(page, " buildings that were counted by eye in ", (double)check->seen, 0,
                   " squares, drawn at random. ");
    hm_page_number(page, "The map alone finds ", total[HM_MAPPED], 0, "");
    if (total[HM_ESTIMATED] > 0)
        hm_page_number(page, ", or ", 100 * total[HM_MAPPED] / total[HM_ESTIMATED], 0,
                       "% of the estimate");
    if (check->total.more_needed > 0)
        hm_page_number(page, ". About ", check->total.more_needed, 0,
                       " more squares would halve the interval");
    fputs(".</div>\n", page);
}

/* The command ends with its output. */
static void write_unchecked(FILE *page, const hm_district *district, char **command)
{
    hm_page_number(page, "<div class='count warning'><p><strong>",
                   district->figures.total[HM_MAPPED], 0,
                   " buildings</strong> <b>This count is unchecked.</b>\n<p>It is a model's, and "
                   "may be far too low or too high. ");
    if (!district->density.name) {
        fputs("To check it with <code>hamlet sample --squares</code>, map again with a model that "
              "counts buildings.</div>\n",
              page);
        return;
    }
    fputs("To check it, draw squares with <code>hamlet sample ", page);
    write_word(page, command[CSLCount(command) - 1]);
    fputs(" --squares -n 100 -o squares.gpkg</code> and count the buildings in them. Then map "
          "again with <code>--counted squares.gpkg --overwrite</code>.</div>\n",
          page);
}

static bool write_summary(FILE *page, const hm_district *district, const hm_spots *spots,
                          hm_error *error)
{
    const int64_t settlements = district->list.settlement_count;
    fputs("<div class='figures'>\n", page);
    hm_page_number(page, "<div><b>", (double)settlements, 0,
                   settlements == 1 ? "</b>settlement</div>\n" : "</b>settlements</div>\n");
    if (hm_has_people(&district->figures))
        hm_page_number(page, "<div><b>", district->figures.total[HM_PEOPLE], 0,
                       "</b>people</div>\n");
    hm_page_number(page, "<div><b>", district->built_up_area / 1e6, 2,
                   "</b>km&sup2; built up</div>\n");
    hm_page_number(page, "<div><b>", district->seen_area / 1e6, 2, "</b>km&sup2; seen</div>\n");
    hm_page_number(page, "<div><b>", district->unseen_area / 1e6, 2, "</b>km&sup2; unseen</div>\n");
    fputs("</div>\n<figure>\n", page);
    if (!hm_draw_overview(page, district, spots, error))
        return false;
    fputs("<figcaption>", page);
    for (int type = HM_SETTLEMENT_TYPES; type-- > 0;)
        fprintf(page, "<i class='%s'></i>%s &ensp;", hm_settlement_types[type],
                hm_settlement_titles[type]);
    fprintf(page,
            "%s<i class='unseen'></i>Unseen: under cloud, excluded or not in the imagery, and not "
            "known to be empty.%s</figcaption>\n</figure>\n",
            district->zones ? "<i class='zones'></i>Zone &ensp;" : "",
            spots->count ? " Letters mark the close-ups." : "");
    return true;
}

static void write_caption(FILE *page, const hm_district *district, const hm_spot *spot, int letter)
{
    fprintf(page, "<figcaption><b>%c</b> ", letter);
    hm_page_settlement(page, &district->list, spot->settlement);
    hm_page_position(page, spot->lon, spot->lat);
    fputs("</figcaption>\n", page);
}

static bool write_close_ups(FILE *page, const hm_district *district, const hm_spots *spots,
                            hm_error *error)
{
    if (spots->count == 0)
        return true;
    fputs(
        "<section><h2>Where most buildings are</h2>\n<p class='note'>Each close-up outlines the <i "
        "class='buildings'></i>buildings that the map has.</p>\n<div class='close-ups'>\n",
        page);
    for (int i = 0; i < spots->count; i++) {
        fputs("<figure>\n", page);
        if (!hm_draw_close_up(page, district, &spots->list[i], error))
            return false;
        write_caption(page, district, &spots->list[i], 'A' + i);
        fputs("</figure>\n", page);
    }
    fputs("</div></section>\n", page);
    return true;
}

static void write_method(FILE *page, const hm_district *district)
{
    if (!district->plan.counted && !hm_has_people(&district->figures))
        return;
    fputs("<section><h2>Method</h2>\n", page);
    if (district->plan.counted)
        fputs("<p>All seen land had a known chance to be among the squares. The total is the "
              "regression estimator (Deville and S&auml;rndal, 1992), with a gamma interval (Fay "
              "and Feuer, 1997), which covers chance but not the counters' mistakes. A zone's "
              "estimate borrows from the others where it has few squares (Fay and Herriot, 1979), "
              "but the top of its interval does not. The estimate is shared among the zone's "
              "settlements by their counts on the map, so a settlement's has no interval.</p>\n",
              page);
    if (district->figures.people_each > 0)
        fprintf(page, "<p>People were not counted: each building is taken to have %s.</p>\n",
                CPLSPrintf("%g", district->figures.people_each));
    if (district->figures.known_people)
        fputs("<p>People were not counted: each zone's known number is shared among its seen "
              "buildings.</p>\n",
              page);
    fputs("</section>\n", page);
}

static void write_fact(FILE *page, const char *term, const char *value)
{
    if (!value)
        return;
    fprintf(page, "<dt>%s<dd>", term);
    hm_page_text(page, value);
    fputc('\n', page);
}

static void write_origin(FILE *page, const hm_district *district, char **command)
{
    const hm_product *product = hm_district_product(district);
    const hm_mosaic *mosaic = hm_source_mosaic(product->source);
    const hm_window extent = hm_source_extent(product->source);
    fputs("<section><h2>How this was made</h2>\n<pre>", page);
    for (char **word = command; *word; word++) {
        fputs(word > command ? " " : "", page);
        write_word(page, hm_hide_secrets(*word));
    }
    fputs("</pre>\n<dl>\n", page);
    write_fact(page, "Hamlet", HM_VERSION);
    write_fact(page, "Model", hm_model_for_maps(product->options.model));
    write_fact(page, "Its SHA-256", product->resolved.model_hash);
    write_fact(page, "Threshold",
               GDALGetMetadataItem(district->settlement.dataset, "threshold", NULL));
    write_fact(page, "Imagery",
               CPLSPrintf("%d x %d pixels of %.2g m", (int)extent.width, (int)extent.height,
                          product->resolved.pixel_size));
    OGRSpatialReferenceH crs = hm_known_crs(GDALGetSpatialRef(district->settlement.dataset));
    write_fact(page, "CRS", crs ? OSRGetName(crs) : NULL);
    write_fact(page, "Earlier date", district->plan.since);
    write_fact(page, "Excluded", product->options.imagery.exclude);
    write_fact(page, "Scenes", mosaic ? CPLSPrintf("%d", (int)mosaic->list.count) : NULL);
    fputs("</dl></section>\n", page);
    if (!mosaic || !mosaic->list.left_out)
        return;
    fputs("<ul>\n", page);
    for (char **sentence = mosaic->list.left_out; *sentence; sentence++) {
        fputs("<li>", page);
        hm_page_text(page, *sentence);
    }
    fputs("</ul>\n", page);
}

char *hm_district_report(const hm_district *district, char **command, hm_error *error)
{
    hm_text gathered;
    FILE *page = hm_text_open(&gathered);
    if (!page)
        return hm_text_close(&gathered, error);
    write_title(page, district);
    if (district->plan.counted)
        write_estimate(page, district);
    else
        write_unchecked(page, district, command);
    hm_spots spots;
    const bool ok = hm_choose_spots(&district->squares, hm_buildings_in_square, &spots, error) &&
                    write_summary(page, district, &spots, error) &&
                    (!district->plan.since || hm_write_growth(page, district, error)) &&
                    hm_write_tables(page, district, error) &&
                    write_close_ups(page, district, &spots, error);
    write_method(page, district);
    fputs(limits, page);
    write_origin(page, district, command);
    if (district->plan.counted)
        fputs("<section class='signatures'><div>Counted by</div><div>Approved "
              "by</div><div>Date</div></section>\n",
              page);
    fputs("</html>\n", page);
    char *text = hm_text_close(&gathered, error);
    if (!ok)
        free(text);
    return ok ? text : NULL;
}
