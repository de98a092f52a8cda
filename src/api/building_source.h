/* What `buildings` and `extents` share: a source that is imagery, or a product that was made of it.
 */
#ifndef HAMLET_API_BUILDING_SOURCE_H
#define HAMLET_API_BUILDING_SOURCE_H

#include "api/label_flags.h"
#include "vector/buildings.h"
#include "vector/mapped.h"

/* The product options that these commands do not pass on as they are. */
extern const char *const hm_building_source_without[];

// clang-format off
/* For an hm_mapped_file. */
#define HM_MISSING_FLAGS(at, help)                                                                 \
    {"missing-from", HM_FLAG_INPUT, (at) + offsetof(hm_mapped_file, name), "FILE", (help), 0, 0},  \
    {"missing-layer", HM_FLAG_TEXT, (at) + offsetof(hm_mapped_file, layer), "NAME",                \
     "its layer, if it has several", 0, 0}
#define HM_SINCE_FLAG(at)                                                                          \
    {"since", HM_FLAG_INPUT, (at), "EARLIER",                                                      \
     "earlier imagery, or a folder of it: tell which buildings are new or gone", 0, 0}
// clang-format on

/* Checks the flags that they share, and begins the output, which may not replace the model. */
bool hm_begin_building_output(hm_call *call, hm_destination *to, hm_mapped_file mapped,
                              hm_error *error);

/* Opens the first operand, if it is a raster in a file. Otherwise the map stays closed. */
void hm_open_if_saved(hm_map *map, const hm_call *call, hm_number pixel_size);

/* A folder is taken for scenes, even if there are vectors among them, unless it is a database. */
bool hm_holds_vectors(const char *name);

/* Fails if product options were given for a source that is not imagery. */
bool hm_check_no_options(const hm_call *call, hm_error *error);

/* The product of the first operand: its own, if it is a recipe for `buildings` or for `also`, and
 * otherwise the buildings of imagery. `saved` is from hm_open_if_saved(). */
hm_product *hm_open_for_counting(hm_call *call, const hm_map *saved, const char *also,
                                 hm_number pixel_size, hm_error *error);

#endif
