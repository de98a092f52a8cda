/* Stages whose results can be worked out by hand, and a host for them that is not GDAL. */
#ifndef HAMLET_TESTS_ENGINE_TOY_STAGE_H
#define HAMLET_TESTS_ENGINE_TOY_STAGE_H

#include <stdatomic.h>

#include "tiles/scan.h"

enum { TOY_SIDE = 4, TOY_COLUMNS = 8, TOY_ROWS = 3 }; /* pixels of a tile; tiles of a raster */

/* What the toy host answers. */
extern hm_settings toy_settings;
void toy_install_host(void);

/* With no input, pixel x, y is toy_value(x, y). Otherwise it is the sum of the main input within
 * the halo, plus the pixel of each side input. */
typedef struct toy {
    hm_stage stage;
    atomic_int calls, pixels, widest;
    atomic_int failing_column; /* -1 for none */
    atomic_bool held;          /* while it is, tiles start but do not end */
    atomic_bool changed;       /* is_current() is false */
    atomic_uintptr_t thread;   /* of the first call */
    atomic_bool other_threads; /* have made calls too */
    hm_stage *inner;           /* if not NULL, each call reads all of this stage first */
} toy;

int32_t toy_value(int64_t x, int64_t y);

/* Toys of equal names share their tiles. It takes over the reference to `input`, which may be NULL.
 */
toy *toy_create(const char *name, toy *input, int halo);
toy *toy_create_transient(const char *name);

/* Scans a window, and compares each pixel that it visits with the right one. */
bool toy_read(toy *self, hm_window window, const hm_progress *progress, hm_error *error);

/* Waits for its tiles, and releases it. */
void toy_end(toy *self);

#endif
