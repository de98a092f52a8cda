#include "learn/assess/compare.h"

#include <stdlib.h>

#include "learn/assess/map_classes.h"

enum { CHUNK = 256 }; /* cells along the side of what is compared at once */

/* What a map's values mean is known only once all are seen, so they are counted by their codes. */
typedef struct comparison {
    hm_map *map;
    hm_labels *labels;
    hm_codes codes;
    int64_t cells[HM_MAX_CLASSES][HM_NO_CLASS + 1]; /* by reference class, then by code */
    double areas[HM_MAX_CLASSES][HM_NO_CLASS + 1];
    uint8_t reference[CHUNK * CHUNK], mapped[CHUNK * CHUNK];
} comparison;

/* The box around the labelled cells, so that a lazy map computes no more than it must. */
static hm_window labelled_part(hm_window chunk, const uint8_t *reference)
{
    int64_t left = chunk.width, top = chunk.height, right = 0, bottom = 0;
    for (int64_t y = 0; y < chunk.height; y++) {
        for (int64_t x = 0; x < chunk.width; x++) {
            if (reference[y * chunk.width + x] != HM_NO_CLASS) {
                left = hm_min(left, x), right = hm_max(right, x + 1);
                top = hm_min(top, y), bottom = y + 1;
            }
        }
    }
    return (hm_window){chunk.x + left, chunk.y + top, hm_max(right - left, 0),
                       hm_max(bottom - top, 0)};
}

static bool compare_chunk(comparison *c, hm_window chunk, hm_error *error)
{
    if (!hm_labels_read(c->labels, chunk, c->reference, error))
        return false;
    const hm_window part = labelled_part(chunk, c->reference);
    if (hm_window_area(part) && !hm_read_codes(c->map->dataset, part, &c->codes, c->mapped, error))
        return false;
    for (int64_t y = part.y; y < part.y + part.height; y++) {
        for (int64_t x = part.x; x < part.x + part.width; x++) {
            const int reference = c->reference[(y - chunk.y) * chunk.width + x - chunk.x];
            const int code = c->mapped[(y - part.y) * part.width + x - part.x];
            if (reference != HM_NO_CLASS) {
                c->cells[reference][code]++;
                c->areas[reference][code] += hm_map_area(c->map, x, x + 1, y);
            }
        }
    }
    return true;
}

static bool compare_chunks(comparison *c, const hm_progress *progress, hm_error *error)
{
    const hm_window extent = hm_labels_extent(c->labels);
    int64_t done = 0;
    for (int64_t y = extent.y / CHUNK * CHUNK; y < extent.y + extent.height; y += CHUNK) {
        for (int64_t x = extent.x / CHUNK * CHUNK; x < extent.x + extent.width; x += CHUNK) {
            const hm_window chunk = hm_window_intersect((hm_window){x, y, CHUNK, CHUNK}, extent);
            const double share = (double)done / (double)hm_max(hm_window_area(extent), 1);
            if (!hm_report_progress(progress, share, error) || !compare_chunk(c, chunk, error))
                return false;
            done += hm_window_area(chunk);
        }
    }
    return true;
}

static bool pool(const comparison *c, const hm_classes *classes, hm_confusion *confusion,
                 hm_error *error)
{
    /* A code that lies only on cells with no label need not mean anything. */
    hm_codes scored = {0};
    int places[HM_MAX_CLASSES];
    for (int code = 0; code < c->codes.count; code++) {
        int64_t cells = 0;
        for (int row = 0; row < HM_MAX_CLASSES; row++)
            cells += c->cells[row][code];
        if (cells || c->codes.list[code] == 1) {
            places[scored.count] = code;
            scored.list[scored.count++] = c->codes.list[code];
        }
    }
    uint8_t table[HM_NO_CLASS + 1];
    if (!hm_classes_of_map(c->map->dataset, &scored, classes, table, error))
        return false;
    for (int row = 0; row < HM_MAX_CLASSES; row++) {
        confusion->unmapped += c->cells[row][HM_NO_CLASS];
        for (int i = 0; i < scored.count; i++)
            hm_confusion_add(confusion, row, table[i], c->cells[row][places[i]],
                             c->areas[row][places[i]]);
    }
    return true;
}

bool hm_compare_cells(hm_map *map, hm_labels *labels, const hm_classes *classes,
                      hm_confusion *confusion, const hm_progress *progress, hm_error *error)
{
    comparison *c = hm_allocate(1, sizeof *c, error);
    if (!c)
        return false;
    c->map = map;
    c->labels = labels;
    const bool ok = compare_chunks(c, progress, error) && pool(c, classes, confusion, error);
    free(c);
    return ok;
}
