#include "vector/master_list.h"

#include <stdlib.h>

#include <cpl_string.h>

#include "geo/gdal_error.h"

/* A settlement of a few buildings is doubtful unless one of its roofs is this probable. */
static const double sure_roof = 0.8, few_buildings = 5;

/* The buildings of one square in one zone. Its place is the largest one's, in pixels. */
typedef struct hm_list_piece {
    hm_list_row sum;
    double largest;
    const hm_square *square;
    size_t next; /* of that square, from 1 */
} piece;

const hm_schema hm_listed_building_fields = {
    .fields = {{"settlement_id", OFTInteger}, {"zone", OFTString}}};

static void add_to_row(hm_list_row *row, double count, double roof_area, double probability)
{
    row->count += count, row->roof_area += roof_area;
    row->probability = fmax(row->probability, probability);
}

/* For now, its settlement_id is its piece's number. */
bool hm_list_building(hm_master_list *self, const hm_building *building, hm_square *square,
                      int64_t zone, hm_field_value *values, hm_error *error)
{
    values[1] = (hm_field_value){NAN, zone < 0 ? NULL : self->zone_names[zone]};
    values[0] = (hm_field_value){.number = NAN};
    if (!square)
        return true;
    zone = zone < 0 ? self->zones : zone;
    size_t at = square->piece;
    while (at && self->pieces[at - 1].sum.zone != zone)
        at = self->pieces[at - 1].next;
    if (!at) {
        if (!hm_reserve(&self->pieces, &self->piece_capacity, self->piece_count + 1, sizeof(piece),
                        error))
            return false;
        self->pieces[self->piece_count] = (piece){{.zone = zone}, -1, square, square->piece};
        at = square->piece = ++self->piece_count;
    }
    piece *own = &self->pieces[at - 1];
    /* A roof with no count has a place too. */
    add_to_row(&own->sum, fmax(building->count, 1e-9), building->roof_area, building->probability);
    if (building->roof_area > own->largest)
        own->largest = building->roof_area, own->sum.x = building->x, own->sum.y = building->y;
    values[0] = (hm_field_value){.number = (double)at};
    return true;
}

/* One statement is many times as fast as writing each feature again. */
bool hm_link_buildings(const hm_master_list *self, GDALDatasetH layers, hm_error *error)
{
    enum { AT_ONCE = 400 };
    bool ok =
        hm_run_sql(layers, "CREATE TEMP TABLE pieces (number INTEGER PRIMARY KEY, settlement)");
    for (size_t first = 0; ok && first < self->piece_count; first += AT_ONCE) {
        char statement[64 + AT_ONCE * 24];
        int length = snprintf(statement, 64, "INSERT INTO pieces (settlement) VALUES");
        for (size_t i = first; i < first + AT_ONCE && i < self->piece_count; i++)
            length += snprintf(statement + length, 24, "%c(%lld)", i > first ? ',' : ' ',
                               (long long)self->pieces[i].square->settlement);
        ok = hm_run_sql(layers, "%s", statement);
    }
    return (ok &&
            hm_run_sql(layers,
                       "UPDATE buildings SET settlement_id = (SELECT NULLIF(settlement, 0) FROM "
                       "pieces WHERE number = settlement_id)")) ||
           hm_fail_gdal(error, "cannot write the buildings' settlements");
}

static int compare_rows(const piece *a, const piece *b)
{
    const int64_t order = a->sum.zone != b->sum.zone
                              ? a->sum.zone - b->sum.zone
                              : a->square->settlement - b->square->settlement;
    return (order > 0) - (order < 0);
}

static int compare_pieces(const void *left, const void *right)
{
    const hm_square *a = ((const piece *)left)->square, *b = ((const piece *)right)->square;
    const int64_t order = a->row != b->row ? a->row - b->row : a->column - b->column;
    const int rows = compare_rows(left, right);
    return rows ? rows : (order > 0) - (order < 0);
}

static hm_list_row row_of(const piece *first, const piece *end)
{
    hm_list_row row = {.zone = first->sum.zone, .settlement = first->square->settlement};
    double x = 0, y = 0, least = INFINITY;
    for (const piece *p = first; p < end; p++) {
        add_to_row(&row, p->sum.count, p->sum.roof_area, p->sum.probability);
        x += p->sum.count * p->sum.x, y += p->sum.count * p->sum.y;
    }
    for (const piece *p = first; p < end; p++) {
        const double distance = hypot(p->sum.x - x / row.count, p->sum.y - y / row.count);
        if (distance < least)
            least = distance, row.x = p->sum.x, row.y = p->sum.y;
    }
    return row;
}

static bool make_rows(hm_master_list *self, const hm_frame *frame, hm_error *error)
{
    if (self->piece_count > 0)
        qsort(self->pieces, self->piece_count, sizeof(piece), compare_pieces);
    OGRCoordinateTransformationH to_degrees = hm_transform_to_degrees(frame->crs);
    bool ok = true;
    for (size_t first = 0, end = 0, capacity = 0; ok && first < self->piece_count; first = end) {
        while (end < self->piece_count && !compare_rows(&self->pieces[first], &self->pieces[end]))
            end++;
        hm_list_row row = row_of(&self->pieces[first], &self->pieces[end]);
        hm_frame_to_crs(frame, 1, &row.x, &row.y);
        hm_transform_points(to_degrees, 1, &row.x, &row.y);
        if ((ok = hm_reserve(&self->rows, &capacity, self->row_count + 1, sizeof row, error)))
            self->rows[self->row_count++] = row;
    }
    self->in_degrees = to_degrees != NULL;
    OCTDestroyCoordinateTransformation(to_degrees);
    return ok;
}

static double number_of(OGRFeatureH feature, const char *field)
{
    return OGR_F_GetFieldAsDouble(feature, OGR_F_GetFieldIndex(feature, field));
}

static void read_extent(hm_master_list *self, OGRFeatureH extent, hm_place_names *places)
{
    const size_t id = (size_t)number_of(extent, "id");
    const double count = number_of(extent, "building_count");
    const char *type = OGR_F_GetFieldAsString(extent, OGR_F_GetFieldIndex(extent, "type"));
    hm_listed_settlement *own = &self->settlements[id];
    while (!EQUAL(type, hm_settlement_types[own->type]))
        own->type++;
    own->is_doubtful = count < 0.5 || (count < few_buildings && own->is_doubtful);
    if (own->rows == 1 && self->in_degrees)
        own->largest->x = number_of(extent, "lon"), own->largest->y = number_of(extent, "lat");
    if (places)
        own->near = hm_claim_places(places, id, count, OGR_F_GetGeometryRef(extent));
}

bool hm_finish_list(hm_master_list *self, const hm_count_grid *grid, GDALDatasetH layers,
                    hm_place_names *places, hm_error *error)
{
    OGRLayerH extents = GDALDatasetGetLayerByName(layers, "extents");
    self->settlement_count = OGR_L_GetFeatureCount(extents, TRUE);
    const size_t ids = (size_t)self->settlement_count + 1;
    if (!make_rows(self, grid->source, error) ||
        !(self->settlements = hm_allocate(ids, sizeof *self->settlements, error)) ||
        !(self->names = (const char **)hm_allocate(ids, sizeof *self->names, error)))
        return false;
    for (hm_list_row *row = self->rows; row < self->rows + self->row_count; row++) {
        hm_listed_settlement *own = &self->settlements[row->settlement];
        own->is_doubtful = (own->rows == 0 || own->is_doubtful) && row->probability < sure_roof;
        if (own->rows++ == 0 || row->count > own->largest->count)
            own->largest = row;
    }
    OGR_L_ResetReading(extents);
    for (OGRFeatureH extent; (extent = OGR_L_GetNextFeature(extents)); OGR_F_Destroy(extent))
        read_extent(self, extent, places);
    if (places)
        hm_award_places(places, self->names);
    return true;
}

bool hm_label_extents(hm_master_list *self, GDALDatasetH layers, bool with_names, bool with_people,
                      hm_error *error)
{
    for (const hm_list_row *row = self->rows; row < self->rows + self->row_count; row++)
        for (int i = 0; i < HM_FIGURES; i++)
            self->settlements[row->settlement].figures[i] += row->figures[i];
    if (!with_names && !with_people)
        return true;
    OGRLayerH layer = GDALDatasetGetLayerByName(layers, "extents");
    CPLErrorReset();
    bool ok = (!with_names || hm_add_field(layer, "name", OFTString)) &&
              (!with_people || hm_add_field(layer, "people", OFTInteger)) &&
              GDALDatasetStartTransaction(layers, FALSE) == OGRERR_NONE;
    for (int64_t id = 1; ok && id <= self->settlement_count; id++) {
        OGRFeatureH extent = OGR_L_GetFeature(layer, id);
        const double people = self->settlements[id].figures[HM_PEOPLE];
        if (extent && self->names[id])
            OGR_F_SetFieldString(extent, OGR_F_GetFieldIndex(extent, "name"), self->names[id]);
        if (extent && !isnan(people))
            OGR_F_SetFieldDouble(extent, OGR_F_GetFieldIndex(extent, "people"), people);
        ok = extent && OGR_L_SetFeature(layer, extent) == OGRERR_NONE;
        OGR_F_Destroy(extent);
    }
    return (ok && GDALDatasetCommitTransaction(layers) == OGRERR_NONE) ||
           hm_fail_gdal(error, "cannot write the settlements' names and people");
}

void hm_master_list_free(hm_master_list *self)
{
    free(self->pieces);
    free(self->rows);
    free(self->settlements);
    free((void *)self->names);
}
