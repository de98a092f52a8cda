/* The library, the plugin and the command each hold all of Hamlet, so that each works alone. A
 * process must still have one pool and one cache: the copy that registers the driver is the engine,
 * and the public functions of any other copy call it. */
#ifndef HAMLET_API_ENGINE_H
#define HAMLET_API_ENGINE_H

#include "base/error.h"
#include "hamlet.h"

HM_BEGIN_C

/* Marks a new driver as this copy's. */
void hm_attach_engine(GDALDriverH driver);

HM_END_C
#endif
