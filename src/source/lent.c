#include "source/lent.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_conv.h>

#include "tiles/workers.h"

typedef struct loan {
    struct loan *next;
    GDALDatasetH dataset;
    char name[40];
} loan;

static loan *loans; /* guarded by the workers' lock */

static loan **place_of(const char *name)
{
    loan **place = &loans;
    while (*place && strcmp((*place)->name, name) != 0)
        place = &(*place)->next;
    return place;
}

char *hm_lend_dataset(GDALDatasetH dataset, hm_error *error)
{
    static unsigned long long count;
    loan *self = hm_allocate(1, sizeof *self, error);
    if (!self)
        return NULL;
    hm_lock();
    *self = (loan){.next = loans, .dataset = dataset};
    snprintf(self->name, sizeof self->name, "open-dataset://%llu", ++count);
    loans = self;
    hm_unlock();
    return CPLStrdup(self->name);
}

void hm_return_dataset(const char *name)
{
    hm_lock();
    loan **place = place_of(name), *self = *place;
    if (self)
        *place = self->next;
    hm_unlock();
    free(self);
}

GDALDatasetH hm_lent_dataset(const char *name)
{
    hm_lock();
    const loan *self = *place_of(name);
    GDALDatasetH dataset = self ? self->dataset : NULL;
    hm_unlock();
    return dataset;
}
