/* One run of `hamlet map`: what its steps hand to each other. */
#ifndef HAMLET_API_MAP_DISTRICT_H
#define HAMLET_API_MAP_DISTRICT_H

#include "products/product.h"
#include "source/thumbnail.h"
#include "vector/buildings.h"
#include "vector/extents.h"
#include "vector/zones.h"

typedef struct hm_district {
    /* The products, which share the network's tiles. */
    hm_map lazy_density, roofs;
    GDALDatasetH lazy_settlement, roof_probability;
    hm_thumbnail *overview; /* the density's source has it, and fills it as it is read */

    hm_map density, settlement; /* as they were saved */
    GDALDatasetH layers;
    hm_zones *zones; /* or NULL */
    int zone_field;  /* that names them, or -1 */

    hm_extent_totals types[HM_SETTLEMENT_TYPES];
    hm_building_totals outlines;
    double seen_area, unseen_area, settled_area; /* in square metres */
    double black_area; /* seen, but likely a collar; 0 if there is hardly any */
} hm_district;

/* Its source and options are the imagery's. */
static inline const hm_product *hm_district_product(const hm_district *district)
{
    return GDALGetInternalHandle(district->lazy_density.dataset, HM_PRODUCT_HANDLE);
}

static inline hm_extent_totals hm_district_totals(const hm_district *district)
{
    hm_extent_totals all = {0};
    for (int type = 0; type < HM_SETTLEMENT_TYPES; type++) {
        all.settlements += district->types[type].settlements;
        all.buildings += district->types[type].buildings;
        all.building_area += district->types[type].building_area;
        all.area += district->types[type].area;
    }
    return all;
}

#endif
