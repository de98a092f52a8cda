/* What `buildings` and `extents` share: a source that is imagery, or a product that was made of it.
 */
#ifndef HAMLET_API_BUILDING_SOURCE_H
#define HAMLET_API_BUILDING_SOURCE_H

#include "api/command.h"
#include "formats/recipe.h"
#include "vector/mapped.h"

/* The product options that these commands do not pass on as they are. */
extern const char *const hm_building_source_without[];

// clang-format off
/* For an hm_mapped_file. */
#define HM_MISSING_FLAGS(at, help)                                                                 \
    {"missing-from", HM_FLAG_INPUT, (at) + offsetof(hm_mapped_file, name), "FILE", (help), 0, 0},  \
    {"missing-layer", HM_FLAG_TEXT, (at) + offsetof(hm_mapped_file, layer), "NAME",                \
     "its layer, if it has several", 0, 0}
// clang-format on

/* Checks the flags that they share, and begins the output, which may not replace the model. */
hm_output *hm_begin_building_output(hm_call *call, const char *output, const char *format,
                                    hm_mapped_file mapped, hm_error *error);

/* The first operand, if it is a raster in a file; NULL, and no error, for all else. */
GDALDatasetH hm_open_if_saved(const hm_call *call);

/* Fails if product options were given for a source that is not imagery. */
bool hm_check_no_options(const hm_call *call, hm_error *error);

/* The recipe for `product` of the first operand, which is imagery or such a recipe. `saved` is from
 * hm_open_if_saved(). Free the recipe whether or not this succeeds. */
bool hm_recipe_for_buildings(hm_call *call, GDALDatasetH saved, const char *product,
                             hm_number pixel_size, hm_recipe *recipe, hm_error *error);

#endif
