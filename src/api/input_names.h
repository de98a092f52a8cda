/* Commands know their inputs by name, so the caller's open datasets are given names. */
#ifndef HAMLET_API_INPUT_NAMES_H
#define HAMLET_API_INPUT_NAMES_H

#include "base/error.h"
#include "hamlet.h"

/* String lists. Start from zeroes. */
typedef struct hm_input_names {
    char **operands;
    char **words;  /* --FLAG=NAME */
    char **files;  /* that the open datasets are made of */
    char **loans;  /* names from hm_lend_dataset() */
    char **copies; /* files in /vsimem */
    char **titles; /* each of the loans and copies, followed by what messages call it */
    bool has_open_rasters;
} hm_input_names;

/* A dataset that is just as its file opens goes by the file's name, so that all threads can read
 * it, and a product goes by its recipe. Any other raster is lent, and any other vector dataset is
 * copied. Free the names whether or not this succeeds. */
bool hm_name_inputs(int count, const HamletInput *inputs, hm_input_names *names, hm_error *error);
void hm_input_names_free(hm_input_names *names);

/* The text with titles in place of the names of loans and copies, which mean nothing to the caller.
 * For CPLFree(). */
char *hm_with_titles(CSLConstList titles, const char *text);

#endif
