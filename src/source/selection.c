#include "source/selection.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include <cpl_string.h>

#include "source/layout.h"

static const char *const red_names[] = {"red", "r", NULL};
static const char *const green_names[] = {"green", "g", NULL};
static const char *const blue_names[] = {"blue", "b", NULL};
static const char *const nir_names[] = {
    "nir",           "nir1",         "n",       "near infrared", "near-infrared",
    "near_infrared", "nearinfrared", "near ir", "near-ir",       NULL};

typedef struct choice {
    const char *name; /* the source's */
    GDALDatasetH dataset;
    int band_count;
    const hm_band_options *options;
    hm_selection *selection;
    hm_error *error;
} choice;

static GDALRasterBandH band_of(const choice *self, int number)
{
    return GDALGetRasterBand(self->dataset, number);
}

static GDALColorInterp colour_of(const choice *self, int number)
{
    return GDALGetRasterColorInterpretation(band_of(self, number));
}

/* A description is someone's statement and a colour tag often a default, so it comes first.
 * Tags go by name because GDAL 3.6 has no constant for near infrared. */
static int find_band(const choice *self, const char *const *names)
{
    for (int number = 1; number <= self->band_count; number++)
        if (CSLFindString((CSLConstList)names, GDALGetDescription(band_of(self, number))) >= 0)
            return number;
    for (int number = 1; number <= self->band_count; number++)
        if (CSLFindString((CSLConstList)names,
                          GDALGetColorInterpretationName(colour_of(self, number))) >= 0)
            return number;
    return 0;
}

static bool check_band(const choice *self, const char *key, int number)
{
    return number <= self->band_count ||
           hm_fail(self->error, "%s has no band %d: set %s= to at most %d", self->name, number, key,
                   self->band_count);
}

static bool find_nodata(GDALRasterBandH band, double *nodata)
{
    int found = FALSE;
    const GDALDataType type = GDALGetRasterDataType(band);
    *nodata = type == GDT_Int64    ? (double)GDALGetRasterNoDataValueAsInt64(band, &found)
              : type == GDT_UInt64 ? (double)GDALGetRasterNoDataValueAsUInt64(band, &found)
                                   : GDALGetRasterNoDataValue(band, &found);
    return found;
}

static void settle_nodata(const choice *self, GDALDataType type, hm_plane *plane)
{
    const hm_nodata_option *option = &self->options->nodata;
    double value = option->value;
    if (option->kind == HM_NODATA_NONE ||
        (option->kind == HM_NODATA_SOURCE && !find_nodata(band_of(self, plane->band), &value)) ||
        !isfinite(value))
        return;
    if (type == GDT_Float32 && fabs(fabs(value) / FLT_MAX - 1) < 1e-6)
        value = copysign(FLT_MAX, value); /* as it is often written: -3.40282e+38 */
    int clamped, rounded;
    plane->nodata = GDALAdjustValueToDataType(type, value, &clamped, &rounded);
    plane->has_nodata = !clamped && !(rounded && !GDALDataTypeIsFloating(type));
}

static bool add_plane(const choice *self, int number)
{
    hm_selection *selection = self->selection;
    GDALRasterBandH band = band_of(self, number);
    GDALDataType type = GDALGetRasterDataType(band);
    if (GDALDataTypeIsComplex(type))
        return hm_fail(self->error,
                       "band %d of %s holds complex numbers: convert it to a real type", number,
                       self->name);

    const hm_band_options *options = self->options;
    hm_plane *plane = &selection->planes[selection->count++];
    *plane = (hm_plane){.band = number,
                        .scale = options->band_scale.given ? options->band_scale.value
                                                           : GDALGetRasterScale(band, NULL),
                        .offset = options->band_offset.given ? options->band_offset.value
                                                             : GDALGetRasterOffset(band, NULL)};
    plane->signed_bytes = hm_has_signed_bytes(band);
    plane->bits = hm_declared_bits(band);
    if (plane->signed_bytes)
        type = GDT_Int16;
    settle_nodata(self, type, plane);
    if (GDALDataTypeIsFloating(type) && type != GDT_Float64)
        type = GDT_Float32;
    selection->type = selection->count == 1 ? type : GDALDataTypeUnion(selection->type, type);
    return true;
}

static bool is_named_for_ndvi(const choice *self, int number)
{
    return number == self->options->red || number == self->options->nir;
}

static bool default_grey_bands(const choice *self, hm_band_list *bands)
{
    *bands = (hm_band_list){
        3, {find_band(self, red_names), find_band(self, green_names), find_band(self, blue_names)}};
    if (bands->numbers[0] && bands->numbers[1] && bands->numbers[2])
        return true;
    bands->count = 0;
    for (int number = 1; number <= self->band_count; number++) {
        if (colour_of(self, number) == GCI_AlphaBand && self->band_count > 1)
            continue;
        if (bands->count < 3)
            bands->numbers[bands->count] = number;
        bands->count++;
    }
    return bands->count == 1 || bands->count == 3 ||
           hm_fail(self->error,
                   "%s does not say which of its %d bands are red, green and blue: set bands= to "
                   "their numbers (bands=3,2,1 for blue, green, red), or to one band's",
                   self->name, self->band_count);
}

static bool expand_palette(const choice *self, GDALColorTableH table)
{
    hm_selection *selection = self->selection;
    hm_plane *planes = selection->planes;
    if (selection->type != GDT_Byte || selection->count > 1 ||
        GDALGetPaletteInterpretation(table) != GPI_RGB)
        return hm_fail(
            self->error,
            "the palette of %s cannot be used as it is: expand it with gdal_translate -expand rgb",
            self->name);
    selection->palette_size = (int)hm_clamp(GDALGetColorEntryCount(table), 1, 256);
    for (int i = 0; i < selection->palette_size && i < GDALGetColorEntryCount(table); i++) {
        const GDALColorEntry *entry = GDALGetColorEntry(table, i);
        const bool hidden = entry->c4 == 0 && self->options->nodata.kind != HM_NODATA_NONE;
        const bool valid = !hidden && !(planes->has_nodata && planes->nodata == i);
        memcpy(selection->palette[i], (uint8_t[]){entry->c1, entry->c2, entry->c3, valid}, 4);
    }
    planes->has_nodata = false;
    planes->bits = 8;
    planes[1] = planes[2] = planes[0];
    selection->count = selection->grey_count = 3;
    return true;
}

static bool select_grey(const choice *self, bool as_it_is)
{
    hm_band_list bands = self->options->bands;
    if (as_it_is && bands.count == 3)
        return hm_fail(self->error, "this product reads one band: set bands= to its number");
    if (as_it_is && !bands.count)
        bands = (hm_band_list){1, {1}};
    if (!bands.count && !default_grey_bands(self, &bands))
        return false;
    for (int i = 0; i < bands.count; i++)
        if (!check_band(self, "bands", bands.numbers[i]) || !add_plane(self, bands.numbers[i]))
            return false;
    self->selection->grey_count = bands.count;
    return true;
}

static bool select_ndvi(const choice *self)
{
    const int red = self->options->red ? self->options->red : find_band(self, red_names);
    const int nir = self->options->nir ? self->options->nir : find_band(self, nir_names);
    if (!red || !nir)
        return hm_fail(self->error, "%s has no %s band: set %s (the file has %d band%s)",
                       self->name,
                       red   ? "near-infrared"
                       : nir ? "red"
                             : "red or near-infrared",
                       red   ? "nir= to its number"
                       : nir ? "red= to its number"
                             : "red= and nir= to their numbers",
                       self->band_count, self->band_count == 1 ? "" : "s");
    if (red == nir)
        return hm_fail(self->error,
                       "red and nir are both band %d of %s: set them to different bands", red,
                       self->name);
    return add_plane(self, red) && add_plane(self, nir);
}

static bool is_data(const choice *self, int number)
{
    for (int i = 0; i < self->selection->count; i++)
        if (self->selection->planes[i].band == number)
            return true;
    return is_named_for_ndvi(self, number);
}

static void add_mask(hm_selection *selection, int band, bool is_alpha)
{
    if (selection->mask_count < HM_MAX_PLANES)
        selection->masks[selection->mask_count++] = (struct hm_mask){band, is_alpha};
}

bool hm_has_shared_mask(GDALRasterBandH band, hm_nodata_option nodata)
{
    /* Per-dataset nodata is GDAL's NODATA_VALUES, which the nodata option overrides. */
    const int flags = GDALGetMaskFlags(band);
    return flags == GMF_PER_DATASET ||
           (flags == (GMF_PER_DATASET | GMF_NODATA) && nodata.kind == HM_NODATA_SOURCE);
}

static void select_masks(const choice *self)
{
    hm_selection *selection = self->selection;
    for (int i = 0; i < selection->count; i++) {
        GDALRasterBandH band = band_of(self, selection->planes[i].band);
        const bool shared = hm_has_shared_mask(band, self->options->nodata);
        if (shared || GDALGetMaskFlags(band) == 0)
            add_mask(selection, selection->planes[i].band, false);
        if (shared)
            break;
    }
    for (int number = 1; number <= self->band_count; number++)
        if (colour_of(self, number) == GCI_AlphaBand && !is_data(self, number))
            add_mask(selection, number, true);
}

bool hm_select_bands(GDALDatasetH dataset, const char *name, const hm_band_options *options,
                     int wanted, hm_selection *selection, hm_error *error)
{
    const choice self = {name, dataset, GDALGetRasterCount(dataset), options, selection, error};
    memset(selection, 0, sizeof *selection);
    if (!check_band(&self, "red", options->red) || !check_band(&self, "nir", options->nir))
        return false;
    if (wanted & (HM_SELECT_GREY | HM_SELECT_BAND) && !select_grey(&self, wanted & HM_SELECT_BAND))
        return false;
    if (wanted & HM_SELECT_NDVI && !select_ndvi(&self))
        return false;
    if (options->nodata.kind != HM_NODATA_NONE)
        select_masks(&self);

    const bool one_grey = wanted & HM_SELECT_GREY && selection->grey_count == 1;
    GDALColorTableH table =
        one_grey ? GDALGetRasterColorTable(band_of(&self, selection->planes[0].band)) : NULL;
    return !table || expand_palette(&self, table);
}

void hm_select_in_scene(GDALDatasetH scene, const hm_band_options *options, hm_plane any_plane,
                        const hm_selection *of_mosaic, const int *bands, hm_selection *selection)
{
    hm_error ignored; /* the mosaic's bands, of the same types, were found good */
    const choice self = {"", scene, GDALGetRasterCount(scene), options, selection, &ignored};
    *selection = (hm_selection){.grey_count = of_mosaic->grey_count};
    const bool is_known = any_plane.band != 0;
    for (int i = 0; i < of_mosaic->count; i++) {
        any_plane.band = bands[of_mosaic->planes[i].band - 1];
        if (is_known)
            selection->planes[selection->count++] = any_plane;
        else
            add_plane(&self, any_plane.band);
    }
    selection->type = of_mosaic->type;
    if (!is_known && options->nodata.kind != HM_NODATA_NONE)
        select_masks(&self);
}
