/* Which pixels or cells of the working grid have any valid pixel of the source. */
#ifndef HAMLET_PRODUCTS_NETWORK_SEEN_H
#define HAMLET_PRODUCTS_NETWORK_SEEN_H

#include "products/texture/scene.h"

/* The `valid` plane alone of the source's pixels, which are masked, and whose reference it takes
 * over. Its tiles outlast theirs, so that no pixel need be decoded again. */
hm_stage *hm_validity_stage(hm_stage *pixels, hm_error *error);

/* A byte, 1 or 0, for each `unit` x `unit` working pixels. It takes over the reference to
 * `validity`. Its tiles cover about `side` of the source's pixels a side. */
hm_stage *hm_seen_stage(hm_stage *validity, const hm_scene *scene, int unit, int side,
                        hm_error *error);

#endif
