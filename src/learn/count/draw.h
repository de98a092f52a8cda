/* A probability sample of squares of a density, for people to count the buildings in.
 *
 * The seen land is cut into squares, which are quartered where the map has many buildings. They are
 * drawn by priority sampling (Duffield, Lund and Thorup, "Sampling to estimate arbitrary subset
 * sums"): each gets a random key, smaller for a greater size, and the least keys are kept. So the
 * first squares of a sample are the smaller sample of the same seed. */
#ifndef HAMLET_LEARN_COUNT_DRAW_H
#define HAMLET_LEARN_COUNT_DRAW_H

#include "maps/map.h"

enum { HM_WIDEST_SQUARE = 32 }; /* cells */

enum { HM_ALL_SIZES = 10000 }; /* so that a spreadsheet shows enough of their digits */

typedef struct hm_drawn_square {
    double key;
    hm_window cells;
    uint32_t seen[HM_WIDEST_SQUARE]; /* a bit for each cell of each row */
    double mapped, area;             /* of those cells: buildings, and square metres */
    double size;                     /* the map's sizes add up to HM_ALL_SIZES */
    double cutoff;                   /* the next square's key */
} hm_drawn_square;

typedef struct hm_square_sample {
    hm_drawn_square *squares; /* by rising key; for free() */
    size_t count;             /* fewer than were wanted only if these are all the map has */
    int number;               /* tells this draw from those of other seeds and maps */
    double area;              /* of all the land that had a chance */
} hm_square_sample;

/* A square's chance to be in a sample, by the cutoff of that sample's last square. */
static inline double hm_square_chance(double size, double cutoff)
{
    return fmin(size * cutoff, 1);
}

/* Start the sample from zeroes. */
bool hm_draw_squares(hm_map *density, size_t wanted, uint64_t seed, hm_square_sample *sample,
                     const hm_progress *progress, hm_error *error);

/* The seen part of a square, as a MultiPolygon in cells, for the caller. NULL if GEOS fails. */
OGRGeometryH hm_seen_part(const hm_drawn_square *square);

#endif
