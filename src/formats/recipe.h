/* Recipes in either spelling: as hamlet:// strings, or as JSON files whose paths are relative to
 * the file. */
#ifndef HAMLET_FORMATS_RECIPE_H
#define HAMLET_FORMATS_RECIPE_H

#include "formats/recipe_string.h"

HM_BEGIN_C

/* Reads a string or a file. Free the recipe whether or not this succeeds. */
bool hm_recipe_read(const char *name, hm_recipe *recipe, hm_error *error);

/* The same from a file's text. Relative paths are taken from the folder of `path`. */
bool hm_recipe_parse_json(const char *text, size_t size, const char *path, hm_recipe *recipe,
                          hm_error *error);

/* For CPLFree(). Local paths are relative to the folder of `path`. */
char *hm_recipe_to_json(const hm_recipe *recipe, const char *path, hm_error *error);

/* A dataset's name, which may be a hamlet:// string, as it opens from any working directory. */
char *hm_recipe_absolute_name(const char *name);

/* The path in KEY=VALUE, if it names a file, as `model` does unless it is built in; else NULL. */
const char *hm_path_in_option(const char *option);

HM_END_C
#endif
