/* A stage is a lazy raster on a fixed tile grid. It says which window of its input a tile needs
 * and fills the tile; the scheduler does the rest. A product is a chain of stages. */
#ifndef HAMLET_TILES_STAGE_H
#define HAMLET_TILES_STAGE_H

#include "base/error.h"
#include "base/region.h"
#include "base/sha256.h"
#include "kernels/device.h"

HM_BEGIN_C

typedef struct hm_stage hm_stage;

/* A stage has a main input, number 0, and may have side inputs after it. */
enum { HM_MAX_INPUTS = 3 };

typedef struct hm_stage_type {
    const char *name;
    /* The input that a tile needs; it may reach past the edge. NULL: the tile and its halo. */
    hm_window (*needs)(const hm_stage *stage, hm_window tile);
    /* The same for a side input, by its number. NULL: the tile's own window. */
    hm_window (*needs_of_side)(const hm_stage *stage, int input, hm_window tile);
    /* Fills all of `tile`, from a region for each input. It runs on any thread, for several tiles
     * at once. The lane is on the stage's device; NULL if it has none. */
    bool (*compute)(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                    const hm_view *tile, hm_error *error);
    /* Frees what the stage owns, but neither it nor its input. May be NULL; runs on any thread. */
    void (*destroy)(hm_stage *stage);
    /* Of a stage that reads files: whether its pixels are still those that its key stands for.
     * Tiles made from them go to disk only after this is true. May be NULL; runs on any thread. */
    bool (*is_current)(hm_stage *stage);
    bool transient; /* a tile leaves the cache once the next stages have no more use for it */
    bool cheap;     /* likewise once it is read: reusing its memory saves more than keeping it */
    bool costly;    /* its tiles are worth keeping in HAMLET_CACHE_DIR */
    bool uses_uncounted; /* its use of a transient tile does not count towards the last one */
} hm_stage_type;

enum { HM_MAX_BATCH = 8 };

/* The first member of each kind of stage. It does not change once a tile has been asked for. */
struct hm_stage {
    const hm_stage_type *type;
    hm_stage *input; /* NULL for the stage that reads the source */
    hm_stage *sides[HM_MAX_INPUTS - 1];
    hm_device *device; /* NULL if it runs no kernel and needs no lane */
    int64_t width, height;
    int64_t tile_width, tile_height;
    int64_t halo;  /* the input's pixels that a tile needs on every side, if `needs` is NULL */
    int64_t shift; /* the grid starts this far above and left of pixel 0, 0 */
    int planes;
    size_t item_size;
    /* Up to this many neighbours in a row may be computed in one call, as one wide tile. Only for
     * a stage whose bits do not depend on the tile's shape. At most HM_MAX_BATCH. */
    int batch;
    int most_running; /* how many of its tiles may be computed at once; 0 for any number */
    bool masked;
    bool serial;   /* one worker makes its tiles, one at a time, in the order of asking */
    hm_digest key; /* stages of equal key and shape share their tiles, process-wide */
    bool durable;  /* the key means the same in another process */

    /* A stage that reads a source sets these, and the stages after it inherit them. */
    bool slow_to_check;   /* is_current() costs too much to call for each tile */
    int seconds_to_close; /* seconds that closing waits for its tiles, if more than usual */
    /* A serial stage that points to itself here has its tiles made by the thread that reads. */
    const hm_stage *source_on_caller;

    int references;
    const void *worker;                 /* the scheduler's: who makes the tiles of a serial stage */
    struct hm_unconfirmed *unconfirmed; /* the disk cache's: tiles that await is_current() */
    hm_digest identity; /* the scheduler's: the key and shape together, once `sealed` */
    bool sealed;
    int unfinished, running; /* the scheduler's: counts of its tiles */
};

/* Makes a stage of `size` zeroed bytes, with one plane and its input's size and tile size; the
 * caller sets the rest. It takes over the reference to `input`, also on failure. */
void *hm_stage_create(const hm_stage_type *type, size_t size, hm_stage *input, hm_error *error);

/* Adds the next side input, and takes over the reference to it. The key then depends on it. */
void hm_stage_add_side(hm_stage *stage, hm_stage *side);

/* The input of that number, or NULL. */
static inline hm_stage *hm_stage_input(const hm_stage *stage, int input)
{
    return input == 0 ? stage->input : input < HM_MAX_INPUTS ? stage->sides[input - 1] : NULL;
}

/* The key starts from the input's and the type's name. Add all else that the tiles depend on:
 * options, the model's hash, the device's name. */
void hm_stage_add_to_key(hm_stage *stage, const char *format, ...) HM_PRINTF(2);

/* Stages are counted references, and may outlive the product that made them. */
hm_stage *hm_stage_retain(hm_stage *stage);
void hm_stage_release(hm_stage *stage);

static inline hm_window hm_stage_extent(const hm_stage *stage)
{
    const hm_window extent = {0, 0, stage->width, stage->height};
    return extent;
}

/* The columns and rows of the tiles that a window meets, and the pixels of one tile. */
hm_window hm_stage_tiles_in(const hm_stage *stage, hm_window window);
hm_window hm_stage_tile_window(const hm_stage *stage, int64_t column, int64_t row);

/* The window of an input that a tile needs, cut at the input's edge. */
hm_window hm_stage_needs(const hm_stage *stage, int input, hm_window window);

/* A `needs_of_side` for a side on the main input's grid, of which a tile needs the same window. */
hm_window hm_needs_as_main(const hm_stage *stage, int input, hm_window tile);

/* Whether the source behind its main input is decoded from edge to edge, whatever part is wanted.
 */
static inline bool hm_source_comes_in_rows(const hm_stage *stage)
{
    while (stage->input)
        stage = stage->input;
    return stage->serial ? !stage->source_on_caller : 2 * stage->tile_width > stage->width;
}

/* Asks is_current() of them and of all the stages that they are made from. */
bool hm_stages_are_current(hm_stage *const *stages, int count);

/* The memory that so many of its pixels take. */
size_t hm_stage_bytes(const hm_stage *stage, int64_t pixels);

HM_END_C
#endif
