/* Tiles that outlive the process, in HAMLET_CACHE_DIR. Any thread, of any process, may call. */
#ifndef HAMLET_TILES_DISK_CACHE_H
#define HAMLET_TILES_DISK_CACHE_H

#include "tiles/cache.h"

/* Raise this when a change alters the bits of any tile or partial result within a release. */
#define HM_MATHS_VERSION HM_VERSION " 9"

typedef struct hm_disk_cache hm_disk_cache;

/* The cache in a folder that exists, by its absolute path. It lasts for the process. */
const hm_disk_cache *hm_disk_cache_at(const char *folder, size_t cap, hm_error *error);

bool hm_disk_has(const hm_disk_cache *cache, const hm_tile_name *name);

/* False if the tile is not there, or is damaged. */
bool hm_disk_load(const hm_disk_cache *cache, const hm_tile_name *name, void *data, size_t size);

/* Keeps a tile of the stage, once hm_stages_are_current() has confirmed that. Where checks are
 * slow, tiles wait for the next one. Tiles that cannot be written cost one warning. */
void hm_disk_store(const hm_disk_cache *cache, hm_stage *stage, const hm_tile_name *name,
                   const void *data, size_t size);

/* For a stage that is being destroyed: checks and keeps the tiles that are waiting. */
void hm_disk_commit(hm_stage *stage);

#endif
