#include "products/ndvi/bands.h"

#include <string.h>

#include <cpl_string.h>

enum { NUMBER_SIZE = 32 };

static void spell(double value, char text[NUMBER_SIZE])
{
    CPLsnprintf(text, NUMBER_SIZE, "%.15g", value);
    if (CPLAtof(text) != value)
        CPLsnprintf(text, NUMBER_SIZE, "%.17g", value);
}

char **hm_set_band_pair(char **list, const char *key, double red, double nir)
{
    char first[NUMBER_SIZE], second[NUMBER_SIZE];
    spell(red, first);
    spell(nir, second);
    return CSLSetNameValue(list, key,
                           strcmp(first, second) == 0 ? first : CPLSPrintf("%s,%s", first, second));
}

char **hm_note_ndvi_bands(char **list, const hm_plane *red, const hm_plane *nir)
{
    list = CSLSetNameValue(list, "red", CPLSPrintf("%d", red->band));
    list = CSLSetNameValue(list, "nir", CPLSPrintf("%d", nir->band));
    list = hm_set_band_pair(list, "band_scale", red->scale, nir->scale);
    return hm_set_band_pair(list, "band_offset", red->offset, nir->offset);
}
