/* libFuzzer target: recipe files. A valid one, written again, must read again. */
#include <stdlib.h>
#include <string.h>

#include <cpl_conv.h>

#include "formats/options.h"
#include "formats/recipe.h"
#include "products/table.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char path[] = "/vsimem/folder/a.hamlet";
    hm_error error;
    hm_recipe recipe, again = {0};
    hm_options options;
    if (hm_recipe_parse_json((const char *)data, size, path, &recipe, &error) &&
        hm_parse_options((const char *const *)recipe.options, &options, &error)) {
        char *text = hm_recipe_to_json(&recipe, path, &error);
        if (text && !hm_is_recipe_string(recipe.source) &&
            !hm_recipe_parse_json(text, strlen(text), path, &again, &error))
            abort();
        CPLFree(text);
    }
    hm_recipe_free(&again);
    hm_recipe_free(&recipe);
    return 0;
}
