/* Which pixels or cells of the working grid have any valid pixel of the source. */
#ifndef HAMLET_PRODUCTS_NETWORK_SEEN_H
#define HAMLET_PRODUCTS_NETWORK_SEEN_H

#include "products/texture/scene.h"

/* A byte, 1 or 0, for each `unit` x `unit` working pixels. It takes over the reference to `pixels`,
 * the source's, which is masked. Its tiles cover about `side` of those pixels a side. */
hm_stage *hm_seen_stage(hm_stage *pixels, const hm_scene *scene, int unit, int side,
                        hm_error *error);

#endif
