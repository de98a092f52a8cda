/* Tiles of the network that share margins give the records of one large tile, in any order. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/device.h"
#include "products/network/records.h"
#include "tests/support/harness.h"
#include "tests/support/networks.h"
#include "tiles/scan.h"

/* The last column of tiles is one record wide. */
enum { SIDE = 256, COLUMNS = 4, ROWS = 3, TILES = COLUMNS * ROWS };
enum { WIDTH = 3 * SIDE + 9, HEIGHT = 2 * SIDE + 75 };

static int threads;
static hm_device counting_device;
static const hm_network_kernels *real_kernels;
static atomic_int joints, runs_until_failure;

static int thread_count(void)
{
    return threads;
}

static bool configure(hm_settings *settings, hm_error *error)
{
    (void)error;
    settings->cache_limit = 0;
    return true;
}

static void ignore(const char *message)
{
    (void)message;
}

static bool count_and_run(hm_lane *lane, const hm_network_plan *plan,
                          const hm_network_layout *layout, const hm_network_input *input,
                          uint8_t *records, hm_error *error)
{
    joints += layout->joints->joined[HM_ACROSS] + layout->joints->joined[HM_DOWN];
    return (--runs_until_failure != 0 || hm_fail(error, "out of memory")) &&
           real_kernels->run(lane, plan, layout, input, records, error);
}

static bool draw_noise(const hm_stage *stage, hm_lane *lane, const hm_region *input,
                       const hm_view *tile, hm_error *error)
{
    (void)lane, (void)input, (void)error;
    uint64_t seed = 1 + tile->window.x + WIDTH * tile->window.y;
    for (size_t i = 0; i < hm_stage_bytes(stage, hm_window_area(tile->window)); i++)
        tile->data[i] = (char)hm_test_random(&seed);
    return true;
}

static hm_stage *make_records(hm_network *network, bool with_features, int side)
{
    static const hm_stage_type type = {.name = "noise", .compute = draw_noise};
    static int made;
    hm_stage *pixels = hm_stage_create(&type, sizeof *pixels, NULL, &hm_test_error);
    assert_succeeds(pixels);
    pixels->width = WIDTH, pixels->height = HEIGHT;
    pixels->tile_width = pixels->tile_height = SIDE;
    pixels->planes = 3, pixels->item_size = 1;
    hm_stage_add_to_key(pixels, "%d", made++);
    hm_stage *records = hm_network_record_stage(pixels, true, network, with_features,
                                                &counting_device, side, &hm_test_error);
    assert_succeeds(records);
    return records;
}

static bool keep(void *context, const hm_view *tile, hm_error *error)
{
    hm_view *whole = context;
    const size_t size = hm_window_area(tile->window) * tile->item_size;
    *whole = *tile;
    return (whole->data = hm_allocate(size, 1, error)) && memcpy(whole->data, tile->data, size);
}

static bool compare(void *whole, const hm_view *tile, hm_error *error)
{
    const hm_window w = tile->window;
    for (int64_t y = w.y; y < w.y + w.height; y++)
        if (memcmp(hm_view_at(whole, 0, w.x, y), hm_view_at(tile, 0, w.x, y),
                   w.width * tile->item_size) != 0)
            return hm_fail(error, "the tile at %d, %d differs", (int)w.x, (int)w.y);
    return true;
}

static hm_view compute_whole(hm_network *network, bool with_features)
{
    hm_view whole;
    hm_stage *stage = make_records(network, with_features, 4 * SIDE);
    assert_succeeds(hm_scan(stage, hm_stage_extent(stage), keep, &whole, NULL, &hm_test_error));
    hm_stage_release(stage);
    return whole;
}

static void any_order_gives_the_same_records(void **state)
{
    (void)state;
    hm_network *network = make_u_net();
    uint64_t seed = 5;
    for (int with_features = 0; with_features < 2; with_features++) {
        threads = 1;
        hm_view whole = compute_whole(network, with_features);
        hm_tile_index order[TILES];
        for (int i = 0; i < TILES; i++)
            order[i] = (hm_tile_index){i % COLUMNS, i / COLUMNS};
        for (int round = 0; round < 12; round++) {
            threads = round % 2 ? 5 : 1;
            for (int swaps = 0; swaps < round / 2; swaps++) {
                hm_tile_index *a = &order[hm_test_random(&seed) % TILES], was = *a;
                hm_tile_index *b = &order[hm_test_random(&seed) % TILES];
                *a = *b, *b = was;
            }
            hm_stage *stage = make_records(network, with_features, SIDE);
            joints = 0;
            assert_succeeds(
                hm_scan_tiles(stage, order, TILES, compare, &whole, NULL, &hm_test_error));
            if (round == 0)
                assert_int_equal(joints, (COLUMNS - 1) * ROWS + COLUMNS * (ROWS - 1));
            hm_stage_release(stage);
        }
        free(whole.data);
    }
    hm_network_release(network);
}

static void a_tile_that_fails_spoils_no_later_read(void **state)
{
    (void)state;
    hm_network *network = make_u_net();
    hm_view whole = compute_whole(network, false);
    for (threads = 1; threads <= 5; threads += 4) {
        hm_stage *stage = make_records(network, false, SIDE);
        runs_until_failure = 2;
        assert_false(hm_scan(stage, hm_stage_extent(stage), compare, &whole, NULL, &hm_test_error));
        assert_non_null(strstr(hm_test_error.message, "out of memory"));
        hm_wait_until_idle(stage);
        assert_succeeds(
            hm_scan(stage, hm_stage_extent(stage), compare, &whole, NULL, &hm_test_error));
        hm_stage_release(stage);
    }
    free(whole.data);
    hm_network_release(network);
}

int main(void)
{
    static const hm_host host = {thread_count, configure, ignore, .warn = ignore};
    static hm_kernels kernels;
    static hm_network_kernels network;
    hm_current_host = &host;
    counting_device = *hm_cpu_device(hm_cpu_levels() - 1);
    kernels = *counting_device.kernels;
    network = *(real_kernels = kernels.network);
    network.run = count_and_run;
    kernels.network = &network;
    counting_device.kernels = &kernels;
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_order_gives_the_same_records),
                                       cmocka_unit_test(a_tile_that_fails_spoils_no_later_read)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
