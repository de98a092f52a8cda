#include "api/map/growth.h"

#include <stdlib.h>

#include <cpl_string.h>

#include "geo/gdal_error.h"
#include "kernels/patch.h"
#include "vector/change_totals.h"
#include "vector/destination.h"

static const double nearly_all = 0.9;

/* The fields that extents and zones gain. */
static const struct {
    const char *name;
    hm_status status;
} fields[] = {
    {"new_count", HM_NEW}, {"gone_count", HM_GONE}, {"uncompared_count", HM_NOT_COMPARED}};

typedef struct hm_former_building {
    int64_t id;
    const hm_square *square;
    hm_status status;
    double count;
} former_building;

bool hm_growth_open(hm_growth *self, const hm_count_grid *squares, const hm_zones *zones,
                    hm_error *error)
{
    return hm_count_grid_open(&self->changes, squares->source, squares->name, squares->side,
                              (hm_mapped_file){0}, error) &&
           (!zones || (self->zones = hm_allocate((size_t)hm_zones_table(zones)->zones,
                                                 sizeof *self->zones, error)));
}

void hm_growth_free(hm_growth *self)
{
    hm_count_grid_free(&self->changes);
    free(self->zones);
    free(self->settlements);
    free(self->formers);
}

typedef struct zone_counting {
    hm_status_counts *zones;
    const hm_building *buildings;
} zone_counting;

static void add_to_zone(void *context, size_t number, int64_t zone)
{
    const zone_counting *self = context;
    const hm_building *building = &self->buildings[number];
    self->zones[zone][building->status] += hm_count_for_status(building);
}

bool hm_add_growth_to_zones(hm_growth *self, const hm_zones *zones, const hm_building *buildings,
                            size_t count, hm_error *error)
{
    return !zones || hm_zones_locate(zones, buildings, count, 1.0 / HM_CELL, add_to_zone,
                                     &(zone_counting){self->zones, buildings}, error);
}

bool hm_add_growth(hm_growth *self, const hm_building *building, int64_t id, hm_error *error)
{
    const bool is_former = hm_is_former(building->status);
    if (!is_former && building->status != HM_NEW)
        return true;
    hm_building change = *building;
    change.count = building->status == HM_MAYBE_GONE ? 0 : hm_count_for_status(building);
    const hm_square *square = hm_count_building(&self->changes, &change, error);
    if (!square || !is_former)
        return square != NULL;
    if (!hm_reserve(&self->formers, &self->former_capacity, self->former_count + 1,
                    sizeof *self->formers, error))
        return false;
    self->formers[self->former_count++] =
        (former_building){id, square, building->status, building->former_count};
    return true;
}

bool hm_is_new_settlement(const hm_status_counts counts)
{
    const double older = counts[HM_STANDING] + counts[HM_GONE] + counts[HM_NOT_COMPARED];
    return counts[HM_NEW] > counts[HM_DOUBTFUL] &&
           counts[HM_NEW] >= nearly_all * (counts[HM_NEW] + older);
}

/* A square whose buildings are all gone belongs to a settlement that it touches. */
static int64_t settlement_near(const hm_count_grid *squares, const hm_square *middle)
{
    static const int dx[] = {0, -1, 1, 0, 0, -1, 1, -1, 1}, dy[] = {0, 0, 0, -1, 1, -1, -1, 1, 1};
    for (size_t k = 0; k < HM_COUNT(dx); k++) {
        const hm_square *s = hm_square_at(squares, middle->column + dx[k], middle->row + dy[k]);
        if (s && s->settlement)
            return s->settlement;
    }
    return HM_NO_SETTLEMENT;
}

static bool add_up_settlements(hm_growth *self, GDALDatasetH layers)
{
    OGRLayerH sums = GDALDatasetExecuteSQL(
        layers, "SELECT settlement_id, status, TOTAL(building_count) FROM buildings GROUP BY 1, 2",
        NULL, NULL);
    for (OGRFeatureH sum; sums && (sum = OGR_L_GetNextFeature(sums)); OGR_F_Destroy(sum)) {
        int status = HM_STANDING;
        while (!EQUAL(OGR_F_GetFieldAsString(sum, 1), hm_status_names[status]))
            status++;
        self->settlements[OGR_F_GetFieldAsInteger64(sum, 0)][status] +=
            OGR_F_GetFieldAsDouble(sum, 2);
    }
    bool ok = sums != NULL;
    GDALDatasetReleaseResultSet(layers, sums);
    for (const former_building *b = self->formers; ok && b < self->formers + self->former_count;
         b++) {
        const int64_t settlement = hm_max(b->square->settlement, 0);
        self->settlements[settlement][b->status] += b->count;
        ok = !settlement ||
             hm_run_sql(layers, "UPDATE buildings SET settlement_id = %lld WHERE fid = %lld",
                        (long long)settlement, (long long)b->id);
    }
    return ok;
}

static bool label_extents(const hm_growth *self, OGRLayerH layer, int64_t count)
{
    const int first = OGR_FD_GetFieldCount(OGR_L_GetLayerDefn(layer));
    bool ok = true;
    for (size_t i = 0; i < HM_COUNT(fields); i++)
        ok = ok && hm_add_field(layer, fields[i].name, OFTReal);
    ok = ok && hm_add_field(layer, "is_new", OFTInteger);
    for (int64_t id = 1; ok && id <= count; id++) {
        OGRFeatureH extent = OGR_L_GetFeature(layer, id);
        if (!extent)
            return false;
        int field = first;
        for (size_t i = 0; i < HM_COUNT(fields); i++)
            OGR_F_SetFieldDouble(extent, field++, self->settlements[id][fields[i].status]);
        OGR_F_SetFieldInteger(extent, field, hm_is_new_settlement(self->settlements[id]));
        ok = OGR_L_SetFeature(layer, extent) == OGRERR_NONE;
        OGR_F_Destroy(extent);
    }
    return ok;
}

static bool label_zones(const hm_growth *self, hm_zones *zones, hm_error *error)
{
    for (size_t i = 0; i < HM_COUNT(fields); i++) {
        double *column = hm_zones_add_column(zones, fields[i].name, error);
        if (!column)
            return false;
        const hm_zone_table *table = hm_zones_table(zones);
        const double *areas = table->columns[HM_ZONE_AREA].values;
        for (int64_t zone = 0; zone < table->zones; zone++)
            column[zone] = isnan(areas[zone]) ? NAN : self->zones[zone][fields[i].status];
    }
    return true;
}

bool hm_finish_growth(hm_growth *self, const hm_count_grid *squares, GDALDatasetH layers,
                      hm_zones *zones, hm_error *error)
{
    hm_sort_squares(&self->changes);
    for (size_t i = 0; i < self->changes.count; i++)
        self->changes.squares[i]->settlement = settlement_near(squares, self->changes.squares[i]);
    OGRLayerH extents = GDALDatasetGetLayerByName(layers, "extents");
    const int64_t count = OGR_L_GetFeatureCount(extents, TRUE);
    if (!(self->settlements = hm_allocate((size_t)count + 1, sizeof *self->settlements, error)))
        return false;
    CPLErrorReset();
    return ((GDALDatasetStartTransaction(layers, FALSE) == OGRERR_NONE &&
             add_up_settlements(self, layers) && label_extents(self, extents, count) &&
             GDALDatasetCommitTransaction(layers) == OGRERR_NONE) ||
            hm_fail_gdal(error, "cannot write what has changed in each settlement")) &&
           (!zones || label_zones(self, zones, error));
}
