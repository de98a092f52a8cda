/* What a command is: a table of flags and one function. The table serves the public function, the
 * help and the front ends alike. To add one, define `hm_NAME_command`, give it a row in
 * commands.h, and declare its public function in hamlet.h. */
#ifndef HAMLET_API_COMMAND_H
#define HAMLET_API_COMMAND_H

#include <stdio.h>

#include "base/context.h"
#include "formats/json_output.h"
#include "formats/options.h"
#include "formats/output.h"

/* How a flag's value is read, and the type of the field that receives it. */
typedef enum hm_flag_kind {
    HM_FLAG_SWITCH,    /* bool; it takes no value */
    HM_FLAG_TEXT,      /* const char * */
    HM_FLAG_INPUT,     /* const char *: a dataset or file that is read, and so never replaced */
    HM_FLAG_OUTPUT,    /* const char *: a file that is written; "-" is standard output */
    HM_FLAG_CHOICE,    /* int: the place, from 0, of the value among those of `value` ("svm|mlp") */
    HM_FLAG_INTEGER,   /* int, from `least` to `most` */
    HM_FLAG_NUMBER,    /* hm_number, from `least` to `most` */
    HM_FLAG_LENGTH,    /* hm_number, in metres; never negative */
    HM_FLAG_AREA,      /* hm_number, in square metres; never negative */
    HM_FLAG_AREA_LIMIT /* the same, but infinite if the flag has no value */
} hm_flag_kind;

typedef struct hm_flag {
    const char *name; /* "min-area"; "output" (required) is also -o, "format" -f, "number" -n */
    hm_flag_kind kind;
    size_t offset;     /* of its field in the command's settings */
    const char *value; /* what stands for the value in the help; NULL for a switch */
    const char *help;  /* a phrase, which ends with "(default: X)" if it has one */
    double least, most;
} hm_flag;

/* One call of a command. All of it is freed when the command returns. */
typedef struct hm_call {
    /* Operands are names, even those that the caller gave as open datasets. */
    int operand_count;
    char **operands;
    char **options; /* product options as KEY=VALUE, unchecked; the command may edit the list */
    char **inputs;  /* the operands, and each file that a flag or an option names */
    hm_input_files *input_files; /* that those need */
    bool has_open_rasters;       /* some names are lent: for this thread and this call alone */
    bool overwrite;
    const hm_progress *progress; /* never NULL; any thread may report */

    json_object *result; /* an empty object, for all that the command found or made */
    FILE *report;        /* the same for people: a stream in memory, which the terminal prints */
    hm_error problem;    /* for a check to set if it ran, and found something wrong */

    hm_output *outputs[3]; /* from hm_add_output(); `vrt` has the most */
    int output_count;
} hm_call;

typedef struct hm_command {
    const char *name;
    const char *summary;     /* a phrase for the list of commands */
    const char *usage;       /* what follows the name: "IMAGE LABELS [...] -o MODEL" */
    const char *description; /* for --help, in lines of up to 80 columns */
    int least_operands, most_operands;
    const hm_flag *flags;       /* NULL, or rows that end with a NULL name */
    size_t settings_size;       /* of the structure that the flags are read into */
    const void *defaults;       /* that structure's first value; NULL for zeroes */
    const char *products;       /* the options of this product ("all": of any) are flags too... */
    const char *const *without; /* ...but for these keys; NULL, or a list that ends with NULL */
    bool writes;                /* it takes --overwrite */
    bool (*run)(void *settings, hm_call *call, hm_error *error);
} hm_command;

/* hm_output_begin() for a file that must not replace any of the call's inputs. */
static inline hm_output *hm_call_output(const hm_call *call, const char *path, hm_error *error)
{
    return hm_output_begin(path, call->overwrite, call->input_files, error);
}

/* The same for a file that is put in place once the command has succeeded, or else removed. */
static inline hm_output *hm_add_output(hm_call *call, const char *path, hm_error *error)
{
    return call->outputs[call->output_count++] = hm_call_output(call, path, error);
}

#endif
