/* A small picture of some imagery, made from its tiles as they are decoded for other work. */
#ifndef HAMLET_SOURCE_THUMBNAIL_H
#define HAMLET_SOURCE_THUMBNAIL_H

#include "source/selection.h"

typedef struct hm_thumbnail_pixel {
    float colours[3]; /* in the imagery's own units */
    enum { HM_PIXEL_PENDING, HM_PIXEL_SEEN, HM_PIXEL_UNSEEN } state;
} hm_thumbnail_pixel;

/* For free(). */
typedef struct hm_thumbnail {
    hm_window window; /* of the imagery */
    int64_t step;     /* its pixels along one of the thumbnail's */
    int width, height;
    hm_thumbnail_pixel pixels[];
} hm_thumbnail;

/* It has at most `side` pixels each way. */
hm_thumbnail *hm_thumbnail_create(hm_window window, int side, hm_error *error);

/* Takes a tile of hm_pixel_stage(). Each pixel is made from one tile alone, so tiles may come in
 * any order, again, and from several threads at once. */
bool hm_thumbnail_add(hm_thumbnail *thumbnail, const hm_selection *selection, const hm_view *tile,
                      hm_error *error);

/* Reads the tiles that have not come. */
bool hm_thumbnail_complete(hm_thumbnail *thumbnail, hm_source *source,
                           const hm_selection *selection, hm_error *error);

#endif
