/* What every subcommand shares: flags from a table, help and the exit status. */
#ifndef HAMLET_APPS_CLI_H
#define HAMLET_APPS_CLI_H

#include "apps/console.h"
#include "formats/options.h"

/* How a flag's value is read, and the type of the field that receives it. */
typedef enum hm_flag_kind {
    HM_FLAG_SWITCH,    /* bool; it takes no value */
    HM_FLAG_TEXT,      /* const char *, pointing into argv */
    HM_FLAG_LIST,      /* char **, a string list that hm_run_command() frees; the flag may repeat */
    HM_FLAG_CHOICE,    /* int: the place, from 0, of the value among those of `value` ("svm|mlp") */
    HM_FLAG_INTEGER,   /* int, from `least` to `most` */
    HM_FLAG_NUMBER,    /* hm_number, from `least` to `most` */
    HM_FLAG_LENGTH,    /* hm_number, in metres; never negative */
    HM_FLAG_AREA,      /* hm_number, in square metres; never negative */
    HM_FLAG_AREA_LIMIT /* the same, but infinite if the flag has no value */
} hm_flag_kind;

typedef struct hm_flag {
    const char *name; /* "min-area"; "output" is also -o, and "format" -f */
    hm_flag_kind kind;
    size_t offset;     /* of its field in the command's settings */
    const char *value; /* what stands for the value in the help; NULL for a switch */
    const char *help;  /* a phrase, with the default if there is one */
    double least, most;
} hm_flag;

/* What was given besides the command's own flags. It is freed when the command returns. */
typedef struct hm_arguments {
    int operand_count;
    char **operands;
    char **options; /* product options as KEY=VALUE, unchecked; the command may edit the list */
    bool overwrite, quiet;
    /* GDAL's progress bar; a new one starts after each report of 1. Never NULL: with --quiet it
     * draws nothing, and still cancels on Ctrl-C. Any thread may report. */
    const hm_progress *progress;
} hm_arguments;

typedef struct hm_command {
    const char *name;
    const char *usage;       /* what follows the name: "IMAGE LABELS [...] -o MODEL" */
    const char *description; /* for --help, in lines of up to 80 columns */
    int least_operands, most_operands;
    const hm_flag *flags; /* ends with a NULL name */
    const char *products; /* the options of this product, or with "all" of any, are flags too... */
    const char *const *without; /* ...but for these keys; NULL, or a list that ends with NULL */
    bool writes;                /* it takes --overwrite */
    bool (*run)(void *settings, hm_arguments *arguments, hm_error *error);
} hm_command;

/* Reads the flags into `settings`, which holds their defaults, runs the command, prints its error
 * if it fails, and gives the exit status. argv[0] is the subcommand's name. Every command takes
 * --help and --quiet. */
int hm_run_command(const hm_command *command, void *settings, int argc, char **argv);

#endif
