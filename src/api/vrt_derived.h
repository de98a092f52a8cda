/* `hamlet vrt --pixel-function`: a product as a VRT whose bands are derived by a pixel function. */
#ifndef HAMLET_API_VRT_DERIVED_H
#define HAMLET_API_VRT_DERIVED_H

#include "formats/recipe.h"

/* Both texts are for CPLFree(). */
typedef struct hm_derived_vrt {
    char *xml;
    char *recipe_json; /* of the function's sources; NULL if the VRT reads the imagery itself */
} hm_derived_vrt;

/* Makes the texts that belong at `vrt_path` and `recipe_path`, and writes nothing. `nir_source` is
 * NULL, or for NDVI the file with the near-infrared band; the recipe's source then has the red. */
bool hm_derive_vrt(const hm_recipe *recipe, const char *nir_source, const char *vrt_path,
                   const char *recipe_path, hm_derived_vrt *vrt, hm_error *error);

#endif
