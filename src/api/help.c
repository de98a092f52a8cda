/* The commands' tables as help for people, and as JSON for front ends. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "api/commands.h"
#include "api/flag_labels.h"
#include "api/flags.h"
#include "base/text.h"
#include "base/window.h"
#include "geo/gdal_error.h"
#include "hamlet.h"
#include "products/table.h"

enum { HELP_INDENT = 27, HELP_WIDTH = 80 };

static void print_row(FILE *to, const char *left, const char *text)
{
    int column = fprintf(to, "  %s", left);
    if (column >= HELP_INDENT - 1) {
        fputc('\n', to);
        column = 0;
    }
    while (*text) {
        const int length = (int)strcspn(text, " ");
        if (column >= HELP_INDENT && column + 1 + length > HELP_WIDTH) {
            fputc('\n', to);
            column = 0;
        }
        column += fprintf(to, "%*s%.*s", (int)hm_max(HELP_INDENT - column, 1), "", length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', to);
}

static void print_flag(FILE *to, const hm_flag *flag)
{
    const char letter = hm_flag_letter(flag);
    print_row(to,
              CPLSPrintf("%s--%s%s%s", letter ? CPLSPrintf("-%c, ", letter) : "", flag->name,
                         flag->value ? " " : "", flag->value ? flag->value : ""),
              flag->help);
}

static void print_option(FILE *to, const hm_option *option)
{
    char left[64];
    snprintf(left, sizeof left, "--%s%s", option->key, hm_is_yes_or_no(option) ? "" : " VALUE");
    for (char *underscore; (underscore = strchr(left, '_'));)
        *underscore = '-';
    const char *fallback = option->fallback ? CPLSPrintf("; default %s", option->fallback) : "";
    print_row(to, left,
              hm_is_yes_or_no(option)
                  ? option->meaning
                  : CPLSPrintf("%s (%s%s)", option->meaning, hm_option_values(option), fallback));
}

static void print_help(FILE *to, const hm_command *command)
{
    fprintf(to, "Usage: hamlet %s%s%s [FLAGS]\n\n%s\n\nFlags:\n", command->name,
            *command->usage ? " " : "", command->usage, command->description);
    for (const hm_flag *flag = command->flags; flag && flag->name; flag++)
        print_flag(to, flag);
    if (command->writes)
        print_flag(to, &hm_overwrite_flag);
    print_flag(to, &hm_json_flag);
    print_flag(to, &hm_quiet_flag);
    print_row(to, "-h, --help", "show this help");
    if (command->products)
        fputs("\nProduct options:\n", to);
    for (const hm_option *option = hm_option_table; option->key; option++)
        if (hm_takes_option(command, option))
            print_option(to, option);
}

char *HamletHelp(const char *name)
{
    hm_error error;
    const hm_command *command = name ? hm_find_command(name, &error) : NULL;
    if (name && !command) {
        hm_raise(&error);
        return NULL;
    }
    hm_text help;
    FILE *to = hm_text_open(&help);
    if (!to)
        return NULL;
    if (command)
        print_help(to, command);
    for (const hm_command *const *each = hm_commands; !command && *each; each++)
        fprintf(to, "  %-10s%s\n", (*each)->name, (*each)->summary);
    char *text = hm_text_close(&help, NULL), *copy = text ? VSI_STRDUP_VERBOSE(text) : NULL;
    free(text);
    return copy;
}

/* A flag's help ends with its default, if it has one. */
static const char *default_of(const hm_flag *flag)
{
    static const char opening[] = "(default: ";
    const char *found = strstr(flag->help, opening), *text = found ? found + strlen(opening) : NULL;
    return text ? CPLSPrintf("%.*s", (int)strcspn(text, ")"), text) : NULL;
}

static void describe_flag(json_object *object, const hm_command *command, const hm_flag *flag)
{
    static const char *const kinds[] = {
        [HM_FLAG_SWITCH] = "switch", [HM_FLAG_TEXT] = "text",
        [HM_FLAG_INPUT] = "input",   [HM_FLAG_OUTPUT] = "output",
        [HM_FLAG_CHOICE] = "choice", [HM_FLAG_INTEGER] = "integer",
        [HM_FLAG_NUMBER] = "number", [HM_FLAG_LENGTH] = "length",
        [HM_FLAG_AREA] = "area",     [HM_FLAG_AREA_LIMIT] = "optional area"};
    hm_json_add_text(object, "name", flag->name);
    hm_json_add_text(object, "kind", kinds[flag->kind]);
    hm_json_add_text(object, "value", flag->value);
    hm_json_add_text(object, "label", hm_flag_label(command->name, flag->name));
    hm_json_add_text(object, "default", default_of(flag));
    hm_json_add_text(object, "help", flag->help);
    if (flag->kind == HM_FLAG_INTEGER || flag->kind == HM_FLAG_NUMBER) {
        hm_json_add_number(object, "least", flag->least);
        hm_json_add_number(object, "most", flag->most);
    }
}

static void describe_option(json_object *object, const hm_command *command, const hm_option *option)
{
    hm_json_add_text(object, "name", option->key);
    hm_json_add_text(object, "type", option->type);
    hm_json_add_text(object, "values", hm_option_values(option));
    hm_json_add_text(object, "label", hm_flag_label(command->name, option->key));
    hm_json_add_text(object, "default", option->fallback);
    hm_json_add_text(object, "help", option->meaning);
}

static void describe_command(json_object *object, const hm_command *command)
{
    hm_json_add_text(object, "name", command->name);
    hm_json_add_text(object, "summary", command->summary);
    hm_json_add_text(object, "usage", command->usage);
    hm_json_add_text(object, "description", command->description);
    hm_json_add_integer(object, "least_operands", command->least_operands);
    hm_json_add_number(object, "most_operands",
                       command->most_operands < INT_MAX ? (double)command->most_operands : NAN);
    json_object *flags = hm_json_add_list(object, "flags");
    for (const hm_flag *flag = command->flags; flag && flag->name; flag++)
        describe_flag(hm_json_append_object(flags), command, flag);
    if (command->writes)
        describe_flag(hm_json_append_object(flags), command, &hm_overwrite_flag);
    json_object *options = hm_json_add_list(object, "product_options");
    for (const hm_option *option = hm_option_table; option->key; option++)
        if (hm_takes_option(command, option))
            describe_option(hm_json_append_object(options), command, option);
}

char *HamletDescribeCommands(void)
{
    json_object *list = json_object_new_array();
    for (const hm_command *const *command = hm_commands; *command; command++)
        describe_command(hm_json_append_object(list), *command);
    char *text = VSI_STRDUP_VERBOSE(hm_json_to_text(list));
    json_object_put(list);
    return text;
}
