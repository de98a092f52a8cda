/* The work of `hamlet map`: one pass, whose reducers make all the rasters, layers and figures. */
#ifndef HAMLET_API_MAP_DISTRICT_H
#define HAMLET_API_MAP_DISTRICT_H

#include "api/count/counted.h"
#include "api/map/figures.h"
#include "api/map/growth.h"
#include "maps/class_areas.h"
#include "maps/raster_copy.h"
#include "maps/thumbnail.h"

typedef struct hm_district_plan {
    const char *name; /* of the imagery, for messages */
    const char *area, *since;
    hm_extent_rules rules;
    hm_zone_source zones; /* with no name, there are none */
    const char *field;    /* that names the zones; NULL for the likeliest one */
    const char *counted, *names, *names_layer, *people,
        *title; /* as their flags; any may be NULL */

    const char *work_folder; /* for the drafts; it and the next two are as in hm_pass */
    const char *job;
    hm_window shard; /* in cells */
    hm_output *settlement, *density, *change, *layers;
} hm_district_plan;

/* Start from zeroes, and do not move it. */
typedef struct hm_district {
    hm_district_plan plan;
    hm_map settlement, density; /* the density has no name if the model counts nothing */

    /* The reducers. The buildings' roofs are the product that all other maps are beside. */
    hm_buildings buildings;
    hm_raster_copy rasters[3];
    int raster_count;
    hm_class_areas land;
    hm_zones *zones;      /* or NULL */
    hm_count_check check; /* of the plan's counted squares, if it has any */
    hm_thumbnail *overview;

    /* What the buildings go to, besides the zones. */
    GDALDatasetH layers;
    hm_writer extents;
    hm_building_layer outlines;
    hm_count_grid squares;
    hm_master_list list;
    hm_growth growth; /* with `since` */

    hm_place_names *places; /* or NULL */
    hm_district_figures figures;
    hm_extent_totals types[HM_SETTLEMENT_TYPES];
    double seen_area, unseen_area, built_up_area; /* in square metres */
} hm_district;

/* Takes over the imagery's recipe, and reads no pixel. Close the district whether or not this
 * succeeds. */
bool hm_district_open(hm_district *self, hm_recipe *recipe, hm_error *error);
void hm_district_close(hm_district *self);

/* The pass. Of a shard, it only saves the partial results. */
bool hm_district_scan(hm_district *self, const hm_progress *progress, hm_error *error);

/* Then: fills the rest of `layers`, which stays open, and all the totals. */
bool hm_district_finish_layers(hm_district *self, hm_error *error);

/* Its source and options are the imagery's. */
static inline const hm_product *hm_district_product(const hm_district *self)
{
    return self->buildings.roofs.product;
}

hm_extent_totals hm_district_totals(const hm_district *self);

#endif
