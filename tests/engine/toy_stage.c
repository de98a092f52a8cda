#include "tests/engine/toy_stage.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

hm_settings toy_settings;

static int thread_count(void)
{
    return toy_settings.threads;
}

static bool configure(hm_settings *settings, hm_error *error)
{
    (void)error;
    settings->cache_limit = toy_settings.cache_limit;
    settings->disk = toy_settings.disk;
    return true;
}

static void ignore(const char *message)
{
    (void)message;
}

static size_t copy(const void *data, size_t size, void *to, size_t room)
{
    return size <= room && memcpy(to, data, size) ? size : 0;
}

void toy_install_host(void)
{
    static const hm_host host = {thread_count, configure, ignore, ignore, copy, copy};
    hm_current_host = &host;
}

int32_t toy_value(int64_t x, int64_t y)
{
    return (int32_t)(100 * y + x);
}

static int32_t sum_of(const hm_region *region, hm_window window)
{
    int32_t sum = 0;
    for (const hm_view *tile = region->tiles; tile < region->tiles + region->count; tile++) {
        const hm_window part = hm_window_intersect(tile->window, window);
        for (int64_t i = 0; i < hm_window_area(part); i++)
            sum +=
                *(int32_t *)hm_view_at(tile, 0, part.x + i % part.width, part.y + i / part.width);
    }
    return sum;
}

static bool compute(const hm_stage *stage, hm_lane *lane, const hm_region *inputs,
                    const hm_view *tile, hm_error *error)
{
    (void)lane;
    toy *self = (toy *)stage;
    const hm_window w = tile->window;
    uintptr_t first = 0;
    if (!atomic_compare_exchange_strong(&self->thread, &first, (uintptr_t)pthread_self()) &&
        first != (uintptr_t)pthread_self())
        self->other_threads = true;
    self->calls++;
    self->pixels += (int)hm_window_area(w);
    for (int widest = self->widest; widest < w.width;)
        atomic_compare_exchange_weak(&self->widest, &widest, (int)w.width);
    while (self->held)
        usleep(100);
    if (w.x / TOY_SIDE == self->failing_column)
        return hm_fail(error, "column %d is damaged", self->failing_column);
    if (self->inner && !toy_read((toy *)self->inner, hm_stage_extent(self->inner), NULL, error))
        return false;

    for (int64_t i = 0; i < hm_window_area(w); i++) {
        const hm_window pixel = {w.x + i % w.width, w.y + i / w.width, 1, 1};
        int32_t value = stage->input ? 0 : toy_value(pixel.x, pixel.y);
        for (int n = 0; hm_stage_input(stage, n); n++)
            value += sum_of(&inputs[n], hm_window_grow(pixel, n == 0 ? stage->halo : 0));
        ((int32_t *)tile->data)[i] = value;
    }
    return true;
}

static bool is_current(hm_stage *stage)
{
    return !((toy *)stage)->changed;
}

static toy *create(const hm_stage_type *type, const char *name, toy *input)
{
    hm_error error;
    toy *self = hm_stage_create(type, sizeof *self, input ? &input->stage : NULL, &error);
    if (!self)
        abort();
    self->failing_column = -1;
    self->stage.width = TOY_COLUMNS * TOY_SIDE;
    self->stage.height = TOY_ROWS * TOY_SIDE;
    self->stage.tile_width = self->stage.tile_height = TOY_SIDE;
    self->stage.item_size = sizeof(int32_t);
    self->stage.durable = true;
    hm_stage_add_to_key(&self->stage, "%s", name);
    return self;
}

toy *toy_create(const char *name, toy *input, int halo)
{
    static const hm_stage_type type = {
        .name = "toy", .compute = compute, .is_current = is_current, .costly = true};
    toy *self = create(&type, name, input);
    self->stage.halo = halo;
    return self;
}

toy *toy_create_transient(const char *name)
{
    static const hm_stage_type type = {
        .name = "toy", .compute = compute, .is_current = is_current, .transient = true};
    return create(&type, name, NULL);
}

static int32_t right_value(const hm_stage *stage, int64_t x, int64_t y)
{
    if (!stage->input)
        return toy_value(x, y);
    const hm_window around = hm_window_intersect(
        hm_window_grow((hm_window){x, y, 1, 1}, stage->halo), hm_stage_extent(stage));
    int32_t sum = 0;
    for (int64_t i = 0; i < hm_window_area(around); i++)
        sum += right_value(stage->input, around.x + i % around.width, around.y + i / around.width);
    for (int n = 1; hm_stage_input(stage, n); n++)
        sum += right_value(hm_stage_input(stage, n), x, y);
    return sum;
}

static bool check_tile(void *stage, const hm_view *tile, hm_error *error)
{
    const hm_window w = tile->window;
    for (int64_t i = 0; i < hm_window_area(w); i++)
        if (((int32_t *)tile->data)[i] != right_value(stage, w.x + i % w.width, w.y + i / w.width))
            return hm_fail(error, "the tile at %d, %d is wrong", (int)w.x, (int)w.y);
    return true;
}

bool toy_read(toy *self, hm_window window, const hm_progress *progress, hm_error *error)
{
    return hm_scan(&self->stage, window, check_tile, self, progress, error);
}

void toy_end(toy *self)
{
    hm_tiles_settle(&self->stage);
    hm_stage_release(&self->stage);
}
