/* Reading a selection's pixels, and the stage at the head of every chain. */
#ifndef HAMLET_SOURCE_PIXELS_H
#define HAMLET_SOURCE_PIXELS_H

#include "source/selection.h"
#include "tiles/scan.h"

HM_BEGIN_C

/* Reads a window's planes in the selection's type, one after another. If `valid` is not NULL, it
 * gets 0 where a mask or alpha band is 0 or the land is excluded, else 1; values are not looked at.
 * Any thread may call. */
bool hm_selection_read(hm_source *source, const hm_selection *selection, hm_window window,
                       void *planes, uint8_t *valid, hm_error *error);

/* Clears `valid` where the values of `count` pixels, as they were read, make them invalid. */
void hm_selection_mark_invalid(const hm_selection *selection, const void *planes, size_t count,
                               uint8_t *valid);

/* The stage of the selected planes, masked if any pixel can be invalid: by a mask, by a value
 * that is not finite, or by nodata (in all grey bands; in red or near infrared). A source that is
 * itself a product joins the chain. Call it at the first read, not at open. */
hm_stage *hm_pixel_stage(hm_source *source, const hm_selection *selection, hm_error *error);

/* A source whose files cannot show a change shares no tiles between products. For a command that
 * opens several products of one source: those that this thread starts meanwhile do share them. */
void hm_assume_sources_unchanged(bool assume);

HM_END_C
#endif
