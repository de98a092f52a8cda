#include "cpu/fold.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { CHANNELS = 4, SEEN = 3 /* the last of them */, PLANE_ROWS = 2, BAND_ROWS = 16 };

/* Some rows of the window, gathered from their tiles. The last channel is 1 or 0. */
typedef struct band {
    hm_window window;
    uint8_t *channels[CHANNELS];
} band;

static void gather(const hm_region *pixels, bool colour, const band *to)
{
    const hm_window w = to->window;
    const int64_t area = hm_window_area(w);
    if (hm_window_area(hm_window_intersect(w, pixels->window)) < area)
        memset(to->channels[SEEN], 0, area);
    hm_region_copy_valid(pixels, w, to->channels[SEEN]);
    for (int plane = 0; plane < (colour ? SEEN : 1); plane++)
        hm_region_copy(pixels, plane, w, to->channels[plane]);
}

#ifdef __SSE2__
enum { RUN = sizeof(__m128i) };

/* Four pixels of the run go to each of `to`. */
static inline void interleave(const band *from, int64_t at, __m128i to[4])
{
    __m128i in[CHANNELS];
    for (int i = 0; i < CHANNELS; i++)
        in[i] = _mm_loadu_si128((const __m128i *)(from->channels[i] + at));
    const __m128i seen = _mm_cmpgt_epi8(in[SEEN], _mm_setzero_si128());
    const __m128i red = in[0] & seen, green = in[1] & seen, blue = in[2] & seen;
    to[0] = _mm_unpacklo_epi16(_mm_unpacklo_epi8(red, green), _mm_unpacklo_epi8(blue, seen));
    to[1] = _mm_unpackhi_epi16(_mm_unpacklo_epi8(red, green), _mm_unpacklo_epi8(blue, seen));
    to[2] = _mm_unpacklo_epi16(_mm_unpackhi_epi8(red, green), _mm_unpackhi_epi8(blue, seen));
    to[3] = _mm_unpackhi_epi16(_mm_unpackhi_epi8(red, green), _mm_unpackhi_epi8(blue, seen));
}
#endif

/* A plane holds four pixels of row y, and then the four below them. The tensor is larger than a
 * core's cache, so it is written past it, which spares reading it first. */
static void fold_rows(band from, int64_t y, uint8_t *to)
{
    const int64_t width = from.window.width;
    int64_t x = 0;
#ifdef __SSE2__
    for (; x + RUN <= width; x += RUN) {
        __m128i rows[PLANE_ROWS][4];
        interleave(&from, y * width + x, rows[0]);
        interleave(&from, (y + 1) * width + x, rows[1]);
        for (int i = 0; i < PLANE_ROWS * 4; i++, to += sizeof(__m128i))
            _mm_stream_si128((__m128i *)to, rows[i % PLANE_ROWS][i / PLANE_ROWS]);
    }
#endif
    for (; x < width; x += HM_NETWORK_FOLD)
        for (int i = 0; i < PLANE_ROWS * HM_NETWORK_FOLD; i++) {
            const int64_t at = (y + i / HM_NETWORK_FOLD) * width + x + i % HM_NETWORK_FOLD;
            const uint8_t seen = from.channels[SEEN][at] ? UINT8_MAX : 0;
            for (int channel = 0; channel < SEEN; channel++)
                *to++ = from.channels[channel][at] & seen;
            *to++ = seen;
        }
}

uint8_t *hm_fold(hm_lane *lane, const hm_network_input *input, hm_error *error)
{
    const hm_window window = input->window;
    const size_t band_size = BAND_ROWS * window.width;
    uint8_t *tensor = hm_lane_allocate(lane, HM_STAGING, CHANNELS * hm_window_area(window), error);
    uint8_t *room = tensor ? hm_lane_allocate(lane, HM_STAGING, CHANNELS * band_size, error) : NULL;
    if (!room)
        return NULL;
    memset(room, 0, CHANNELS * band_size);
    band rows = {window, {0}};
    for (size_t i = 0; i < CHANNELS; i++)
        rows.channels[i] = room + (input->colour || i == SEEN ? i : 0) * band_size;

    const size_t row_size = window.width / HM_NETWORK_FOLD * HM_PLANE_CHANNELS;
    const size_t plane_size = window.height / HM_NETWORK_FOLD * row_size;
    for (int64_t top = 0; top < window.height; top += BAND_ROWS) {
        rows.window.y = window.y + top;
        rows.window.height = hm_min(BAND_ROWS, window.height - top);
        gather(input->pixels, input->colour, &rows);
        for (int64_t y = 0; y < rows.window.height; y += PLANE_ROWS)
            fold_rows(rows, y,
                      tensor + y % HM_NETWORK_FOLD / PLANE_ROWS * plane_size +
                          (top + y) / HM_NETWORK_FOLD * row_size);
    }
#ifdef __SSE2__
    _mm_sfence();
#endif
    return tensor;
}
