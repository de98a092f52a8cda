#include "products/components/pass.h"

#include <stdlib.h>
#include <string.h>

#include "products/components/foreground.h"
#include "tiles/workers.h"

enum { MOST_IDLE = 4 };

typedef struct pass {
    hm_link link;
    hm_digest key;
    bool can_recur; /* a later handle may have the same key */
    int users;
    hm_seams *seams;
} pass;

/* Guarded by the pool's lock. The one released last comes last. */
static hm_list passes;

static pass *pass_at(hm_link *link)
{
    return HM_CONTAINER(pass, link, link);
}

static void free_pass(pass *self)
{
    if (self)
        hm_seams_free(self->seams);
    free(self);
}

/* Gives the known seams of that key. Failing those, lists `fresh` unless it is NULL. */
static const hm_seams *share(const hm_digest *key, pass *fresh)
{
    hm_lock();
    hm_link *link = passes.first;
    while (link && memcmp(&pass_at(link)->key, key, sizeof *key) != 0)
        link = link->next;
    pass *taken = link ? pass_at(link) : fresh;
    if (taken)
        taken->users++;
    if (fresh && !link)
        hm_list_append(&passes, &fresh->link);
    hm_unlock();
    if (link)
        free_pass(fresh);
    return taken ? taken->seams : NULL;
}

static bool add_border(void *seams, const hm_view *border, hm_error *error)
{
    return hm_seams_add(seams, (const uint32_t *)border->data, error);
}

const hm_seams *hm_take_seams(hm_stage *borders, hm_window extent, int connectivity,
                              const hm_progress *progress, hm_error *error)
{
    const hm_seams *known = share(&borders->key, NULL);
    if (known)
        return known;
    pass *fresh = hm_allocate(1, sizeof *fresh, error);
    if (!fresh)
        return NULL;
    fresh->key = borders->key;
    fresh->can_recur = borders->durable;
    fresh->seams = hm_seams_create(extent.width, extent.height, HM_MASK_TILE, connectivity, error);
    if (fresh->seams &&
        hm_scan(borders, hm_stage_extent(borders), add_border, fresh->seams, progress, error))
        return share(&borders->key, fresh);
    free_pass(fresh);
    return NULL;
}

/* Takes off the list a pass that is not worth keeping, if there is one. */
static pass *evict(void)
{
    int idle = 0;
    for (hm_link *link = passes.last; link; link = link->previous) {
        pass *self = pass_at(link);
        if (self->users == 0 && (!self->can_recur || ++idle > MOST_IDLE)) {
            hm_list_remove(link);
            return self;
        }
    }
    return NULL;
}

void hm_release_seams(const hm_seams *seams)
{
    if (!seams)
        return;
    hm_lock();
    hm_link *link = passes.first;
    while (pass_at(link)->seams != seams)
        link = link->next;
    pass_at(link)->users--;
    hm_list_remove(link);
    hm_list_append(&passes, link);
    pass *evicted = evict();
    hm_unlock();
    free_pass(evicted);
}
