/* The reducer that saves a product as a cloud-optimised GeoTIFF, with nodata outside its --area. */
#ifndef HAMLET_MAPS_RASTER_COPY_H
#define HAMLET_MAPS_RASTER_COPY_H

#include "formats/output.h"
#include "maps/reducer.h"

/* Start from zeroes. */
typedef struct hm_raster_copy {
    hm_reducer reducer;
    hm_output *output;
    char *draft_path;
    GDALDatasetH draft;
} hm_raster_copy;

/* The parts go to a draft at that path, since a COG cannot be written in their order. */
hm_reducer *hm_raster_copy_reducer(hm_raster_copy *self, hm_map *product, const char *draft_path,
                                   hm_output *output);

/* Before and after a pass that merges, on its thread. */
bool hm_raster_copy_begin_draft(hm_raster_copy *self, hm_error *error);
bool hm_raster_copy_end_draft(hm_raster_copy *self, hm_error *error);

/* Then, on any thread: writes the output. */
bool hm_raster_copy_write(const hm_raster_copy *self, hm_error *error);

/* Also removes the draft. */
void hm_raster_copy_free(hm_raster_copy *self);

#endif
