/* Projected spatial rich features (Holub and Fridrich, 2013; Ker, 2014).
 *
 * Thirty filters give an image's residuals. A plane is one residual, or the least or greatest of a
 * few. Each plane is correlated with random kernels and their mirror images, and a unit counts the
 * projections of its planes in one short histogram for each kernel. */
#ifndef HAMLET_KERNELS_PSRM_H
#define HAMLET_KERNELS_PSRM_H

#include <stdint.h>

#include "kernels/device.h"

HM_BEGIN_C

enum {
    HM_PSRM_FILTERS = 30,
    HM_PSRM_FILTER_SIDE = 5,
    HM_PSRM_SET = 5, /* the most residuals in a plane */
    HM_PSRM_PLANES = 168,
    HM_PSRM_UNITS = 45,
    HM_PSRM_PROJECTIONS = 55, /* the most kernels of a unit */
    HM_PSRM_KERNEL_SIDE = 8,
    HM_PSRM_SHARED_SIDE = 4,
    HM_PSRM_MIRRORS = 4,
    HM_PSRM_BINS = 6,           /* of floor(projection / bin width), from -3 to 2 */
    HM_PSRM_FEATURES = 234,     /* for each projection */
    HM_PSRM_LARGEST_PART = 256, /* along a side */
    HM_PSRM_HALO = HM_PSRM_FILTER_SIDE + HM_PSRM_KERNEL_SIDE - 2
};

typedef enum hm_psrm_variant { HM_PSRM_SHARED, HM_PSRM_REFERENCE } hm_psrm_variant;

typedef struct hm_psrm_settings {
    hm_psrm_variant variant;
    int projections; /* 1 to HM_PSRM_PROJECTIONS */
    double step;     /* positive */
} hm_psrm_settings;

/* A correlation mask. A small one lies in the top left corner. */
typedef struct hm_psrm_filter {
    int8_t weights[HM_PSRM_FILTER_SIDE][HM_PSRM_FILTER_SIDE];
} hm_psrm_filter;

typedef struct hm_psrm_plane {
    uint8_t filters[HM_PSRM_SET]; /* a smaller set repeats its last filter */
    bool least;                   /* the least of the residuals, or else the greatest */
    uint8_t shrink;               /* the plane is this much narrower and shorter than the image */
    uint8_t units[2];             /* whose kernels project it as they are, and whose transposed */
    uint8_t bins[HM_PSRM_BINS];   /* the unit's bin for each of the plane's */
} hm_psrm_plane;

typedef struct hm_psrm_unit {
    int seed;
    int first, bins; /* bin b of kernel k is feature first + k bins + b */
    double bin_width;
} hm_psrm_unit;

/* Units are in the order of their features. */
typedef struct hm_psrm_tables {
    hm_psrm_settings settings;
    hm_psrm_filter filters[HM_PSRM_FILTERS];
    hm_psrm_plane planes[HM_PSRM_PLANES];
    hm_psrm_unit units[HM_PSRM_UNITS];
} hm_psrm_tables;

void hm_psrm_make_tables(hm_psrm_settings settings, hm_psrm_tables *tables);

/* Such as "s1_minmax22h_k1_b1": the submodel, then the kernel and the bin, both from 1. */
void hm_psrm_feature_name(int projections, int feature, char *name, size_t size);

/* The weights lie in the top left corner, among zeros. A projection falls in the plane's bin
 * 3 + floor(projection / bin width + bias), or in none. */
typedef struct hm_psrm_kernel {
    int rows, columns;
    double weights[HM_PSRM_KERNEL_SIDE][HM_PSRM_KERNEL_SIDE];
    double bias;
} hm_psrm_kernel;

/* The kernels of a seed, as published: of unit length and with no bias. */
void hm_psrm_draw_kernels(hm_psrm_variant variant, int seed, int count, hm_psrm_kernel *kernels);

/* A unit's kernels as a back end applies them: as they are in kernels[0], transposed in kernels[1],
 * and proof against the rounding of single precision where projections lie on the edges of bins. */
void hm_psrm_unit_kernels(const hm_psrm_tables *tables, int unit,
                          hm_psrm_kernel kernels[2][HM_PSRM_PROJECTIONS]);

/* How often each distinct mirror image occurs among a kernel's four. It counts only once. */
static inline int hm_psrm_repeats(const hm_psrm_kernel *kernel)
{
    return (kernel->rows == 1 ? 2 : 1) * (kernel->columns == 1 ? 2 : 1);
}

/* A rectangle of an image. It owns the projections whose top left pixel lies in it, so the counts
 * of an image are the sum of its parts'. */
typedef struct hm_psrm_part {
    int columns, rows;     /* 1 to HM_PSRM_LARGEST_PART */
    int width, height;     /* with HM_PSRM_HALO more to the right and below, if the image has it */
    const uint8_t *pixels; /* width x height, dense */
} hm_psrm_part;

/* Tables and kernels in a device's own layout. Any number of lanes may share one. */
typedef struct hm_psrm_plan hm_psrm_plan;

typedef struct hm_psrm_kernels {
    hm_psrm_plan *(*plan)(hm_lane *lane, hm_psrm_settings settings, hm_error *error);
    void (*free_plan)(hm_psrm_plan *plan); /* on any thread; takes NULL */
    /* Writes a part's HM_PSRM_FEATURES x projections counts. */
    bool (*count)(hm_lane *lane, const hm_psrm_plan *plan, const hm_psrm_part *part,
                  uint32_t *counts, hm_error *error);
} hm_psrm_kernels;

HM_END_C
#endif
