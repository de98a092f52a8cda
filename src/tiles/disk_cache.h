/* Tiles that outlive the process, in HAMLET_CACHE_DIR. Any thread, of any process, may call. */
#ifndef HAMLET_TILES_DISK_CACHE_H
#define HAMLET_TILES_DISK_CACHE_H

#include "tiles/cache.h"

typedef struct hm_disk_cache hm_disk_cache;

/* The cache that the config options name, or NULL if they name none. It lasts for the process.
 * A folder that cannot be made is an error. */
bool hm_disk_cache_configured(const hm_disk_cache **cache, hm_error *error);

/* False if the tile is not there, or is damaged. */
bool hm_disk_load(const hm_disk_cache *cache, const hm_tile_name *name, void *data, size_t size);

/* Tiles that cannot be written cost one warning, which the reader's thread raises. */
void hm_disk_cache_warn(const hm_disk_cache *cache);
void hm_disk_store(const hm_disk_cache *cache, const hm_tile_name *name, const void *data,
                   size_t size);

#endif
