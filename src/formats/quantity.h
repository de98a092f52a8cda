/* Lengths and areas as people type them: 30m, 0.5 ha, 500m2, 100 ft. */
#ifndef HAMLET_FORMATS_QUANTITY_H
#define HAMLET_FORMATS_QUANTITY_H

#include "base/error.h"

typedef enum hm_dimension { HM_LENGTH, HM_AREA } hm_dimension;

/* Gives metres or square metres, which is also what a bare number means. A decimal comma is read
 * where it cannot separate thousands, and refused where it could. */
bool hm_parse_quantity(const char *text, hm_dimension dimension, double *value, hm_error *error);

/* Whether a word is a unit on its own, as in the unquoted `--min-area 0.5 ha`. */
bool hm_is_unit(const char *word);

#endif
