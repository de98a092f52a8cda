/* The scheduler's insides: a tile's state, and the computing of a batch, which is one tile or a
 * few neighbours in a row. Only this folder uses it. */
#ifndef HAMLET_TILES_BATCH_H
#define HAMLET_TILES_BATCH_H

#include "tiles/cache.h"
#include "tiles/tile.h"
#include "tiles/uses.h"
#include "tiles/workers.h"

struct hm_tile {
    hm_entry entry;
    hm_job job;
    enum {
        HM_SEEKING,
        HM_QUEUED,
        HM_RUNNING,
        HM_READY,
        HM_FAILED
    } state; /* seeking: to be looked for on disk */
    int references;
    hm_view view;
    char *failure; /* the message; NULL if there was no memory for it */

    /* Until it is ready or has failed. */
    hm_stage *stage;
    const struct hm_disk_cache *disk;
    hm_tile **inputs; /* those of each of the stage's inputs in turn */
    size_t input_count, inputs_done;
    hm_list waiting; /* the jobs of tiles whose next input this is */

    bool transient, cheap, fleeting, wholly_read, awaited;
    int64_t held_for; /* the last step, in holds.c, so that it is held once for each */
    int holds[2];     /* among its references, by whether it is wanted soon */
    hm_uses uses;
};

static inline bool hm_tile_is_done(const hm_tile *tile)
{
    return tile->state == HM_READY || tile->state == HM_FAILED;
}

/* The columns and rows of the tiles that it needs of one of its stage's inputs. */
hm_window hm_tiles_needed_of(const hm_tile *tile, int input);

/* Sets the error of a tile that has failed, and is false. */
bool hm_tile_failure(const hm_tile *tile, hm_error *error);

/* Gives a tile its memory, unless it has it. */
bool hm_tile_allocate(hm_tile *tile, hm_error *error);

/* With the lock held: whether all of a tile's inputs are ready or have failed. */
bool hm_tile_has_inputs(hm_tile *tile);

typedef struct hm_batch {
    hm_tile *tiles[HM_MAX_BATCH]; /* from left to right */
    int count;
} hm_batch;

/* With the lock held, for a tile that has its inputs: the batch of it and the queued neighbours
 * that have theirs. False if waiting would let more of them join. */
bool hm_gather_batch(hm_tile *tile, hm_batch *batch);

/* Without the lock: fills the batch's tiles. */
bool hm_compute_batch(const hm_batch *batch, hm_error *error);

#endif
