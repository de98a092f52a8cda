/* The process-wide table of tiles, and the memory of those that nobody is using.
 * Every function is called with the pool's lock held. */
#ifndef HAMLET_TILES_CACHE_H
#define HAMLET_TILES_CACHE_H

#include "base/list.h"
#include "tiles/stage.h"

typedef struct hm_tile_name {
    hm_digest stage;
    int64_t column, row;
} hm_tile_name;

/* The cache's part of a tile: the first member of a block from malloc(). */
typedef struct hm_entry {
    hm_tile_name name;
    void *data;
    size_t size;
    struct hm_entry *next; /* in its bucket */
    hm_link link;          /* on an LRU list, while nobody uses it */
    uint64_t read;         /* the last read that left it unfinished */
} hm_entry;

/* The LRU lists of idle tiles. Spent ones are evicted first, and unfinished ones last. */
typedef enum hm_lru {
    HM_SPENT, /* the next stage has had all that it needs of them; they get a small share */
    HM_ORDINARY,
    HM_UNFINISHED, /* a reader is part-way through them */
    HM_LRU_LISTS
} hm_lru;

/* Marks the start of a read, and sets how much the idle tiles may take. */
void hm_cache_begin_read(size_t limit);

hm_entry *hm_cache_find(const hm_tile_name *name);
void hm_cache_take(hm_entry *entry); /* takes it off its LRU list, if it is on one */
void hm_cache_insert(hm_entry *entry);
void hm_cache_forget(hm_entry *entry); /* later searches miss it; it may not be in the table */

/* For an entry that nobody uses any more. Keeping it may evict it or others. */
void hm_cache_keep(hm_entry *entry, hm_lru lru);
void hm_cache_destroy(hm_entry *entry);

/* The memory of a destroyed tile of that size, or NULL. Page faults on fresh memory
 * cost more than decoding a tile into it. */
void *hm_cache_reuse(size_t size);

#endif
