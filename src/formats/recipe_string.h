/* A recipe is a source and options. Here it is spelled as a hamlet:// string. */
#ifndef HAMLET_FORMATS_RECIPE_STRING_H
#define HAMLET_FORMATS_RECIPE_STRING_H

#include "source/paths.h"

HM_BEGIN_C

enum { HM_MAX_RECIPE_SIZE = 1 << 20 };

typedef struct hm_recipe {
    char *source;   /* a GDAL dataset's name, which for a nested recipe is its hamlet:// string */
    char **options; /* KEY=VALUE, as a CPL string list */
    struct hm_recipe *inner; /* of a recipe that has been read: the nested one, or NULL */
} hm_recipe;

/* Parses a string and those in it. Free the recipe whether or not this succeeds. */
bool hm_recipe_parse_string(const char *name, hm_recipe *recipe, hm_error *error);

/* Gives a recipe whose source is a hamlet:// string its inner recipes. `depth` recipes hold it. */
bool hm_recipe_expand(hm_recipe *recipe, int depth, hm_error *error);

/* For CPLFree(). */
char *hm_recipe_to_string(const hm_recipe *recipe);

void hm_recipe_free(hm_recipe *recipe);

HM_END_C
#endif
