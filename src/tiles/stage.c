#include "tiles/stage.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tiles/disk_cache.h"

static void inherit(hm_stage *stage, const hm_stage *input)
{
    stage->slow_to_check |= input->slow_to_check;
    stage->seconds_to_close = (int)hm_max(stage->seconds_to_close, input->seconds_to_close);
    if (input->source_on_caller)
        stage->source_on_caller = input->source_on_caller;
}

void *hm_stage_create(const hm_stage_type *type, size_t size, hm_stage *input, hm_error *error)
{
    hm_stage *stage = hm_allocate(1, size, error);
    if (!stage) {
        hm_stage_release(input);
        return NULL;
    }
    *stage = (hm_stage){.type = type, .input = input, .planes = 1, .batch = 1, .references = 1};
    if (input) {
        stage->width = input->width;
        stage->height = input->height;
        stage->tile_width = input->tile_width;
        stage->tile_height = input->tile_height;
        stage->key = input->key;
        stage->durable = input->durable;
        inherit(stage, input);
    }
    hm_extend_digest(&stage->key, type->name, strlen(type->name));
    return stage;
}

void hm_stage_add_side(hm_stage *stage, hm_stage *side)
{
    hm_stage **place = stage->sides;
    while (*place)
        place++;
    *place = side;
    hm_extend_digest(&stage->key, &side->key, sizeof side->key);
    stage->durable &= side->durable;
    inherit(stage, side);
}

void hm_stage_add_to_key(hm_stage *stage, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    hm_extend_digest(&stage->key, text, strlen(text));
}

hm_stage *hm_stage_retain(hm_stage *stage)
{
    __atomic_add_fetch(&stage->references, 1, __ATOMIC_RELAXED);
    return stage;
}

void hm_stage_release(hm_stage *stage)
{
    while (stage && __atomic_sub_fetch(&stage->references, 1, __ATOMIC_ACQ_REL) == 0) {
        hm_stage *input = stage->input;
        hm_disk_commit(stage);
        if (stage->type->destroy)
            stage->type->destroy(stage);
        for (size_t i = 0; i < HM_COUNT(stage->sides); i++)
            hm_stage_release(stage->sides[i]);
        free(stage);
        stage = input;
    }
}

hm_window hm_stage_tiles_in(const hm_stage *stage, hm_window window)
{
    window = hm_window_intersect(window, hm_stage_extent(stage));
    if (hm_window_area(window) == 0)
        return (hm_window){0, 0, 0, 0};
    const int64_t x = window.x + stage->shift, y = window.y + stage->shift;
    const int64_t column = x / stage->tile_width, row = y / stage->tile_height;
    return (hm_window){column, row, hm_divide_up(x + window.width, stage->tile_width) - column,
                       hm_divide_up(y + window.height, stage->tile_height) - row};
}

hm_window hm_stage_tile_window(const hm_stage *stage, int64_t column, int64_t row)
{
    const hm_window whole = {column * stage->tile_width - stage->shift,
                             row * stage->tile_height - stage->shift, stage->tile_width,
                             stage->tile_height};
    return hm_window_intersect(whole, hm_stage_extent(stage));
}

hm_window hm_stage_needs(const hm_stage *stage, int input, hm_window window)
{
    const hm_stage_type *type = stage->type;
    if (input == 0)
        window = type->needs ? type->needs(stage, window) : hm_window_grow(window, stage->halo);
    else if (type->needs_of_side)
        window = type->needs_of_side(stage, input, window);
    return hm_window_intersect(window, hm_stage_extent(hm_stage_input(stage, input)));
}

hm_window hm_needs_as_main(const hm_stage *stage, int input, hm_window tile)
{
    (void)input;
    return hm_stage_needs(stage, 0, tile);
}

size_t hm_stage_bytes(const hm_stage *stage, int64_t pixels)
{
    return (size_t)pixels * (stage->planes * stage->item_size + stage->masked);
}
