#include "core/features.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const hm_group_names[HM_GROUPS] = {"textons", "dsift", "structure", "colour", "ndvi"};

typedef struct statistic {
    const char *name;
    hm_form form;
    int a, b, c;
} statistic;

static const struct {
    const statistic *list;
    int count;
} statistics[HM_GROUPS];

static const char *const word_prefixes[HM_TEXTURES] = {"texton", "dsift"};

static bool counts_words(hm_feature_group group)
{
    return group <= HM_GROUP_DSIFT;
}

int hm_group_size(hm_feature_group group, const hm_codebook codebooks[HM_TEXTURES])
{
    return counts_words(group) ? codebooks[group].words : statistics[group].count;
}

hm_feature hm_make_feature(hm_feature_group group, int index, int scale,
                           const hm_codebook codebooks[HM_TEXTURES])
{
    if (counts_words(group)) {
        const int entry = hm_record_layout_for(codebooks).first_word[group] + index;
        return (hm_feature){group, index, scale, HM_ROOT, entry, 0, 0};
    }
    const statistic *s = &statistics[group].list[index];
    return (hm_feature){group, index, scale, s->form, s->a, s->b, s->c};
}

void hm_list_shares(hm_texture texture, const hm_codebook codebooks[HM_TEXTURES],
                    hm_feature *features)
{
    for (int scale = 0; scale < HM_SCALES; scale++)
        for (int word = 0; word < codebooks[texture].words; word++, features++) {
            *features = hm_make_feature((hm_feature_group)texture, word, scale, codebooks);
            features->form = HM_MEAN;
        }
}

void hm_feature_name(hm_feature feature, char name[HM_FEATURE_NAME_SIZE])
{
    const int side = 2 * feature.scale + 1;
    if (counts_words(feature.group))
        snprintf(name, HM_FEATURE_NAME_SIZE, "%s%d_%dx%d", word_prefixes[feature.group],
                 feature.statistic, side, side);
    else
        snprintf(name, HM_FEATURE_NAME_SIZE, "%s_%dx%d",
                 statistics[feature.group].list[feature.statistic].name, side, side);
}

/* The statistic of a group that the first `length` characters spell, or -1. */
static long find_statistic(hm_feature_group group, const char *name, size_t length)
{
    if (counts_words(group)) {
        const size_t prefix = strlen(word_prefixes[group]);
        return strncmp(name, word_prefixes[group], prefix) ? -1 : strtol(name + prefix, NULL, 10);
    }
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
        const long index = find_statistic(group, name, window - name);
        if (index < 0 || index >= hm_group_size(group, codebooks))
            continue;
        char spelling[HM_FEATURE_NAME_SIZE];
        *feature = hm_make_feature(group, (int)index, (window[1] - '1') / 2, codebooks);
        hm_feature_name(*feature, spelling);
        return !strcmp(spelling, name);
    }
    return false;
}
