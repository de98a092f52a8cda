/* Flags that several commands share. `at` is the offset of their field in a command's settings. */
#ifndef HAMLET_API_LABEL_FLAGS_H
#define HAMLET_API_LABEL_FLAGS_H

#include "api/command.h"
#include "learn/label_file.h"
#include "vector/destination.h"

// clang-format off
/* For an hm_destination. */
#define HM_OUTPUT_FLAGS(at, help)                                                                  \
    {"output", HM_FLAG_OUTPUT, (at) + offsetof(hm_destination, name), "FILE", (help), 0, 0},       \
    {"format", HM_FLAG_TEXT, (at) + offsetof(hm_destination, format), "DRIVER",                    \
     "its format, such as GPKG; by default, from the extension", 0, 0}

/* For an hm_label_options. */
#define HM_LABEL_FLAGS(at)                                                                         \
    {"field", HM_FLAG_TEXT, (at) + offsetof(hm_label_options, field), "NAME",                      \
     "the field with each feature's class, a number or a name; without it, polygons are "          \
     "footprints", 0, 0},                                                            \
    {"layer", HM_FLAG_TEXT, (at) + offsetof(hm_label_options, layer), "NAME",                      \
     "the layer of labels, in a file that has several", 0, 0},                                     \
    {"classes", HM_FLAG_TEXT, (at) + offsetof(hm_label_options, classes), "NAME,NAME,...",         \
     "the names or codes of classes 0, 1, ..., with settlement second; + joins several into "      \
     "one class", 0, 0},                                                                           \
    {"buffer", HM_FLAG_LENGTH, (at) + offsetof(hm_label_options, buffer), "LENGTH",                \
     "grow each feature by this much, such as 4m", 0, 0},                                          \
    {"area", HM_FLAG_INPUT, (at) + offsetof(hm_label_options, area), "FILE|BOX",                   \
     "polygons, or XMIN,YMIN,XMAX,YMAX in the raster's CRS, outside which all is unknown "         \
     "(default for footprints: their extent)", 0, 0}

/* For the name that hm_map_limit() takes. */
#define HM_AREA_FLAG(at)                                                                           \
    {"area", HM_FLAG_INPUT, (at), "FILE|BOX",                                                      \
     "work only within these polygons, or XMIN,YMIN,XMAX,YMAX in the map's CRS", 0, 0}

/* For the hm_number that hm_map_open() takes. */
#define HM_PIXEL_SIZE_FLAG(at)                                                                     \
    {"pixel-size", HM_FLAG_LENGTH, (at), "LENGTH",                                                 \
     "for a map with no CRS, the size of a pixel of the image that it was made from", 0, 0}
// clang-format on

/* Begins the output of HM_OUTPUT_FLAGS, and names it in the result. */
static inline bool hm_begin_destination(hm_call *call, hm_destination *to, hm_error *error)
{
    hm_json_add_text(call->result, "output", to->name);
    return (to->output = hm_add_output(call, to->name, error));
}

#endif
