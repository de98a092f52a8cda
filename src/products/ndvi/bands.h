/* The bands that NDVI was computed from, as metadata and as a pixel function's arguments. */
#ifndef HAMLET_PRODUCTS_NDVI_BANDS_H
#define HAMLET_PRODUCTS_NDVI_BANDS_H

#include "source/selection.h"

/* Sets `key` in a string list to one number, or to "RED,NIR" if they differ, with no digit lost. */
char **hm_set_band_pair(char **list, const char *key, double red, double nir);

/* Sets red, nir, band_scale and band_offset. */
char **hm_note_ndvi_bands(char **list, const hm_plane *red, const hm_plane *nir);

#endif
