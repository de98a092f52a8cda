/* NDVI as a derived band over the imagery itself. */
#ifndef HAMLET_API_DERIVED_NDVI_H
#define HAMLET_API_DERIVED_NDVI_H

#include <cpl_minixml.h>

#include "formats/options.h"
#include "formats/recipe.h"

/* `options` are the recipe's, parsed. With a `nir_source`, the VRT has the finer of the two grids,
 * cut to where both files have pixels. */
CPLXMLNode *hm_derive_ndvi(const hm_recipe *recipe, const hm_options *options,
                           const char *nir_source, const char *vrt_path, hm_error *error);

#endif
