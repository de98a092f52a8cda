#ifndef HAMLET_API_OPEN_H
#define HAMLET_API_OPEN_H

#include "hamlet.h"

/* HamletOpen(), in this copy of Hamlet. */
GDALDatasetH hm_open(const HamletInput *source, CSLConstList options);

#endif
