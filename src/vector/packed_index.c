/* Like GDAL, this fills the tables behind SQLite's R-tree. A node is big-endian: the tree's depth,
 * its number of cells, and for each cell an id and a box. The root is node 1. */
#include "vector/packed_index.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "base/window.h"
#include "geo/gdal_error.h"
#include "vector/destination.h"

enum { HEADER_SIZE = 4, CELL_SIZE = 24, MOST_CELLS = 51 };

#define OF_TRIGGERS " FROM sqlite_master WHERE type = 'trigger' AND name GLOB 'rtree_"

static bool failed(const hm_packed_index *self, hm_error *error)
{
    return hm_fail_gdal(error, "cannot index the layer %s", self->table);
}

/* The first column of a query with the table's name in it, for CSLDestroy(). */
static char **select_texts(const hm_packed_index *self, const char *before, const char *after)
{
    char query[256];
    snprintf(query, sizeof query, "SELECT %s%s%s", before, self->table, after);
    OGRLayerH rows = GDALDatasetExecuteSQL(self->dataset, query, NULL, NULL);
    char **texts = NULL;
    for (OGRFeatureH row; rows && (row = OGR_L_GetNextFeature(rows)); OGR_F_Destroy(row))
        texts = CSLAddString(texts, OGR_F_GetFieldAsString(row, 0));
    GDALDatasetReleaseResultSet(self->dataset, rows);
    return texts;
}

static bool run_all(const hm_packed_index *self, char **statements)
{
    bool ok = statements != NULL;
    for (; ok && *statements; statements++)
        ok = hm_run_sql(self->dataset, "%s", *statements);
    return ok;
}

bool hm_packed_index_begin(hm_packed_index *self, GDALDatasetH dataset, OGRLayerH layer,
                           hm_error *error)
{
    *self = (hm_packed_index){.dataset = dataset, .table = OGR_L_GetName(layer)};
    CPLErrorReset();
    CSLDestroy(select_texts(self, "CreateSpatialIndex('", "', 'geom')"));
    self->triggers = select_texts(self, "sql" OF_TRIGGERS, "_geom_*'");
    char **drops = select_texts(self, "'DROP TRIGGER ' || name" OF_TRIGGERS, "_geom_*'");
    const bool ok = run_all(self, drops);
    CSLDestroy(drops);
    return ok || failed(self, error);
}

static float round_towards(double value, float end)
{
    const float near = (float)value;
    return (end < 0 ? near > value : near < value) ? nextafterf(near, end) : near;
}

bool hm_packed_index_add(hm_packed_index *self, OGRGeometryH geometry, hm_error *error)
{
    if (!hm_reserve(&self->boxes, &self->capacity, self->count + 1, sizeof *self->boxes, error))
        return false;
    OGREnvelope e;
    OGR_G_GetEnvelope(geometry, &e);
    const double sides[] = {e.MinX, e.MaxX, e.MinY, e.MaxY};
    float *box = self->boxes[self->count++];
    for (int k = 0; k < 4; k++)
        box[k] = round_towards(sides[k], k % 2 ? INFINITY : -INFINITY);
    return true;
}

static GByte *put(GByte *to, uint64_t value, int size)
{
    while (size-- > 0)
        *to++ = (GByte)(value >> 8 * size);
    return to;
}

/* One level of the tree. Its cells' boxes are the index's first, and their ids are consecutive. */
typedef struct level {
    int depth, node_size;
    long long cells, first_cell, first_node;
} level;

static int cells_of_a_node(const level *at)
{
    return (at->node_size - HEADER_SIZE) / CELL_SIZE;
}

/* Its own box takes the place of the nth, for the level above. */
static bool write_node(hm_packed_index *self, const level *at, long long n)
{
    const int64_t first = n * cells_of_a_node(at);
    const int64_t end = hm_min(first + cells_of_a_node(at), at->cells);
    GByte node[HEADER_SIZE + MOST_CELLS * CELL_SIZE] = {0};
    GByte *to = put(put(node, at->first_node == 1 ? at->depth : 0, 2), end - first, 2);
    for (int64_t i = first; i < end; i++) {
        to = put(to, at->first_cell + i, 8);
        for (int k = 0; k < 4; k++) {
            const float side = self->boxes[i][k];
            uint32_t bits;
            memcpy(&bits, &side, sizeof bits);
            to = put(to, bits, sizeof bits);
            if (i == first || (k % 2 ? side > self->boxes[n][k] : side < self->boxes[n][k]))
                self->boxes[n][k] = side;
        }
    }
    char *hex = CPLBinaryToHex(at->node_size, node);
    const bool ok = hm_run_sql(self->dataset, "INSERT INTO rtree_%s_geom_node VALUES (%lld, X'%s')",
                               self->table, at->first_node + n, hex);
    CPLFree(hex);
    return ok;
}

/* Notes which node holds each cell. */
static bool write_parents(const hm_packed_index *self, const level *at)
{
    const char *table = self->table;
    return hm_run_sql(
        self->dataset,
        "INSERT INTO rtree_%s_geom_%s SELECT rowid, (rowid - %lld) / %d + %lld FROM %s "
        "WHERE rowid >= %lld",
        table, at->depth ? "parent" : "rowid", at->first_cell, cells_of_a_node(at), at->first_node,
        at->depth ? CPLSPrintf("rtree_%s_geom_node", table) : table, at->first_cell);
}

bool hm_packed_index_write(hm_packed_index *self, hm_error *error)
{
    char **sizes = select_texts(self, "length(data) FROM rtree_", "_geom_node");
    level at = {0, sizes ? (int)strtol(*sizes, NULL, 10) : 0, (long long)self->count, 1, 2};
    CSLDestroy(sizes);
    bool ok =
        cells_of_a_node(&at) > 1 && at.node_size <= HEADER_SIZE + MOST_CELLS * CELL_SIZE &&
        GDALDatasetStartTransaction(self->dataset, FALSE) == OGRERR_NONE &&
        (at.cells == 0 || hm_run_sql(self->dataset, "DELETE FROM rtree_%s_geom_node", self->table));
    while (ok && at.cells > 0) {
        const long long nodes = hm_divide_up(at.cells, cells_of_a_node(&at));
        at.first_node = nodes > 1 ? at.first_node : 1;
        ok = write_parents(self, &at);
        for (long long n = 0; ok && n < nodes; n++)
            ok = write_node(self, &at, n);
        at = (level){at.depth + 1, at.node_size, nodes > 1 ? nodes : 0, at.first_node,
                     at.first_node + nodes};
    }
    return (ok && run_all(self, self->triggers) &&
            GDALDatasetCommitTransaction(self->dataset) == OGRERR_NONE) ||
           failed(self, error);
}

void hm_packed_index_free(hm_packed_index *self)
{
    CSLDestroy(self->triggers);
    free(self->boxes);
}
