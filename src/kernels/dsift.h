/* Dense SIFT as VLFeat defines it, with a flat window and bins of 4 pixels, on grey in 0..1.
 * It holds only constants, so that host and CUDA code can both use it.
 *
 * 1. gx and gy are half the central differences, y growing downwards; M = root(gx^2 + gy^2).
 * 2. With a = |gy| + EPSILON and r = (|gx| - a) / (|gx| + a), the gradient's angle from the x axis,
 *    in eighths of a turn, is n = 1 + (ANGLE_CUBIC r^2 + ANGLE_LINEAR) r. It is mirrored to 4 - n
 *    if gx < 0, and then to 8 - n if gy < 0.
 * 3. The orientation planes floor(n) and floor(n) + 1, modulo 8, share M linearly.
 * 4. Each plane is smoothed along x and y by the triangle 1 - |d| / 4, for |d| < 4.
 * 5. Value t + 8 i + 32 j of the pixel (x, y) is WEIGHT(i) WEIGHT(j) times the smoothed plane t
 *    at (x - 6 + 4 i, y - 6 + 4 j).
 * 6. The 128 values are divided by root(their sum of squares) + EPSILON, capped at CAP, and
 *    divided in that way again.
 *
 * root() is the square root, but 0 below LEAST_SQUARE. */
#ifndef HAMLET_KERNELS_DSIFT_H
#define HAMLET_KERNELS_DSIFT_H

enum {
    HM_DSIFT_ORIENTATIONS = 8,
    HM_DSIFT_BINS = 4,     /* along each side of a descriptor */
    HM_DSIFT_BIN_SIZE = 4, /* pixels between the centres of two bins */
    HM_DSIFT_OFFSET = 6,   /* from the pixel back to the centre of its first bin */
    HM_DSIFT_REACH = 10    /* the offset, 3 for the triangle and 1 for the gradient */
};

#define HM_DSIFT_EPSILON 0x1p-23f
#define HM_DSIFT_LEAST_SQUARE 1e-8f
#define HM_DSIFT_CAP 0.2f

/* VLFeat's cubic for the arctangent, from radians to eighths of a turn. */
#define HM_DSIFT_ANGLE_CUBIC (0.1821f * 1.27323954f)
#define HM_DSIFT_ANGLE_LINEAR (-0.9675f * 1.27323954f)

/* The mean over a bin's 7 pixels of a Gaussian of deviation 8 about the descriptor's centre. */
#define HM_DSIFT_OUTER_WEIGHT 0.744511994f
#define HM_DSIFT_INNER_WEIGHT 0.941549438f
#define HM_DSIFT_WEIGHT(bin)                                                                       \
    ((bin) == 0 || (bin) == 3 ? HM_DSIFT_OUTER_WEIGHT : HM_DSIFT_INNER_WEIGHT)

#endif
