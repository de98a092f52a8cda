#include "source/fitness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "source/fill.h"
#include "source/sample.h"

static bool has_word(const char *path, const char *const *words)
{
    char **parts = CSLTokenizeString2(CPLGetBasename(path), "_-. ", 0);
    bool found = false;
    for (char **part = parts; *part; part++)
        found |= CSLFindString((CSLConstList)words, *part) >= 0;
    CSLDestroy(parts);
    return found;
}

static const char *const quality_words[] = {"udm", "udm2", NULL};
static const char *const height_words[] = {"dem", "dsm", "dtm", "ndsm", "chm", NULL};

bool hm_has_telling_name(const char *name)
{
    return has_word(name, quality_words) || has_word(name, height_words);
}

const char *hm_judge_header(GDALDatasetH dataset)
{
    static const char *const lengths[] = {"m",  "metre", "meter",          "metres", "meters",
                                          "ft", "foot",  "US survey foot", NULL};
    GDALRasterBandH band = GDALGetRasterBand(dataset, 1);
    const char *name = GDALGetDescription(dataset);
    const int count = GDALGetRasterCount(dataset);
    const bool is_bytes = GDALGetRasterDataType(band) == GDT_Byte;
    if (GDALGetRasterCategoryNames(band) || hm_declared_bits(band) == 1)
        return "it holds classes";
    if (is_bytes && count != 3 && count != 4 && has_word(name, quality_words))
        return "it is a quality mask";
    if (!is_bytes && count <= 2 &&
        (has_word(name, height_words) ||
         CSLFindString((CSLConstList)lengths, GDALGetRasterUnitType(band)) >= 0))
        return "it is an elevation model";
    return NULL;
}

const char *hm_judge_scene(GDALDatasetH dataset, const hm_scene_file *file)
{
    if (file->pixel_size == 0)
        return "it has no place on Earth (give it a CRS and a geotransform)";
    const char *reason = hm_judge_header(dataset);
    return !reason && GDALGetRasterColorTable(GDALGetRasterBand(dataset, 1))
               ? "it has a palette (if it is imagery, use gdal_translate -expand rgb)"
               : reason;
}

/* In steps of 5%, so that the scale of a projection does not order equal scenes. */
static double fineness(double pixel_size)
{
    return pixel_size > 0 ? -round(20 * log(pixel_size)) : 0;
}

/* A name proves little, so it only settles which of two files of the same land is the scene. */
static bool is_named_as_derived(const char *name)
{
    static const char *const words[] = {"browse",   "preview", "thumb",  "thumbnail", "quicklook",
                                        "overview", "layout",  "icon",   "mask",      "masks",
                                        "clouds",   "label",   "labels", "pred",      "prediction",
                                        "dem",      "dsm",     "dtm",    "elevation", "hillshade",
                                        "ndvi",     "vari",    NULL};
    return has_word(name, words);
}

enum { MERITS = 4 };

/* The weightiest first. Beside a picture, one band of bytes is often a mask, and one of signed
 * numbers heights. Colour is worth some sharpness. */
static void find_merits(const hm_scene_file *file, double merits[MERITS])
{
    const bool grey = file->band_count < 3, is_bytes = file->type == GDT_Byte;
    merits[0] = file->is_named_as_derived                  ? 0
                : !file->colours[0]                        ? 1
                : grey && GDALDataTypeIsSigned(file->type) ? 2
                                                           : 3;
    merits[1] = fineness(fmax(file->pixel_size, HM_USUAL_PIXEL_SIZE) * (grey ? 1.5 : 1));
    merits[2] = grey != is_bytes;
    merits[3] = fineness(file->pixel_size);
}

static int from_the_worst(const void *a, const void *b)
{
    double first[MERITS], second[MERITS];
    find_merits(a, first);
    find_merits(b, second);
    for (int i = 0; i < MERITS; i++)
        if (first[i] != second[i])
            return first[i] < second[i] ? -1 : 1;
    return strcmp(((const hm_scene_file *)a)->name, ((const hm_scene_file *)b)->name);
}

static void judge_pixel_sizes(hm_scene_file *files, size_t count)
{
    double finest = INFINITY;
    for (const hm_scene_file *file = files; file < files + count; file++)
        finest = file->why_unfit ? finest : fmin(finest, file->pixel_size);
    /* A folder with nothing that the built-in models can map must be meant for another. */
    const double usual = HM_COARSEST_RATIO * HM_USUAL_PIXEL_SIZE;
    const double coarsest = finest <= usual ? usual : HM_COARSEST_RATIO * finest;
    for (hm_scene_file *file = files; file < files + count; file++)
        if (!file->why_unfit && file->pixel_size > coarsest)
            file->why_unfit = CPLStrdup(CPLSPrintf(
                "its pixels (%.3g m) are too coarse to show buildings", file->pixel_size));
}

/* The best of the indexed files that lie on one, if together they hide nearly all of it. */
static hm_scene_file *find_cover(const CPLQuadTree *index, const hm_scene_file *file)
{
    enum { SIDE = 10, MOST_BARE = 5 };
    const CPLRectObj box = file->box;
    hm_scene_file *best = NULL;
    for (int i = 0, bare = 0; i < SIDE * SIDE; i++) {
        const int column = i % SIDE, row = i / SIDE;
        const double x = box.minx + (box.maxx - box.minx) * (column + 0.5) / SIDE;
        const double y = box.miny + (box.maxy - box.miny) * (row + 0.5) / SIDE;
        int count;
        void **found = CPLQuadTreeSearch(index, &(CPLRectObj){x, y, x, y}, &count);
        for (int k = 0; k < count; k++)
            best = !best || (hm_scene_file *)found[k] > best ? found[k] : best;
        CPLFree((void *)found);
        if (count == 0 && ++bare > MOST_BARE)
            return NULL;
    }
    return best;
}

/* A file that cannot share a mosaic with the best one is refused later, unless it adds no land. */
static void judge_companions(hm_scene_file *files, size_t count)
{
    CPLRectObj all = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (const hm_scene_file *file = files; file < files + count; file++)
        if (!file->why_unfit)
            all = (CPLRectObj){fmin(all.minx, file->box.minx), fmin(all.miny, file->box.miny),
                               fmax(all.maxx, file->box.maxx), fmax(all.maxy, file->box.maxy)};
    CPLQuadTree *index = CPLQuadTreeCreate(&all, NULL);
    for (size_t i = count; i-- > 0;) {
        hm_scene_file *file = &files[i], *cover = file->why_unfit ? NULL : find_cover(index, file);
        file->is_covered = cover != NULL;
        if (cover)
            cover->covers_others = true;
        if (cover &&
            (!hm_have_same_units(file, cover) || (cover->colours[0] && !file->colours[0]) ||
             (file->is_named_as_derived && !cover->is_named_as_derived))) {
            file->why_unfit =
                CPLStrdup(CPLSPrintf("it is of another kind than %.500s, which shows the same land",
                                     CPLGetFilename(cover->name)));
            cover->replaces_others = true;
        }
        if (!file->why_unfit)
            CPLQuadTreeInsertWithBounds(index, file, &file->box);
    }
    CPLQuadTreeDestroy(index);
}

/* A browse image has no place either, but it is small, or says what it is. */
static bool has_lost_its_place(const hm_scene_file *file, const hm_scene_file *scene)
{
    const double pixels = (double)file->width * file->height;
    return file->pixel_size == 0 && file->type == scene->type &&
           file->band_count == scene->band_count &&
           EQUAL(CPLGetExtension(file->name), CPLGetExtension(scene->name)) &&
           4 * pixels >= (double)scene->width * scene->height && !file->is_named_as_derived;
}

bool hm_judge_together(hm_scene_file *files, size_t count, hm_error *error)
{
    if (count == 0)
        return true;
    for (size_t i = 0; i < count; i++)
        files[i].is_named_as_derived = is_named_as_derived(files[i].name);
    qsort(files, count, sizeof *files, from_the_worst);
    judge_pixel_sizes(files, count);
    judge_companions(files, count);
    const hm_scene_file *best = files + count - 1;
    while (best > files && best->why_unfit)
        best--;
    for (const hm_scene_file *file = files; !best->why_unfit && file < files + count; file++)
        if (has_lost_its_place(file, best))
            return hm_fail(error,
                           "%s is like the other scenes, but has no place on Earth: give it a CRS "
                           "and a geotransform (is a sidecar missing?), or take it away",
                           file->name);
    return true;
}

/* What the squares of a sample show. Those of one value are only counted as `flat`. */
typedef struct tally {
    int flat, varied, rich, grainy, black; /* squares */
    int values, low, high; /* of the varied squares: all, and those near 0 and near `top` */
    double least, most, top;
} tally;

/* In a photograph, neighbouring pixels differ, and by more than rounding. In masks they are equal,
 * and in heights nearly so. */
static void add_square(tally *self, const float *greys)
{
    enum { SIDE = HM_SAMPLE_SQUARE, FEWEST_LEVELS = 5 };
    float levels[FEWEST_LEVELS];
    int level_count = 0, values = 0, low = 0, high = 0, zeros = 0, steps = 0;
    const bool is_float = self->top == 1;
    for (int i = 0; i < SIDE * SIDE; i++) {
        const float value = greys[i];
        if (isnan(value))
            continue;
        values++, zeros += value == 0;
        self->least = fmin(self->least, value), self->most = fmax(self->most, value);
        low += value<0.1 * self->top, high += value> 0.8 * self->top;
        steps += i % SIDE && fabsf(value - greys[i - 1]) > (is_float ? 0.002f * fabsf(value) : 0);
        int level = 0;
        while (level < level_count && levels[level] != value)
            level++;
        if (level == level_count && level < FEWEST_LEVELS)
            levels[level_count++] = value;
    }
    self->flat += level_count == 1;
    self->black += level_count > 0 && 4 * zeros >= values;
    if (level_count <= 1)
        return;
    self->varied++;
    self->rich += level_count == FEWEST_LEVELS;
    self->grainy += level_count == FEWEST_LEVELS && 6 * steps >= values;
    self->values += values, self->low += low, self->high += high;
}

static const char *conclude(const tally *self, const hm_selection *selection)
{
    if (self->flat + self->varied == 0 ||
        (self->least == self->most && hm_is_fill(selection, self->most)))
        return NULL; /* a picture may lie between the squares, and the rest is unseen anyway */
    if (selection->grey_count == 3) /* which is no picture only if it is flat shapes on black */
        return !self->grainy && self->varied && 2 * self->black > self->flat + self->varied
                   ? "it is flat shapes on black, as a mask is"
                   : NULL;
    /* Calm water is smooth too, so any grain will do. But among heights, treetops have some. */
    if (self->grainy <= (GDALDataTypeIsSigned(selection->type) ? self->rich / 4 : 0))
        return "it is too smooth for a picture, as a mask or an elevation model is";
    const bool two_peaks = 4 * self->low >= self->values && 100 * self->high >= self->values &&
                           4 * (self->low + self->high) >= 3 * self->values;
    return two_peaks && self->least >= 0 && self->most <= self->top
               ? "it holds probabilities or a soft mask"
               : NULL;
}

bool hm_judge_pixels(const hm_picture *picture, const char **reason, hm_error *error)
{
    const hm_selection *selection = picture->selection;
    const bool is_float = GDALDataTypeIsFloating(selection->type);
    const tally none = {.least = INFINITY,
                        .most = -INFINITY,
                        .top = is_float                      ? 1
                               : selection->type == GDT_Byte ? UINT8_MAX
                                                             : 0};
    *reason = NULL;
    if (selection->grey_count == 3 && selection->type != GDT_Byte)
        return true;
    if (selection->type == GDT_Byte && selection->planes[0].bits < 8)
        return true; /* it has too few levels to tell by */

    /* One square is enough for most pictures. */
    float square[HM_SAMPLE_SQUARE * HM_SAMPLE_SQUARE];
    tally first = none, all = none;
    if (!hm_sample_one_square(picture, square, error))
        return false;
    add_square(&first, square);
    if (selection->grey_count == 3 &&
        (first.grainy || (!first.black && first.most < UINT8_MAX - 1)))
        return true;
    if (!is_float && first.grainy && (!first.top || 2 * (first.low + first.high) < first.values))
        return true;

    float *greys = hm_sample_greys(picture, NULL, 0, error);
    for (size_t i = 0; greys && i < HM_SAMPLE_SQUARES; i++)
        add_square(&all, greys + i * HM_COUNT(square));
    *reason = conclude(&all, selection);
    const bool ok = greys != NULL;
    free(greys);
    return ok;
}
