/* Names for datasets that the caller has open, so that one can be a source though it has no file.
 */
#ifndef HAMLET_SOURCE_LENT_H
#define HAMLET_SOURCE_LENT_H

#include <gdal.h>

#include "base/error.h"

HM_BEGIN_C

/* A name, for CPLFree(), that hm_source_open() takes until it is returned. The dataset stays the
 * caller's, and must outlive the sources that are opened from it. They read it only on the thread
 * that reads their product. Any thread may call these. */
char *hm_lend_dataset(GDALDatasetH dataset, hm_error *error);
void hm_return_dataset(const char *name);

/* The dataset that has this name, or NULL. */
GDALDatasetH hm_lent_dataset(const char *name);

HM_END_C
#endif
