/* The local path inside a GDAL dataset's name: all of it, or the part that follows /vsizip/ or
 * vrt://, or that is quoted as in NETCDF:"file.nc":variable. Results are for CPLFree(). */
#ifndef HAMLET_SOURCE_PATHS_H
#define HAMLET_SOURCE_PATHS_H

#include "base/error.h"

HM_BEGIN_C

/* Takes a relative path from the folder of `file`, or with NULL from the working directory. */
char *hm_resolve_name(const char *name, const char *file);

/* The reverse. A path that was absolute stays so, unless it lies inside the folder of `file`. */
char *hm_relative_name(const char *name, const char *file);

HM_END_C
#endif
