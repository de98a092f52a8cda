/* What a source's pixels are known by in the caches, so that a changed one is never served stale.
 */
#ifndef HAMLET_SOURCE_IDENTITY_H
#define HAMLET_SOURCE_IDENTITY_H

#include "source/source.h"

/* Digests the names, sizes and times of all the source's files, and of a mosaic's members. Where
 * those cannot vouch for the pixels (memory, a database, a web service), the key is one that
 * nothing else has, and is not durable. A source that contains itself is an error. */
bool hm_identify_source(hm_source *source, hm_digest *key, bool *durable, hm_error *error);

#endif
