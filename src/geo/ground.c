/* A pixel is measured by its two chords in geocentric space. A geodesic polygon's area is only good
 * to about 0.1 square metres, which is most of a pixel; chords also hold at the poles and across
 * the antimeridian. */
#include "geo/ground.h"

#include <math.h>
#include <string.h>

#include "geo/gdal_error.h"
#include "geo/reproject.h"

typedef struct chords {
    double across[3], down[3]; /* in metres */
} chords;

static void to_geocentric(const hm_frame *frame, double longitude, double latitude, double point[3])
{
    const double sine = sin(latitude * frame->radians), cosine = cos(latitude * frame->radians);
    const double radius = frame->semi_major / sqrt(1 - frame->eccentricity_squared * sine * sine);
    point[0] = radius * cosine * cos(longitude * frame->radians);
    point[1] = radius * cosine * sin(longitude * frame->radians);
    point[2] = fabs(latitude * frame->radians) < M_PI_2 + 1e-9
                   ? radius * (1 - frame->eccentricity_squared) * sine
                   : NAN;
}

static chords measure(const hm_frame *frame, double x, double y)
{
    if (!frame->crs)
        return (chords){{frame->pixel_size, 0, 0}, {0, frame->pixel_size, 0}};
    double xs[] = {x - 0.5, x + 0.5, x, x}, ys[] = {y, y, y - 0.5, y + 0.5}, points[4][3];
    CPLPushErrorHandler(CPLQuietErrorHandler);
    hm_frame_to_crs(frame, 4, xs, ys);
    hm_transform_points(frame->to_angles, 4, xs, ys);
    CPLPopErrorHandler();
    for (int i = 0; i < 4; i++) {
        if (frame->to_angles) {
            to_geocentric(frame, xs[i], ys[i], points[i]);
        } else {
            const double unit = OSRIsLocal(frame->crs) ? OSRGetLinearUnits(frame->crs, NULL) : NAN;
            memcpy(points[i], (double[]){xs[i] * unit, ys[i] * unit, 0}, sizeof points[i]);
        }
    }
    chords c;
    for (int i = 0; i < 3; i++)
        c.across[i] = points[1][i] - points[0][i], c.down[i] = points[3][i] - points[2][i];
    return c;
}

static double area_of(const chords *c)
{
    double squared = 0;
    for (int i = 0, j = 1; i < 3; i++, j = (j + 1) % 3)
        squared += pow(c->across[i] * c->down[j] - c->across[j] * c->down[i], 2);
    return isnormal(squared) ? sqrt(squared) : NAN;
}

static double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

double hm_ground_pixel_area(const hm_frame *frame, double x, double y)
{
    const chords c = measure(frame, x, y);
    return area_of(&c);
}

bool hm_ground_metres(const hm_frame *frame, double x, double y, double to_metres[6])
{
    const chords c = measure(frame, x, y);
    double *m = to_metres;
    m[1] = sqrt(dot(c.across, c.across)), m[2] = dot(c.across, c.down) / m[1];
    m[4] = 0, m[5] = area_of(&c) / m[1];
    m[0] = -m[1] * x - m[2] * y, m[3] = -m[5] * y;
    return isnormal(m[5]);
}

/* The y of the ellipsoid's cylindrical equal-area projection, in metres. */
static double equal_area_y(const hm_frame *frame, double sine)
{
    const double e2 = frame->eccentricity_squared, e = sqrt(e2);
    return frame->semi_major * (1 - e2) / 2 *
           (sine / (1 - e2 * sine * sine) + (e > 0 ? atanh(e * sine) / e : sine));
}

static void to_equal_area(const void *context, int count, double *x, double *y)
{
    const hm_frame *frame = context;
    hm_transform_points(frame->to_angles, count, x, y);
    for (int i = 0; i < count; i++) {
        x[i] *= frame->radians * frame->semi_major;
        y[i] = equal_area_y(frame, sin(y[i] * frame->radians));
    }
}

static double area_within(const hm_frame *frame, OGRGeometryH polygon, double tolerance)
{
    const hm_projection projection = {
        to_equal_area,         frame, tolerance, frame->period, 2 * M_PI * frame->semi_major,
        equal_area_y(frame, 1)};
    OGRGeometryH moved = hm_reproject(polygon, &projection);
    const double area = moved ? OGR_G_Area(moved) : NAN;
    OGR_G_DestroyGeometry(moved);
    return area;
}

double hm_ground_area(const hm_frame *frame, OGRGeometryH multipolygon)
{
    double sum = 0;
    for (int i = 0; i < OGR_G_GetGeometryCount(multipolygon); i++) {
        OGRGeometryH polygon = OGR_G_GetGeometryRef(multipolygon, i);
        const double rough = area_within(frame, polygon, 1000);
        sum += isnan(rough) ? NAN : area_within(frame, polygon, 1e-4 + 1e-6 * sqrt(rough));
    }
    return sum;
}

double hm_ground_pixel_size(GDALDatasetH dataset)
{
    hm_gdal_error_state state;
    hm_silence_gdal(&state);
    hm_frame frame;
    hm_error ignored;
    const double area = hm_frame_open(&frame, dataset, 0, &ignored)
                            ? hm_ground_pixel_area(&frame, frame.width / 2.0, frame.height / 2.0)
                            : NAN;
    hm_frame_close(&frame);
    hm_end_silence(&state);
    return isnan(area) ? 0 : sqrt(area);
}
