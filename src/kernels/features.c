#include "kernels/features.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/network.h"

const char *const hm_group_names[HM_GROUPS] = {"textons", "dsift", "structure",
                                               "colour",  "ndvi",  "network"};

typedef struct definition {
    const char *name;
    hm_formula formula;
} definition;

// clang-format off
#define ROOT(a) {HM_ROOT, 0, a, 0, 0}
#define AMOUNT(a, over) {HM_AMOUNT, 1.0f / (over), a, 0, 0}
#define SPREAD(a, square) {HM_SPREAD, 1.0f / 128, a, square, 0}
#define RATIO(a, b, over) {HM_RATIO, 1.0f / (over), a, b, 0}
#define RESULTANT(x, y, length) {HM_RESULTANT, 1.0f / 512, x, length, y}

#define OCTAVE(name, at)                                                                           \
    {name "_edges", AMOUNT((at) + HM_EDGE_LENGTH, 128)},                                           \
    {name "_root_edges", AMOUNT((at) + HM_EDGE_ROOT, 16)},                                         \
    {name "_evenness", RATIO((at) + HM_EDGE_LENGTH, (at) + HM_EDGE_RMS, 128)},                     \
    {name "_steps", RATIO((at) + HM_EDGE_STEP, (at) + HM_EDGE_RMS, 128)},                          \
    {name "_lines", RATIO((at) + HM_EDGE_LINE, (at) + HM_EDGE_RMS, 128)},                          \
    {name "_squares", RATIO((at) + HM_EDGE_SQUARE, (at) + HM_EDGE_RMS, 128)},                      \
    {name "_corners", RATIO((at) + HM_EDGE_CORNER, (at) + HM_EDGE_RMS, 128)},                      \
    {name "_straightness", AMOUNT((at) + HM_EDGE_STRAIGHT, 256)},                                  \
    {name "_flatness", ROOT((at) + HM_EDGE_FLAT)},                                                 \
    {name "_parallelism",                                                                          \
     RESULTANT((at) + HM_EDGE_LINE_COS, (at) + HM_EDGE_LINE_SIN, (at) + HM_EDGE_LINE)},            \
    {name "_rectilinearity",                                                                       \
     RESULTANT((at) + HM_EDGE_SQUARE_COS, (at) + HM_EDGE_SQUARE_SIN, (at) + HM_EDGE_SQUARE)}
// clang-format on

enum { FINE = HM_MOMENT_EDGES, MEDIUM = FINE + HM_EDGE_MOMENTS, COARSE = MEDIUM + HM_EDGE_MOMENTS };

static const definition structure[] = {
    OCTAVE("fine", FINE),
    OCTAVE("medium", MEDIUM),
    OCTAVE("coarse", COARSE),
    {"shadows", AMOUNT(HM_MOMENT_SHADOW, 1024)},
    {"highlights", AMOUNT(HM_MOMENT_HIGHLIGHT, 1024)},
    {"straight_shadows", AMOUNT(HM_MOMENT_SHADOW_LINE, 1024)},
    {"straight_highlights", AMOUNT(HM_MOMENT_HIGHLIGHT_LINE, 1024)},
    {"facets", AMOUNT(HM_MOMENT_FACET, 1024)},
    {"facet_contrast", RATIO(HM_MOMENT_FACET_GREY, HM_MOMENT_FACET, 512)},
    {"smoothness", AMOUNT(HM_MOMENT_SMOOTH, 1024)},
    {"aligned_smoothness", AMOUNT(HM_MOMENT_SMOOTH_ALIGNED, 1024)},
    {"smooth_shadows", AMOUNT(HM_MOMENT_SMOOTH_SHADOW, 1024)},
    {"smooth_highlights", AMOUNT(HM_MOMENT_SMOOTH_HIGHLIGHT, 1024)}};

static const definition colour[] = {
    {"brightness", AMOUNT(HM_MOMENT_GREY, 32)},
    {"brightness_spread", SPREAD(HM_MOMENT_GREY, HM_MOMENT_GREY_SQUARED)},
    {"greenness", {.form = HM_MEAN, .a = HM_MOMENT_GREEN}},
    {"greenness_spread", SPREAD(HM_MOMENT_GREEN, HM_MOMENT_GREEN_SQUARED)},
    {"warmth", {.form = HM_MEAN, .a = HM_MOMENT_WARM}},
    {"warmth_spread", SPREAD(HM_MOMENT_WARM, HM_MOMENT_WARM_SQUARED)},
    {"reds", ROOT(HM_MOMENT_HUES)},
    {"yellows", ROOT(HM_MOMENT_HUES + 1)},
    {"greens", ROOT(HM_MOMENT_HUES + 2)},
    {"blues", ROOT(HM_MOMENT_HUES + 3)},
    {"greys", ROOT(HM_MOMENT_NEUTRAL)},
    {"edge_greenness", RATIO(HM_MOMENT_LINE_GREEN, MEDIUM + HM_EDGE_SQUARE, 512)},
    {"edge_warmth", RATIO(HM_MOMENT_LINE_WARM, MEDIUM + HM_EDGE_SQUARE, 512)},
    {"facet_greenness", RATIO(HM_MOMENT_FACET_GREEN, HM_MOMENT_FACET, 512)},
    {"facet_warmth", RATIO(HM_MOMENT_FACET_WARM, HM_MOMENT_FACET, 512)},
    {"highlight_greenness", RATIO(HM_MOMENT_HIGHLIGHT_GREEN, HM_MOMENT_HIGHLIGHT, 512)},
    {"highlight_warmth", RATIO(HM_MOMENT_HIGHLIGHT_WARM, HM_MOMENT_HIGHLIGHT, 512)},
    {"bare_squares", AMOUNT(HM_MOMENT_BARE_SQUARE, 1024)},
    {"bare_corners", AMOUNT(HM_MOMENT_BARE_CORNER, 1024)}};

static const definition ndvi[] = {{"ndvi", {.form = HM_MEAN, .a = HM_MOMENT_NDVI}},
                                  {"ndvi_spread", SPREAD(HM_MOMENT_NDVI, HM_MOMENT_NDVI_SQUARED)},
                                  {"vegetation", ROOT(HM_MOMENT_VEGETATION)}};

static const definition network[] = {[HM_NETWORK_NEAR] = {.name = "network_near"},
                                     [HM_NETWORK_ROOF] = {.name = "network_roof"},
                                     [HM_NETWORK_CORE] = {.name = "network_core"},
                                     [HM_NETWORK_LOGIT] = {.name = "network_logit"}};

static const struct {
    const definition *list;
    int count;
} statistics[HM_GROUPS] = {[HM_GROUP_STRUCTURE] = {structure, HM_COUNT(structure)},
                           [HM_GROUP_COLOUR] = {colour, HM_COUNT(colour)},
                           [HM_GROUP_NDVI] = {ndvi, HM_COUNT(ndvi)},
                           [HM_GROUP_NETWORK] = {network, HM_COUNT(network)}};

static const char *const word_prefixes[HM_TEXTURES] = {"texton", "dsift"};

static bool counts_words(hm_feature_group group)
{
    return group <= HM_GROUP_DSIFT;
}

int hm_group_size(hm_feature_group group, const hm_codebook codebooks[HM_TEXTURES])
{
    return counts_words(group) ? codebooks[group].words : statistics[group].count;
}

hm_feature hm_make_feature(hm_feature_group group, int statistic, int scale,
                           const hm_codebook codebooks[HM_TEXTURES])
{
    if (counts_words(group)) {
        const int entry = hm_record_layout_for(codebooks).first_word[group] + statistic;
        return (hm_feature){group, statistic, scale, ROOT(entry)};
    }
    if (group == HM_GROUP_NETWORK)
        return (hm_feature){group, statistic, scale, {.form = HM_MEAN}};
    return (hm_feature){group, statistic, scale, statistics[group].list[statistic].formula};
}

void hm_list_shares(hm_texture texture, const hm_codebook codebooks[HM_TEXTURES],
                    hm_feature *features)
{
    for (int scale = 0; scale < HM_SCALES; scale++)
        for (int word = 0; word < codebooks[texture].words; word++, features++) {
            *features = hm_make_feature((hm_feature_group)texture, word, scale, codebooks);
            features->formula.form = HM_MEAN;
        }
}

void hm_feature_name(hm_feature feature, char name[HM_FEATURE_NAME_SIZE])
{
    const int side = 2 * feature.scale + 1;
    if (counts_words(feature.group))
        snprintf(name, HM_FEATURE_NAME_SIZE, "%s%d_%dx%d", word_prefixes[feature.group],
                 feature.statistic, side, side);
    else if (hm_is_hidden_channel(feature))
        snprintf(name, HM_FEATURE_NAME_SIZE, "network%d_%dx%d",
                 feature.statistic - HM_NETWORK_STATISTICS, side, side);
    else
        snprintf(name, HM_FEATURE_NAME_SIZE, "%s_%dx%d",
                 statistics[feature.group].list[feature.statistic].name, side, side);
}

/* The number, below `count`, that follows the prefix; or -1. */
static long number_after(const char *prefix, const char *name, long count)
{
    const size_t length = strlen(prefix);
    if (strncmp(name, prefix, length) != 0 || !isdigit((unsigned char)name[length]))
        return -1;
    const long number = strtol(name + length, NULL, 10);
    return number < count ? number : -1;
}

/* The statistic of a group that the first `length` characters spell, or -1. */
static long find_statistic(hm_feature_group group, const char *name, size_t length,
                           const hm_codebook codebooks[HM_TEXTURES])
{
    if (counts_words(group))
        return number_after(word_prefixes[group], name, codebooks[group].words);
    const long channel = number_after("network", name, HM_NETWORK_MAX_FEATURES);
    if (group == HM_GROUP_NETWORK && channel >= 0)
        return HM_NETWORK_STATISTICS + channel;
    for (int i = 0; i < statistics[group].count; i++) {
        const char *known = statistics[group].list[i].name;
        if (strlen(known) == length && !strncmp(known, name, length))
            return i;
    }
    return -1;
}

bool hm_parse_feature(const char *name, const hm_codebook codebooks[HM_TEXTURES],
                      hm_feature *feature)
{
    const char *window = strrchr(name, '_');
    if (!window || window[1] < '1' || window[1] > '9')
        return false;
    for (hm_feature_group group = 0; group < HM_GROUPS; group++) {
        const long index = find_statistic(group, name, window - name, codebooks);
        if (index < 0)
            continue;
        char spelling[HM_FEATURE_NAME_SIZE];
        *feature = hm_make_feature(group, (int)index, (window[1] - '1') / 2, codebooks);
        hm_feature_name(*feature, spelling);
        return !strcmp(spelling, name) && (group != HM_GROUP_NETWORK || feature->scale == 0);
    }
    return false;
}
