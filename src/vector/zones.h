/* Figures for each zone of a layer, or each square of a grid. */
#ifndef HAMLET_VECTOR_ZONES_H
#define HAMLET_VECTOR_ZONES_H

#include "learn/map.h"
#include "vector/writer.h"

typedef struct hm_zone_source {
    const char *name, *layer; /* a vector file, and NULL or one of its layers */
    double grid;              /* with no file, the side of a square in metres */
} hm_zone_source;

/* The first two columns. Those of the maps that were measured follow. */
enum { HM_ZONE_AREA, HM_ZONE_UNSEEN };

typedef struct hm_zone_column {
    char *name;
    double *values; /* for each zone, in the layer's order */
} hm_zone_column;

typedef struct hm_zone_table {
    int64_t zones;
    int column_count;
    hm_zone_column *columns;
} hm_zone_table;

/* For one thread at a time. */
typedef struct hm_zones hm_zones;

/* Lays the zones on a map's grid, and reads no pixel. The map must outlive them. */
hm_zones *hm_zones_open(const hm_zone_source *source, const hm_map *map, hm_error *error);
void hm_zones_close(hm_zones *self);

/* Adds the columns of a map on that grid: CLASS_m2 for each class, or the sum of each band of a
 * density raster. The first map that is measured decides what is unseen. */
bool hm_zones_measure(hm_zones *self, hm_map *map, const hm_progress *progress, hm_error *error);

const hm_zone_table *hm_zones_table(const hm_zones *self);

/* The zones' own layer, whose features are in the table's order; NULL for a grid. */
OGRLayerH hm_zones_layer(const hm_zones *self);

/* Writes each zone with its own fields and its figures. `*count` becomes the number written: a
 * grid's squares that miss the map are left out, and so are blank rows. */
bool hm_zones_write(hm_zones *self, const hm_destination *to, int64_t *count,
                    const hm_progress *progress, hm_error *error);

#endif
