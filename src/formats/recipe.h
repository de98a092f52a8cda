/* A recipe is a source's name and options. It is spelled as a hamlet:// string or as JSON. */
#ifndef HAMLET_FORMATS_RECIPE_H
#define HAMLET_FORMATS_RECIPE_H

#include "base/error.h"

HM_BEGIN_C

#define HM_PREFIX "hamlet://"

enum { HM_MAX_RECIPE_SIZE = 1 << 20, HM_MAX_NESTING = 8 };

typedef struct hm_recipe {
    char *source;   /* a GDAL dataset's name; a nested recipe becomes a hamlet:// string */
    char **options; /* KEY=VALUE, as a CPL string list */
} hm_recipe;

/* Whether a name is a hamlet:// string, and whether it ends in .hamlet. */
bool hm_is_recipe_string(const char *name);
bool hm_is_recipe_file(const char *name);

/* Reads a string or a file. Free the recipe whether or not this succeeds. */
bool hm_recipe_read(const char *name, hm_recipe *recipe, hm_error *error);

/* The same from a file's text. Relative paths are taken from the folder of `path`. */
bool hm_recipe_parse_json(const char *text, size_t size, const char *path, hm_recipe *recipe,
                          hm_error *error);

/* Both give text for CPLFree(). In the JSON, local paths are relative to the folder of `path`. */
char *hm_recipe_to_string(const hm_recipe *recipe);
char *hm_recipe_to_json(const hm_recipe *recipe, const char *path, hm_error *error);

/* A dataset's name, which may be a hamlet:// string, as it opens from any working directory. */
char *hm_recipe_absolute_name(const char *name);

void hm_recipe_free(hm_recipe *recipe);

HM_END_C
#endif
