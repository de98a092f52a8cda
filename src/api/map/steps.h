/* The work of `hamlet map`, from a recipe to rasters and layers. */
#ifndef HAMLET_API_MAP_STEPS_H
#define HAMLET_API_MAP_STEPS_H

#include "api/map/district.h"

/* Opens the products, and reads no pixel. It edits the recipe's options. `name` is for messages.
 * Close the district, which starts zeroed, whether or not this succeeds. */
bool hm_district_open(hm_district *district, hm_recipe *recipe, const char *name, hm_error *error);
void hm_district_close(hm_district *district);

/* `field` names the zones in the report; NULL for the likeliest one. */
bool hm_district_open_zones(hm_district *district, const hm_zone_source *source, const char *field,
                            hm_error *error);

/* Computes a product into the GeoTIFF `draft`, which `saved` then is, and copies it to a COG. */
bool hm_save_product(GDALDatasetH product, const char *draft, hm_output *cog, hm_map *saved,
                     const hm_progress *progress, hm_error *error);

/* Once both rasters are saved: fills `layers`, which stays open, and all the totals. */
bool hm_district_write_layers(hm_district *district, hm_output *output, const hm_progress *progress,
                              hm_error *error);

/* Reads the imagery that a thumbnail still lacks. */
bool hm_district_complete(const hm_district *district, hm_thumbnail *thumbnail, hm_error *error);

/* After the layers. It warns of black land. */
bool hm_district_finish_overview(hm_district *district, hm_error *error);

#endif
