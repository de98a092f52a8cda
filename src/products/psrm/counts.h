/* PSRM counts of a source's squares, as stages. Each square is an image of its own. */
#ifndef HAMLET_PRODUCTS_PSRM_COUNTS_H
#define HAMLET_PRODUCTS_PSRM_COUNTS_H

#include "formats/options.h"
#include "kernels/psrm.h"
#include "source/pixels.h"
#include "source/selection.h"
#include "tiles/work_log.h"

HM_BEGIN_C

/* Chooses the grey bands, and refuses those that the options do not make 8-bit integers. */
bool hm_psrm_select(const hm_source *source, const hm_options *options, hm_selection *selection,
                    hm_error *error);

/* A device's plan for the options' variant, projections and step. Counters are counted references,
 * which any number of stages may share and any thread may release. */
typedef struct hm_psrm_counter hm_psrm_counter;
hm_psrm_counter *hm_psrm_counter_create(hm_device *device, const hm_options *options,
                                        hm_error *error);
void hm_psrm_counter_release(hm_psrm_counter *counter);

/* The stage of the parts into which squares of options->psrm_size pixels are cut. An item is a
 * part's counts as doubles, or all NaN if it has an invalid pixel. It takes over the reference to
 * `pixels`, the stage of the selection, and passes on NULL. */
hm_stage *hm_psrm_part_stage(hm_stage *pixels, const hm_selection *selection,
                             const hm_options *options, hm_psrm_counter *counter, hm_error *error);

/* The stage of whole squares, with a plane of doubles for each feature. It takes over the
 * reference to `parts`, and passes on NULL. */
hm_stage *hm_psrm_square_stage(hm_stage *parts, hm_error *error);

/* Its tiles are this many squares wide and high. */
int hm_psrm_tile_side(int64_t square_side);

HM_END_C
#endif
