/* libFuzzer target: hamlet:// strings and their options. What parses must survive a round trip. */
#include <stdlib.h>
#include <string.h>

#include <cpl_conv.h>
#include <cpl_string.h>

#include "formats/options.h"
#include "formats/recipe.h"
#include "products/table.h"
#include "tests/fuzz/target.h"

static void check_round_trip(const hm_recipe *recipe)
{
    hm_error error;
    hm_recipe again;
    char *text = hm_recipe_to_string(recipe);
    if (!hm_recipe_read(text, &again, &error) || strcmp(again.source, recipe->source) != 0 ||
        CSLCount(again.options) != CSLCount(recipe->options))
        abort();
    for (int i = 0; i < CSLCount(again.options); i++)
        if (strcmp(again.options[i], recipe->options[i]) != 0)
            abort();
    hm_recipe_free(&again);
    CPLFree(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *name = CPLCalloc(1, sizeof HM_PREFIX + size);
    memcpy(stpcpy(name, HM_PREFIX), data, size);
    hm_error error;
    hm_recipe recipe;
    hm_options options;
    if (hm_recipe_read(name, &recipe, &error) &&
        hm_parse_options((const char *const *)recipe.options, &options, &error))
        check_round_trip(&recipe);
    CPLFree(hm_recipe_absolute_name(name));
    hm_recipe_free(&recipe);
    CPLFree(name);
    return 0;
}
