#include "apps/cli.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <cpl_string.h>

#include "formats/quantity.h"
#include "products/table.h"

enum { HELP_INDENT = 27, HELP_WIDTH = 80, MOST_FLAGS = 64 };

static const hm_flag overwrite_flag = {.name = "overwrite",
                                       .offset = offsetof(hm_arguments, overwrite),
                                       .help = "replace the output if it exists"};
static const hm_flag quiet_flag = {
    .name = "quiet", .offset = offsetof(hm_arguments, quiet), .help = "draw no progress bar"};

typedef struct parser {
    const hm_command *command;
    char *settings;
    hm_arguments arguments;
    char **next, **end; /* the words not yet read */
    bool seen[MOST_FLAGS];
} parser;

/* Names ignore case, and take - and _ alike. */
static bool same_name(const char *given, size_t length, const char *name)
{
    for (size_t i = 0; i < length; i++) {
        const int a = given[i] == '_' ? '-' : tolower((unsigned char)given[i]);
        if (a != (name[i] == '_' ? '-' : name[i]))
            return false;
    }
    return name[length] == '\0';
}

static char letter_of(const hm_flag *flag)
{
    return EQUAL(flag->name, "output") || EQUAL(flag->name, "format") || flag == &quiet_flag
               ? flag->name[0]
               : '\0';
}

static bool takes_option(const hm_command *command, const hm_option *option)
{
    for (const char *const *key = command->without; key && *key; key++)
        if (EQUAL(*key, option->key))
            return false;
    return command->products &&
           hm_product_takes(hm_find_product_type(command->products), option->key);
}

static bool is_yes_or_no(const hm_option *option)
{
    return EQUAL(option->type, "boolean");
}

static void print_help_row(const char *left, const char *text)
{
    int column = printf("  %s", left);
    if (column >= HELP_INDENT - 1) {
        putchar('\n');
        column = 0;
    }
    while (*text) {
        const int length = (int)strcspn(text, " ");
        if (column >= HELP_INDENT && column + 1 + length > HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", (int)hm_max(HELP_INDENT - column, 1), "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void print_flag(const hm_flag *flag)
{
    const char letter = letter_of(flag);
    print_help_row(CPLSPrintf("%s--%s%s%s", letter ? CPLSPrintf("-%c, ", letter) : "", flag->name,
                              flag->value ? " " : "", flag->value ? flag->value : ""),
                   flag->help);
}

static void print_option(const hm_option *option)
{
    char left[64];
    snprintf(left, sizeof left, "--%s%s", option->key, is_yes_or_no(option) ? "" : " VALUE");
    for (char *underscore; (underscore = strchr(left, '_'));)
        *underscore = '-';
    const char *fallback = option->fallback ? CPLSPrintf("; default %s", option->fallback) : "";
    print_help_row(left, is_yes_or_no(option) ? option->meaning
                                              : CPLSPrintf("%s (%s%s)", option->meaning,
                                                           hm_option_values(option), fallback));
}

static void print_help(const hm_command *command)
{
    const size_t length = strlen(command->description);
    printf("Usage: hamlet %s%s%s [FLAGS]\n\n%s%s\nFlags:\n", command->name,
           *command->usage ? " " : "", command->usage, command->description,
           length && command->description[length - 1] == '\n' ? "" : "\n");
    for (const hm_flag *flag = command->flags; flag && flag->name; flag++)
        print_flag(flag);
    if (command->writes)
        print_flag(&overwrite_flag);
    print_flag(&quiet_flag);
    print_help_row("-h, --help", "show this help");
    if (command->products)
        puts("\nProduct options:");
    for (const hm_option *option = hm_option_table; option->key; option++)
        if (takes_option(command, option))
            print_option(option);
}

static bool read_choice(const hm_flag *flag, const char *text, int *choice, hm_error *error)
{
    char **choices = CSLTokenizeString2(flag->value, "|", 0);
    *choice = CSLFindString(choices, text);
    CSLDestroy(choices);
    return *choice >= 0 || hm_fail(error, "'%s' is not one of %s", text, flag->value);
}

static bool read_number(const hm_flag *flag, const char *text, double *value, hm_error *error)
{
    const bool whole = flag->kind == HM_FLAG_INTEGER;
    if (hm_parse_number(text, value) && *value >= flag->least && *value <= flag->most &&
        (!whole || *value == floor(*value)))
        return true;
    return hm_fail(error, "'%s' is not a %snumber from %.15g to %.15g", text, whole ? "whole " : "",
                   flag->least, flag->most);
}

static bool read_value(parser *p, const hm_flag *flag, const char *text, hm_error *error)
{
    void *field = p->settings + flag->offset;
    hm_number number = {.given = true};
    switch (flag->kind) {
    case HM_FLAG_TEXT:
        *(const char **)field = text;
        return *text || hm_fail(error, "the value is empty");
    case HM_FLAG_LIST:
        *(char ***)field = CSLAddString(*(char ***)field, text);
        return true;
    case HM_FLAG_CHOICE:
        return read_choice(flag, text, field, error);
    case HM_FLAG_INTEGER:
        if (!read_number(flag, text, &number.value, error))
            return false;
        *(int *)field = (int)number.value;
        return true;
    case HM_FLAG_NUMBER:
        if (!read_number(flag, text, &number.value, error))
            return false;
        break;
    default:
        if (p->next < p->end && hm_is_unit(*p->next))
            text = CPLSPrintf("%.100s %.100s", text, *p->next++);
        if (!hm_parse_quantity(text, flag->kind == HM_FLAG_LENGTH ? HM_LENGTH : HM_AREA,
                               &number.value, error))
            return false;
    }
    *(hm_number *)field = number;
    return true;
}

/* The value of a flag that was given without `=`. Negative numbers are values, flags are not. */
static const char *take_value(parser *p)
{
    return p->next < p->end && !STARTS_WITH(*p->next, "--") ? *p->next++ : NULL;
}

/* It could also be an operand, such as 2024.tif. */
static bool next_is_quantity(const parser *p)
{
    if (p->next == p->end || !strchr("0123456789.", **p->next))
        return false;
    const char *rest = *p->next + strspn(*p->next, "0123456789.,e ");
    return !*rest || hm_is_unit(rest);
}

static bool read_switch(const hm_flag *flag, const char *value, void *settings, hm_error *error)
{
    *(bool *)((char *)settings + flag->offset) = true;
    return !value || hm_fail(error, "--%s takes no value", flag->name);
}

static bool read_flag(parser *p, const hm_flag *flag, const char *value, hm_error *error)
{
    if (flag->kind == HM_FLAG_SWITCH)
        return read_switch(flag, value, p->settings, error);
    bool *seen = &p->seen[flag - p->command->flags];
    if (*seen && flag->kind != HM_FLAG_LIST)
        return hm_fail(error, "--%s is given twice", flag->name);
    *seen = true;
    if (flag->kind == HM_FLAG_AREA_LIMIT && !value && !next_is_quantity(p)) {
        *(hm_number *)(p->settings + flag->offset) = (hm_number){true, INFINITY};
        return true;
    }
    value = value ? value : take_value(p);
    if (!value)
        return hm_fail(error, "--%s needs a value: %s", flag->name, flag->value);
    return read_value(p, flag, value, error) ||
           hm_fail(error, "--%s: %s", flag->name, error->message);
}

static bool read_option(parser *p, const hm_option *option, const char *word, const char *value,
                        hm_error *error)
{
    if (!value && is_yes_or_no(option)) {
        const bool said = p->next < p->end && (EQUAL(*p->next, "yes") || EQUAL(*p->next, "no"));
        value = said ? *p->next++ : "yes";
    }
    value = value ? value : take_value(p);
    if (!value)
        return hm_fail(error, "%s needs a value: %s", word, hm_option_values(option));
    if (CSLFetchNameValue(p->arguments.options, option->key))
        return hm_fail(error, "%.*s is given twice", (int)strcspn(word, "="), word);
    p->arguments.options = CSLAddNameValue(p->arguments.options, option->key, value);
    return true;
}

static bool is_flag(const hm_flag *flag, const char *name, size_t length)
{
    return same_name(name, length, flag->name) || (length == 1 && *name == letter_of(flag));
}

static bool read_dashed_word(parser *p, const char *word, hm_error *error)
{
    const hm_command *command = p->command;
    const char *name = word + (word[1] == '-' ? 2 : 1);
    const size_t length = strcspn(name, "=");
    const char *value = name[length] ? name + length + 1 : NULL;

    for (const hm_flag *flag = command->flags; flag && flag->name; flag++)
        if (is_flag(flag, name, length))
            return read_flag(p, flag, value, error);
    if (is_flag(&quiet_flag, name, length))
        return read_switch(&quiet_flag, value, &p->arguments, error);
    if (command->writes && is_flag(&overwrite_flag, name, length))
        return read_switch(&overwrite_flag, value, &p->arguments, error);
    for (const hm_option *option = hm_option_table; option->key; option++)
        if (takes_option(command, option) && same_name(name, length, option->key))
            return read_option(p, option, word, value, error);
    return hm_fail(error, "'hamlet %s' has no flag %.*s: 'hamlet %s --help' lists them",
                   command->name, (int)strcspn(word, "="), word, command->name);
}

static bool read_words(parser *p, hm_error *error)
{
    const hm_command *command = p->command;
    hm_arguments *arguments = &p->arguments;
    for (bool flags_ended = false; p->next < p->end;) {
        const char *word = *p->next++;
        if (flags_ended || word[0] != '-' || !word[1])
            arguments->operands = CSLAddString(arguments->operands, word);
        else if (EQUAL(word, "--"))
            flags_ended = true;
        else if (!read_dashed_word(p, word, error))
            return false;
    }
    arguments->operand_count = CSLCount(arguments->operands);
    if (arguments->operands && arguments->operand_count > command->most_operands)
        return hm_fail(error, "'%s' was not expected: the usage is hamlet %s %s",
                       arguments->operands[command->most_operands], command->name, command->usage);
    if (arguments->operand_count < command->least_operands)
        return hm_fail(error, "too few arguments: the usage is hamlet %s %s", command->name,
                       command->usage);
    return true;
}

int hm_run_command(const hm_command *command, void *settings, int argc, char **argv)
{
    hm_error error = {""};
    for (int i = 1; i < argc && !EQUAL(argv[i], "--"); i++) {
        if (EQUAL(argv[i], "--help") || EQUAL(argv[i], "-h")) {
            print_help(command);
            return hm_console_finish(true, &error);
        }
    }

    parser p = {command, settings, {.progress = &hm_progress_bar}, argv + 1, argv + argc, {false}};
    bool ok = read_words(&p, &error);
    if (p.arguments.quiet)
        hm_hide_progress_bar();
    ok = ok && command->run(settings, &p.arguments, &error);

    for (const hm_flag *flag = command->flags; flag && flag->name; flag++)
        if (flag->kind == HM_FLAG_LIST)
            CSLDestroy(*(char ***)(p.settings + flag->offset));
    CSLDestroy(p.arguments.operands);
    CSLDestroy(p.arguments.options);
    return hm_console_finish(ok, &error);
}
