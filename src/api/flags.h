/* Reading the words of a command line by a command's table of flags. */
#ifndef HAMLET_API_FLAGS_H
#define HAMLET_API_FLAGS_H

#include "api/command.h"
#include "products/product.h"

typedef struct hm_parsed {
    void *settings; /* the command's own structure; its texts point into the words */
    hm_call call;   /* only its operands, options, inputs and `overwrite` are filled in */
    bool quiet, json;
    bool streams; /* an output is standard output */
} hm_parsed;

/* `operands` come before those among the words. Both lists may be NULL. Free `parsed` whether or
 * not this succeeds. */
bool hm_parse_words(const hm_command *command, CSLConstList operands, CSLConstList words,
                    hm_parsed *parsed, hm_error *error);
void hm_parsed_free(hm_parsed *parsed);

/* Flags that are in no command's table: only those that write take the last. */
extern const hm_flag hm_quiet_flag, hm_json_flag, hm_overwrite_flag;

/* The letter that also names a flag, or 0. */
char hm_flag_letter(const hm_flag *flag);

/* Whether a product option is a flag of the command, and whether it needs no value. */
bool hm_takes_option(const hm_command *command, const hm_option *option);
bool hm_is_yes_or_no(const hm_option *option);

/* Those of the options that a product takes, and its name. For CSLDestroy(). */
char **hm_options_for(const hm_product_type *product, CSLConstList options);

#endif
