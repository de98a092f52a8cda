#include "tiles/cache.h"

#include <stdlib.h>
#include <string.h>

#include "tiles/workers.h"

enum { BUCKETS = 1 << 16, SPARES = 512, ENTRY_OVERHEAD = 256, SPENT_SHARE = 8, SPARE_SHARE = 16 };

enum { LEAST_SPARE = 1 << 16 }; /* smaller tiles would only push the large ones out */

static hm_entry *buckets[BUCKETS];
static hm_list lists[HM_LRU_LISTS];
static size_t listed_bytes[HM_LRU_LISTS], limit;
static uint64_t reads;
static int generation;

static struct spare {
    void *data;
    size_t size;
} spares[SPARES];
static size_t spare_count, spare_size;

static hm_entry **bucket_of(const hm_tile_name *name)
{
    /* A forked child starts with an empty table: the parent's tiles may be half made. */
    if (generation != hm_fork_generation()) {
        generation = hm_fork_generation();
        memset(buckets, 0, sizeof buckets);
    }
    uint64_t hash;
    memcpy(&hash, name->stage.bytes, sizeof hash);
    hash +=
        (uint64_t)name->column * 0x9E3779B97F4A7C15u + (uint64_t)name->row * 0xC2B2AE3D27D4EB4Fu;
    return &buckets[(hash >> 40) % BUCKETS];
}

void hm_cache_take(hm_entry *entry)
{
    if (!entry->link.list)
        return;
    listed_bytes[entry->link.list - lists] -= entry->size + ENTRY_OVERHEAD;
    hm_list_remove(&entry->link);
}

static void put_on(hm_entry *entry, hm_lru lru)
{
    hm_list_append(&lists[lru], &entry->link);
    listed_bytes[lru] += entry->size + ENTRY_OVERHEAD;
}

static hm_entry *oldest(hm_lru lru)
{
    return lists[lru].first ? HM_CONTAINER(hm_entry, link, lists[lru].first) : NULL;
}

hm_entry *hm_cache_find(const hm_tile_name *name)
{
    hm_entry *entry = *bucket_of(name);
    while (entry && memcmp(&entry->name, name, sizeof *name) != 0)
        entry = entry->next;
    return entry;
}

void hm_cache_insert(hm_entry *entry)
{
    hm_entry **bucket = bucket_of(&entry->name);
    entry->next = *bucket;
    *bucket = entry;
}

void hm_cache_forget(hm_entry *entry)
{
    hm_entry **place = bucket_of(&entry->name);
    while (*place && *place != entry)
        place = &(*place)->next;
    if (*place)
        *place = entry->next;
}

static void *take_spare(size_t index)
{
    void *data = spares[index].data;
    spare_size -= spares[index].size;
    memmove(spares + index, spares + index + 1, (--spare_count - index) * sizeof *spares);
    return data;
}

void *hm_cache_reuse(size_t size)
{
    for (size_t i = spare_count; i-- > 0;)
        if (spares[i].size == size)
            return take_spare(i);
    return NULL;
}

void hm_cache_destroy(hm_entry *entry)
{
    hm_cache_take(entry);
    hm_cache_forget(entry);
    if (entry->size < LEAST_SPARE) {
        free(entry->data);
    } else if (entry->data) {
        spares[spare_count++] = (struct spare){entry->data, entry->size};
        spare_size += entry->size;
    }
    while (spare_count == SPARES || spare_size > limit / SPARE_SHARE)
        free(take_spare(0));
    free(entry);
}

static void evict(void)
{
    while (listed_bytes[HM_SPENT] > limit / SPENT_SHARE)
        hm_cache_destroy(oldest(HM_SPENT));
    static const hm_lru order[] = {HM_SPENT, HM_ORDINARY, HM_UNFINISHED};
    for (size_t i = 0; i < HM_COUNT(order); i++)
        while (oldest(order[i]) &&
               listed_bytes[HM_SPENT] + listed_bytes[HM_ORDINARY] + listed_bytes[HM_UNFINISHED] >
                   limit)
            hm_cache_destroy(oldest(order[i]));
}

void hm_cache_keep(hm_entry *entry, hm_lru lru)
{
    entry->read = reads;
    put_on(entry, lru);
    evict();
}

void hm_cache_begin_read(size_t new_limit)
{
    limit = new_limit;
    /* A reader that moved on has abandoned the tiles that it left unfinished. */
    for (hm_entry *entry; (entry = oldest(HM_UNFINISHED)) && entry->read < reads;) {
        hm_cache_take(entry);
        put_on(entry, HM_ORDINARY);
    }
    reads++;
    evict();
}
