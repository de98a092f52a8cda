/* How much use the later stages still have for a tile. All of it needs the workers' lock. */
#ifndef HAMLET_TILES_USES_H
#define HAMLET_TILES_USES_H

#include "tiles/tile.h"

/* For two stages at a time, such as a network and a texture that read one source. Starts zeroed. */
typedef struct hm_uses {
    uint64_t stages[2]; /* the start of each one's identity */
    int64_t left[2];
} hm_uses;

/* A tile calls these when it has asked for its inputs, and when it has been made from them. */
void hm_announce_uses(const hm_tile *user);
void hm_count_down_uses(const hm_tile *user);

/* Whether it has had users, and none is left. */
static inline bool hm_is_spent(const hm_uses *uses)
{
    return uses->stages[0] != 0 && uses->left[0] == 0 && uses->left[1] == 0;
}

#endif
