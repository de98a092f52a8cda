/* hamlet_ndvi: its sources are red, near infrared and any masks. */
#include <cpl_string.h>
#include <math.h>
#include <string.h>

#include "formats/options.h"
#include "pixelfunctions/call.h"

enum { BANDS = 2, MAX_MASKS = 8, RUN = 256 };

/* One number for both bands, or one for each. A space may part them as well as a comma, which
 * `gdal raster calc` takes for the end of the argument. */
static bool read_pair(const hm_call *call, const char *name, bool finite, double pair[BANDS],
                      hm_error *error)
{
    const char *text = CSLFetchNameValue(call->arguments, name);
    if (!text)
        return true;
    char **words = CSLTokenizeString2(text, strchr(text, ',') ? "," : " ",
                                      CSLT_ALLOWEMPTYTOKENS | CSLT_STRIPLEADSPACES);
    const int count = CSLCount(words);
    bool read = count == 1 || count == BANDS;
    for (int i = 0; read && i < BANDS; i++)
        read = hm_parse_number(words[i % count], &pair[i]) && (!finite || isfinite(pair[i]));
    CSLDestroy(words);
    return read ||
           hm_fail(error, "%s must be a number, or two as RED,NIR, not '%.100s'", name, text);
}

/* A nodata value that the transfer type cannot hold has been clamped into real data. */
static bool fit_nodata(GDALDataType type, double *nodata, hm_error *error)
{
    if (!isfinite(*nodata)) {
        *nodata = NAN;
        return true;
    }
    if (type == GDT_Float32 && isfinite((float)*nodata))
        *nodata = (float)*nodata;
    int clamped, rounded;
    GDALAdjustValueToDataType(type, *nodata, &clamped, &rounded);
    if (clamped || rounded)
        return hm_fail(error,
                       "src_nodata is %g, but the sources arrive as %s, which cannot hold it: set "
                       "<SourceTransferType> to the sources' type",
                       *nodata, GDALGetDataTypeName(type));
    return true;
}

static bool check_sources(const hm_call *call, hm_error *error)
{
    double masks = 0;
    if (!hm_call_number(call, "masks", 0, MAX_MASKS, true, &masks, error))
        return false;
    if (call->source_count == BANDS + masks)
        return true;
    return hm_fail(error, "it needs %g sources (red, then near infrared%s), and the band has %d",
                   BANDS + masks, masks > 0 ? ", then the masks" : "", call->source_count);
}

static bool read_arguments(const hm_call *call, hm_ndvi_input *input, hm_error *error)
{
    double nodata[] = {NAN, NAN}, scale[] = {1, 1}, offset[] = {0, 0};
    if (!read_pair(call, "src_nodata", false, nodata, error) ||
        !read_pair(call, "band_scale", true, scale, error) ||
        !read_pair(call, "band_offset", true, offset, error) ||
        !fit_nodata(call->source_type, &nodata[0], error) ||
        !fit_nodata(call->source_type, &nodata[1], error))
        return false;
    if (scale[0] == 0 || scale[1] == 0)
        return hm_fail(error, "band_scale must not be 0");
    *input = (hm_ndvi_input){.red = {NULL, nodata[0], scale[0], offset[0]},
                             .nir = {NULL, nodata[1], scale[1], offset[1]}};
    return true;
}

/* A mask that is NaN lies where its source does not reach. */
static void apply_mask(const char *mask, GDALDataType type, size_t count, uint8_t *valid)
{
    const int size = GDALGetDataTypeSizeBytes(type);
    for (size_t first = 0; first < count; first += RUN) {
        float values[RUN];
        const int length = hm_min(RUN, count - first);
        GDALCopyWords(mask + first * size, type, size, values, GDT_Float32, sizeof(float), length);
        for (int i = 0; i < length; i++)
            valid[first + i] &= fabsf(values[i]) > 0;
    }
}

static bool fill(const void *context, const hm_piece *piece, hm_error *error)
{
    const hm_call *call = piece->call;
    hm_ndvi_input input = *(const hm_ndvi_input *)context;
    input.red.values = hm_piece_source(piece, 0);
    input.nir.values = hm_piece_source(piece, 1);
    if (call->source_count > BANDS) {
        uint8_t *valid = hm_lane_allocate(piece->lane, HM_STAGING, piece->count, error);
        if (!valid)
            return false;
        input.valid = memset(valid, 1, piece->count);
        for (int i = BANDS; i < call->source_count; i++)
            apply_mask(hm_piece_source(piece, i), call->source_type, piece->count, valid);
    }
    return hm_ndvi_to_buffer(piece->lane, input, call->source_type, &call->buffer, piece->window,
                             error);
}

bool hm_call_ndvi(const hm_call *call, hm_error *error)
{
    hm_ndvi_input input;
    if (!check_sources(call, error) || !read_arguments(call, &input, error))
        return false;
    hm_device *device = hm_choose_device(call->options.device, HM_NDVI_PREFERENCE, error);
    return device && hm_call_in_pieces(call, device, "hamlet_ndvi", fill, &input, error);
}
