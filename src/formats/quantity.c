#include "formats/quantity.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <cpl_conv.h>

static const struct unit {
    const char *spellings; /* each between spaces */
    hm_dimension dimension;
    double size;
} units[] = {
    {" m metre metres meter meters ", HM_LENGTH, 1},
    {" km kilometre kilometres kilometer kilometers ", HM_LENGTH, 1000},
    {" cm ", HM_LENGTH, 0.01},
    {" mm ", HM_LENGTH, 0.001},
    {" ft foot feet ", HM_LENGTH, 0.3048},
    {" yd yard yards ", HM_LENGTH, 0.9144},
    {" mi mile miles ", HM_LENGTH, 1609.344},
    {" ha hectare hectares ", HM_AREA, 1e4},
    {" ac acre acres ", HM_AREA, 4046.8564224},
};

static const struct unit *find_spelling(const char *word, size_t length)
{
    char spaced[40];
    snprintf(spaced, sizeof spaced, " %.*s ", (int)length, word);
    for (size_t i = 0; length < 30 && i < HM_COUNT(units); i++)
        if (strstr(units[i].spellings, spaced))
            return &units[i];
    return NULL;
}

/* A unit of the table, or a length squared: m2, m^2, m², sq m, square metres. */
static bool read_unit(const char *text, struct unit *unit)
{
    static const char *const squares[][2] = {{"", "2"},  {"", "^2"},  {"", "\xC2\xB2"},
                                             {"sq", ""}, {"sq.", ""}, {"square", ""}};
    char word[32];
    size_t length = 0;
    for (; *text && length < sizeof word - 1; text++)
        if (*text != ' ')
            word[length++] = (char)tolower((unsigned char)*text);
    word[length] = '\0';

    const struct unit *found = find_spelling(word, length);
    if (found) {
        *unit = *found;
        return true;
    }
    for (size_t i = 0; i < HM_COUNT(squares); i++) {
        const size_t before = strlen(squares[i][0]), after = strlen(squares[i][1]);
        if (length <= before + after || strncmp(word, squares[i][0], before) != 0 ||
            strcmp(word + length - after, squares[i][1]) != 0)
            continue;
        found = find_spelling(word + before, length - before - after);
        if (found && found->dimension == HM_LENGTH) {
            *unit = (struct unit){NULL, HM_AREA, found->size * found->size};
            return true;
        }
    }
    return false;
}

bool hm_is_unit(const char *word)
{
    struct unit unit;
    return read_unit(word, &unit);
}

static const char *skip_spaces(const char *text)
{
    static const char *const spaces[] = {" ", "\xC2\xA0", "\xE2\x80\xAF"}; /* also no-break ones */
    for (size_t i = 0; i < HM_COUNT(spaces); i++)
        if (strncmp(text, spaces[i], strlen(spaces[i])) == 0)
            text += strlen(spaces[i]);
    return text;
}

bool hm_parse_quantity(const char *text, hm_dimension dimension, double *value, hm_error *error)
{
    static const char digits[] = "0123456789";
    const char *example = dimension == HM_LENGTH ? "a length, such as 30m, 0.5km or 100ft"
                                                 : "an area, such as 500m2, 0.5ha, 1km2 or 2acres";
    const char *start = skip_spaces(text);
    const size_t whole = strspn(start, digits);
    const bool comma = start[whole] == ',';
    if (comma && whole > 0 && start[0] != '0' && strspn(start + whole + 1, digits) == 3)
        return hm_fail(error,
                       "the comma in '%s' could mark decimals or thousands: write a point, or "
                       "leave it out",
                       text);

    char *end;
    *value = CPLStrtodDelim(start, &end, comma ? ',' : '.');
    const char *rest = skip_spaces(end);
    struct unit unit = {NULL, dimension, 1};
    if (end == start || (*rest && !read_unit(rest, &unit)) || unit.dimension != dimension ||
        !isfinite(*value * unit.size))
        return hm_fail(error, "'%s' is not %s", text, example);
    if (*value < 0)
        return hm_fail(error, "'%s' is negative: give %s", text, example);
    *value *= unit.size;
    return true;
}
