/* The one pass over a raster that labelling any window of it needs. Its result is shared by all
 * handles, and the last few outlive theirs, since a viewer opens a new one for each drawing. */
#ifndef HAMLET_PRODUCTS_COMPONENTS_PASS_H
#define HAMLET_PRODUCTS_COMPONENTS_PASS_H

#include "kernels/seams.h"
#include "tiles/scan.h"

/* The finished seams of a stage that has one border for each tile of the raster `extent`. Threads
 * that make the same pass at once share its tiles, and each may cancel its own. */
const hm_seams *hm_take_seams(hm_stage *borders, hm_window extent, int connectivity,
                              const hm_progress *progress, hm_error *error);

/* On any thread. `seams` may be NULL. */
void hm_release_seams(const hm_seams *seams);

#endif
