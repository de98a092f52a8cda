/* Emptying the building products wherever a model's classifier says that there is no settlement. */
#ifndef HAMLET_PRODUCTS_NETWORK_GATE_H
#define HAMLET_PRODUCTS_NETWORK_GATE_H

#include "tiles/stage.h"

/* `planes` are Float32, with `span` pixels along the side of each cell of `classes`. They become 0
 * in cells of any class but `settlement`, and keep their NaNs. It takes over both references, and
 * gives NULL if either is NULL. */
hm_stage *hm_gate_stage(hm_stage *planes, hm_stage *classes, int span, int settlement,
                        hm_error *error);

#endif
