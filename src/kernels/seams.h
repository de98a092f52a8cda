/* Joins the components of a raster's tiles, from their borders alone, and numbers them in raster
 * order. Memory goes with the tiles' borders: a component inside a tile costs nothing. */
#ifndef HAMLET_KERNELS_SEAMS_H
#define HAMLET_KERNELS_SEAMS_H

#include "kernels/components.h"

HM_BEGIN_C

enum { HM_MAX_COMPONENTS = INT32_MAX };

typedef struct hm_seams hm_seams;

/* For a raster cut into square tiles from its top-left corner. */
hm_seams *hm_seams_create(int64_t width, int64_t height, int tile_side, int connectivity,
                          hm_error *error);
void hm_seams_free(hm_seams *seams);

/* Takes the border of each tile in raster order. The last one finishes the numbering, which fails
 * if there are more than HM_MAX_COMPONENTS. After a failure the seams can only be freed. */
bool hm_seams_add(hm_seams *seams, const uint32_t *border, hm_error *error);

/* How many rows of tiles, from the top, have their final labels, because none of their components
 * reaches a tile that is yet to come. */
int64_t hm_seams_settled_rows(const hm_seams *seams);

/* The rest may run on any thread, but not during hm_seams_add(). This is for finished seams. */
uint32_t hm_seams_count(const hm_seams *seams);

/* The raster's label for each of a settled tile's own. The caller frees the names. */
bool hm_seams_rename(const hm_seams *seams, int64_t column, int64_t row, hm_renaming *renaming,
                     hm_error *error);

HM_END_C
#endif
