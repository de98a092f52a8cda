/* Reading the squares of `hamlet sample --squares`, once people have counted them. */
#ifndef HAMLET_LEARN_COUNT_SQUARE_FILES_H
#define HAMLET_LEARN_COUNT_SQUARE_FILES_H

#include "geo/frame.h"
#include "geo/geometry.h"

/* The numbers of a square. */
enum {
    HM_SQUARE_ID,
    HM_SQUARE_WEIGHT,
    HM_SQUARE_COUNT, /* NaN if it has not been counted */
    HM_SQUARE_AREA,  /* that was seen when it was drawn */
    HM_SQUARE_SIZE,  /* these two are as in hm_drawn_square */
    HM_SQUARE_CUTOFF,
    HM_SQUARE_DRAW, /* these two are of its sample: hm_square_sample's number and area */
    HM_SQUARE_FRAME,
    HM_SQUARE_NUMBERS
};
extern const char *const hm_square_fields[HM_SQUARE_NUMBERS];

typedef struct hm_sample_square {
    double numbers[HM_SQUARE_NUMBERS];
    OGRGeometryH shape;     /* a MultiPolygon, in the frame's pixels */
    OGRGeometryH buildings; /* a collection, likewise: its clicks, and footprints that meet it */
    int clicks;             /* inside it; a count that was typed need not be this */
} hm_sample_square;

/* Start from zeroes. They are in the order of their draws and ids. */
typedef struct hm_sample_squares {
    hm_sample_square *list;
    size_t count, capacity;
    bool are_labels; /* and no sample, so that their other numbers may be missing */
} hm_sample_squares;

/* Whether a file, or any in a folder, has a layer of such squares. */
bool hm_holds_squares(const char *name);

/* Adds those of a file, or of each such file in a folder. Copies of one square become one. */
bool hm_read_squares(hm_sample_squares *squares, const char *name, const hm_frame *frame,
                     hm_error *error);
void hm_sample_squares_free(hm_sample_squares *squares);

#endif
