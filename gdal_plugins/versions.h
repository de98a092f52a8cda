/* Where the methods that the driver overrides differ between GDAL 3.6 and 3.13. */
#ifndef HAMLET_GDAL_PLUGINS_VERSIONS_H
#define HAMLET_GDAL_PLUGINS_VERSIONS_H

#include <gdal_priv.h>

#if GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 12, 0)
using GeoTransformOut = GDALGeoTransform &;
#define HM_CONST_SINCE_3_12 const
#else
using GeoTransformOut = double *;
#define HM_CONST_SINCE_3_12
#endif

#if GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 13, 0)
using AdviseOptions = CSLConstList;
#else
using AdviseOptions = char **;
#endif

#ifndef BANDMAP_TYPE
#define BANDMAP_TYPE int *
#endif

#endif
