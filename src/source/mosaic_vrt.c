#include "source/mosaic_vrt.h"

#include <cpl_string.h>

#include "geo/gdal_error.h"

enum { MASK = -1 };

hm_window hm_mosaic_box(const hm_mosaic_plan *plan)
{
    int64_t left = INT64_MAX, top = INT64_MAX, right = INT64_MIN, bottom = INT64_MIN;
    for (size_t i = 0; i < plan->count; i++) {
        const hm_window w = plan->members[i].window;
        left = hm_min(left, w.x), right = hm_max(right, w.x + w.width);
        top = hm_min(top, w.y), bottom = hm_max(bottom, w.y + w.height);
    }
    return (hm_window){left, top, right - left, bottom - top};
}

static void write_element(VSILFILE *file, const char *element, const char *text)
{
    char *escaped = CPLEscapeString(text, -1, CPLES_XML);
    VSIFPrintfL(file, "<%s>%s</%s>", element, escaped, element);
    CPLFree(escaped);
}

/* `band` counts from 0. The mask is 255 wherever a member has a value. */
static void write_sources(VSILFILE *file, const hm_mosaic_plan *plan, hm_window box, int band)
{
    for (const hm_mosaic_member *member = plan->members; member < plan->members + plan->count;
         member++) {
        const hm_window w = member->window;
        const char *kind = member->is_warped || band == MASK ? "ComplexSource" : "SimpleSource";
        const int index = band == MASK ? 0 : band;
        VSIFPrintfL(file, "<%s>", kind);
        write_element(file, "SourceFilename", member->name);
        VSIFPrintfL(file,
                    "<SourceBand>%d</SourceBand>"
                    "<SrcRect xOff='0' yOff='0' xSize='%d' ySize='%d'/>"
                    "<DstRect xOff='%d' yOff='%d' xSize='%d' ySize='%d'/>%s%s</%s>\n",
                    member->bands[index], (int)w.width, (int)w.height, (int)(w.x - box.x),
                    (int)(w.y - box.y), (int)w.width, (int)w.height,
                    member->is_warped ? "<NODATA>nan</NODATA>" : "",
                    band == MASK ? "<ScaleOffset>255</ScaleOffset><ScaleRatio>0</ScaleRatio>" : "",
                    kind);
    }
}

static void write_band(VSILFILE *file, const hm_mosaic_plan *plan, hm_window box, int band)
{
    static const char *const colours[] = {"red", "green", "blue", "nir"};
    GDALRasterBandH model = GDALGetRasterBand(plan->reference, plan->by_colour ? 1 : band + 1);
    VSIFPrintfL(file,
                "<VRTRasterBand dataType='%s' band='%d'><Scale>%.17g</Scale><Offset>%.17g</Offset>",
                GDALGetDataTypeName(GDALGetRasterDataType(model)), band + 1,
                GDALGetRasterScale(model, NULL), GDALGetRasterOffset(model, NULL));
    write_element(file, "Description",
                  plan->by_colour ? colours[band % HM_COUNT(colours)] : GDALGetDescription(model));
    if (!plan->by_colour)
        write_element(file, "ColorInterp",
                      GDALGetColorInterpretationName(GDALGetRasterColorInterpretation(model)));
    if (plan->bits < 8)
        VSIFPrintfL(file, "<Metadata domain='IMAGE_STRUCTURE'><MDI key='NBITS'>%d</MDI></Metadata>",
                    plan->bits);
    write_sources(file, plan, box, band);
    VSIFPrintfL(file, "</VRTRasterBand>\n");
}

bool hm_write_mosaic_vrt(const hm_mosaic_plan *plan, const char *path, hm_error *error)
{
    const hm_window box = hm_mosaic_box(plan);
    const double *t = plan->transform;
    VSILFILE *file = VSIFOpenL(path, "wb");
    if (!file)
        return hm_fail_gdal(error, "cannot make the mosaic");
    VSIFPrintfL(file, "<VRTDataset rasterXSize='%d' rasterYSize='%d'>", (int)box.width,
                (int)box.height);
    write_element(file, "SRS", plan->crs);
    VSIFPrintfL(file, "<GeoTransform>%.17g, %.17g, 0, %.17g, 0, %.17g</GeoTransform>\n",
                t[0] + (double)box.x * t[1], t[1], t[3] + (double)box.y * t[5], t[5]);
    for (int band = 0; band < plan->band_count; band++)
        write_band(file, plan, box, band);
    VSIFPrintfL(file, "<MaskBand><VRTRasterBand dataType='Byte'>");
    write_sources(file, plan, box, MASK);
    VSIFPrintfL(file, "</VRTRasterBand></MaskBand></VRTDataset>\n");
    return VSIFCloseL(file) == 0 || hm_fail_gdal(error, "cannot make the mosaic");
}
