#include "api/count/squares.h"

#include <stdlib.h>

#include <cpl_string.h>

#include "geo/gdal_error.h"
#include "learn/count/draw.h"
#include "learn/count/square_files.h"
#include "vector/writer.h"

static const hm_schema clicks = {.layer_name = "buildings", .type = wkbPoint};

bool hm_open_density(hm_map *map, const char *name, double pixel_size, hm_error *error)
{
    VSIStatBufL status;
    char *inside = CPLStrdup(CPLFormFilename(name, "density.tif", NULL));
    const bool is_folder = VSIStatL(name, &status) == 0 && VSI_ISDIR(status.st_mode);
    const bool in_folder = is_folder && VSIStatL(inside, &status) == 0;
    const bool opened = hm_map_open(map, in_folder ? inside : name, pixel_size, error);
    CPLFree(inside);
    if (opened ? !map->is_density : is_folder && !in_folder)
        return hm_fail(error,
                       "%s has no counts of buildings: give the folder of hamlet map, or its "
                       "density.tif",
                       name);
    return opened && hm_map_check_counts(map, error);
}

static void add_field(OGRFeatureDefnH fields, const char *name, OGRFieldType type)
{
    OGRFieldDefnH field = OGR_Fld_Create(name, type);
    OGR_Fld_SetSubType(field, EQUAL(name, "done") ? OFSTBoolean : OFSTNone);
    OGR_FD_AddFieldDefn(fields, field);
    OGR_Fld_Destroy(field);
}

/* For OGR_FD_Release(). The mapped count is not among them, since it would sway the counter. */
static OGRFeatureDefnH square_fields(void)
{
    OGRFeatureDefnH fields = OGR_FD_Create("squares");
    OGR_FD_Reference(fields);
    OGR_FD_SetGeomType(fields, wkbMultiPolygon);
    for (int i = 0; i < HM_SQUARE_NUMBERS; i++) {
        const bool is_whole = i == HM_SQUARE_ID || i == HM_SQUARE_COUNT || i == HM_SQUARE_DRAW;
        add_field(fields, hm_square_fields[i], is_whole ? OFTInteger : OFTReal);
        if (i == HM_SQUARE_COUNT)
            add_field(fields, "done", OFTInteger);
    }
    add_field(fields, "corners", OFTString);
    return fields;
}

static bool write_square(hm_writer *writer, OGRFeatureH row, const hm_frame *frame,
                         const hm_square_sample *sample, size_t index, hm_error *error)
{
    const hm_drawn_square *square = &sample->squares[index];
    const double numbers[HM_SQUARE_NUMBERS] = {
        [HM_SQUARE_ID] = (double)index + 1,
        [HM_SQUARE_WEIGHT] =
            1 / hm_square_chance(square->size, sample->squares[sample->count - 1].cutoff),
        [HM_SQUARE_AREA] = square->area,
        [HM_SQUARE_DRAW] = sample->number,
        [HM_SQUARE_SIZE] = square->size,
        [HM_SQUARE_CUTOFF] = square->cutoff,
        [HM_SQUARE_FRAME] = round(sample->area)};
    for (int i = 0; i < HM_SQUARE_NUMBERS; i++)
        if (i != HM_SQUARE_COUNT)
            OGR_F_SetFieldDouble(row, OGR_F_GetFieldIndex(row, hm_square_fields[i]), numbers[i]);
    OGR_F_SetFieldInteger(row, OGR_F_GetFieldIndex(row, "done"), 0);

    const hm_box box = hm_box_of_window(square->cells);
    double x[] = {box.minx, box.maxx}, y[] = {box.miny, box.maxy};
    hm_frame_to_crs(frame, 2, x, y);
    OGR_F_SetFieldString(row, OGR_F_GetFieldIndex(row, "corners"),
                         CPLSPrintf("(%.11g %.11g %.11g %.11g)", x[0], y[0], x[1], y[1]));
    OGRGeometryH shape = hm_seen_part(square);
    if (shape && hm_move_geometry(shape, hm_frame_mover, frame))
        return hm_writer_add_row(writer, shape, row, error);
    OGR_G_DestroyGeometry(shape);
    return hm_fail(error, "the map's GCPs or RPCs cannot place a square: warp it first");
}

static bool write_squares(const hm_destination *to, const hm_frame *frame,
                          const hm_square_sample *sample, hm_error *error)
{
    OGRFeatureDefnH fields = square_fields();
    OGRFeatureH row = OGR_F_Create(fields);
    hm_writer writer = {0};
    bool ok = hm_writer_open_table(&writer, to, fields, frame->crs, error);
    for (size_t i = 0; ok && i < sample->count; i++)
        ok = write_square(&writer, row, frame, sample, i, error);
    OGR_F_Destroy(row);
    OGR_FD_Release(fields);
    return hm_writer_close(&writer, ok, error);
}

static bool write_with_clicks(hm_destination to, const hm_frame *frame,
                              const hm_square_sample *sample, hm_error *error)
{
    CPLErrorReset();
    to.dataset = GDALCreate(GDALGetDriverByName("GPKG"), hm_output_path(to.output), 0, 0, 0,
                            GDT_Unknown, NULL);
    if (!to.dataset)
        return hm_fail_gdal(error, "cannot create %s", to.name);
    hm_writer writer = {0};
    hm_error later;
    const bool ok =
        write_squares(&to, frame, sample, error) &&
        hm_writer_close(&writer, hm_writer_open(&writer, &to, &clicks, frame->crs, error), error);
    return hm_output_close(to.output, to.dataset, ok ? error : &later) && ok;
}

static void report(const hm_destination *to, const hm_square_sample *sample, bool has_clicks,
                   hm_call *call)
{
    double mapped = 0, area = 0;
    for (size_t i = 0; i < sample->count; i++)
        mapped += sample->squares[i].mapped, area += sample->squares[i].area;
    fprintf(call->report,
            "%zu squares in %s: %.1f ha, where the map has about %.0f buildings\n\n"
            "In the order of id, count the buildings whose middle is in each square.\n%s\n"
            "Then give the file to hamlet assess, or to hamlet map --counted.\n",
            sample->count, to->name, area / 1e4, mapped,
            has_clicks ? "Click them with 'Count squares' in QGIS, or type each square's count."
                       : "Type each square's count, even if it is 0.");
    hm_json_add_integer(call->result, "count", (int64_t)sample->count);
    hm_json_add_number(call->result, "area_m2", area);
    hm_json_add_number(call->result, "mapped_in_squares", mapped);
}

bool hm_sample_squares_to(const hm_destination *to, hm_map *density,
                          const hm_sample_options *options, hm_call *call, hm_error *error)
{
    GDALDriverH driver = hm_driver_of(to, error);
    const bool has_clicks = driver && hm_is_format(driver, "GPKG");
    hm_square_sample sample = {0};
    hm_progress_part part;
    const bool ok = driver &&
                    hm_draw_squares(density, options->count, options->seed, &sample,
                                    hm_part_of(&part, call->progress, 0, 0.99), error) &&
                    (has_clicks ? write_with_clicks(*to, &density->frame, &sample, error)
                                : write_squares(to, &density->frame, &sample, error)) &&
                    hm_report_progress(call->progress, 1, error);
    if (ok && sample.count < options->count)
        hm_warn_caller("the map has only %zu squares, so counting them is a census", sample.count);
    if (ok)
        report(to, &sample, has_clicks, call);
    free(sample.squares);
    return ok;
}
