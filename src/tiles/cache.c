#include "tiles/cache.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_conv.h>

#include "tiles/pool.h"

enum { BUCKETS = 1 << 16, SPARES = 64, ENTRY_OVERHEAD = 256, SPENT_SHARE = 8, SPARE_SHARE = 16 };

static hm_entry *buckets[BUCKETS];
static hm_list shelves[HM_SHELVES];
static size_t shelved[HM_SHELVES], limit;
static uint64_t reads;
static int generation;

static struct spare {
    void *data;
    size_t size;
} spares[SPARES];
static size_t spare_count, spare_size;

bool hm_config_size(const char *key, const char *fallback, size_t *size, hm_error *error)
{
    static const char units[] = "BKMGT";
    const char *text = CPLGetConfigOption(key, fallback);
    char *unit;
    double value = CPLStrtod(text, &unit);
    bool ok = unit != text && value >= 0;
    unit += strspn(unit, " ");
    const char *letter = *unit ? strchr(units, *unit & ~0x20) : NULL;
    if (*unit == '\0')
        value *=
            value < 100000 ? 1 << 20 : 1; /* as GDAL has it: megabytes, unless that is absurd */
    else if (EQUAL(unit, "%") && value <= 100)
        value *= (double)CPLGetUsablePhysicalRAM() / 100;
    else if (letter && *letter && (!unit[1] || EQUAL(unit + 1, "B") || EQUAL(unit + 1, "iB")))
        value *= (double)(1ull << 10 * (letter - units));
    else
        ok = false;
    *size = ok && value < 0x1p62 ? (size_t)value : SIZE_MAX / 2;
    return ok || hm_fail(error,
                         "%s=%.200s is not valid: give megabytes (512), a size with its unit "
                         "(2GB) or a share of the memory (10%%)",
                         key, text);
}

bool hm_cache_limit(size_t *size, hm_error *error)
{
    return hm_config_size("HAMLET_CACHEMAX", "1GB", size, error);
}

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

static void unshelve(hm_entry *entry)
{
    if (!entry->link.list)
        return;
    shelved[entry->link.list - shelves] -= entry->size + ENTRY_OVERHEAD;
    hm_list_remove(&entry->link);
}

static void put_on(hm_entry *entry, hm_shelf shelf)
{
    hm_list_append(&shelves[shelf], &entry->link);
    shelved[shelf] += entry->size + ENTRY_OVERHEAD;
}

static hm_entry *oldest(hm_shelf shelf)
{
    return shelves[shelf].first ? HM_CONTAINER(hm_entry, link, shelves[shelf].first) : NULL;
}

hm_entry *hm_cache_find(const hm_tile_name *name)
{
    for (hm_entry *entry = *bucket_of(name); entry; entry = entry->next) {
        if (memcmp(&entry->name, name, sizeof *name) == 0) {
            unshelve(entry);
            return entry;
        }
    }
    return NULL;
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
    unshelve(entry);
    hm_cache_forget(entry);
    if (entry->data) {
        spares[spare_count++] = (struct spare){entry->data, entry->size};
        spare_size += entry->size;
    }
    while (spare_count == SPARES || spare_size > limit / SPARE_SHARE)
        free(take_spare(0));
    free(entry);
}

static void evict(void)
{
    while (shelved[HM_SPENT] > limit / SPENT_SHARE)
        hm_cache_destroy(oldest(HM_SPENT));
    for (hm_shelf shelf = HM_SPENT; shelf < HM_SHELVES; shelf++)
        while (oldest(shelf) &&
               shelved[HM_SPENT] + shelved[HM_ORDINARY] + shelved[HM_UNFINISHED] > limit)
            hm_cache_destroy(oldest(shelf));
}

void hm_cache_shelve(hm_entry *entry, hm_shelf shelf)
{
    entry->read = reads;
    put_on(entry, shelf);
    evict();
}

void hm_cache_begin_read(size_t new_limit)
{
    limit = new_limit;
    /* A reader that moved on has abandoned the tiles that it left unfinished. */
    for (hm_entry *entry; (entry = oldest(HM_UNFINISHED)) && entry->read < reads;) {
        unshelve(entry);
        put_on(entry, HM_ORDINARY);
    }
    reads++;
    evict();
}
