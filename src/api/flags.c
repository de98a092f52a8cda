#include "api/flags.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#include "formats/quantity.h"
#include "formats/recipe.h"
#include "products/table.h"

enum { MOST_FLAGS = 64 };

const hm_flag hm_quiet_flag = {.name = "quiet", .help = "draw no progress bar"};
const hm_flag hm_json_flag = {.name = "json", .help = "print the result as JSON"};
const hm_flag hm_overwrite_flag = {.name = "overwrite", .help = "replace the output if it exists"};

/* For front ends that pass a copy of a layer: the dataset that it came from is an input too. */
static const hm_flag origin_flag = {.name = "origin"};

typedef struct parser {
    const hm_command *command;
    hm_parsed *parsed;
    CSLConstList next, end; /* the words not yet read */
    bool seen[MOST_FLAGS];
} parser;

char hm_flag_letter(const hm_flag *flag)
{
    return EQUAL(flag->name, "output") || EQUAL(flag->name, "format") ||
                   EQUAL(flag->name, "number") || flag == &hm_quiet_flag
               ? flag->name[0]
               : '\0';
}

bool hm_takes_option(const hm_command *command, const hm_option *option)
{
    for (const char *const *key = command->without; key && *key; key++)
        if (EQUAL(*key, option->key))
            return false;
    return command->products &&
           hm_product_takes(hm_find_product_type(command->products), option->key);
}

bool hm_is_yes_or_no(const hm_option *option)
{
    return EQUAL(option->type, "boolean");
}

char **hm_options_for(const hm_product_type *product, CSLConstList options)
{
    char **taken = NULL;
    for (const hm_option *option = hm_option_table; option->key; option++)
        if (hm_product_takes(product, option->key))
            taken = CSLSetNameValue(taken, option->key, CSLFetchNameValue(options, option->key));
    return CSLSetNameValue(taken, "product", product->name);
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

static void *field_of(const parser *p, const hm_flag *flag)
{
    return (char *)p->parsed->settings + flag->offset;
}

static bool read_value(parser *p, const hm_flag *flag, const char *text, hm_error *error)
{
    void *field = field_of(p, flag);
    hm_number number = {.given = true};
    switch (flag->kind) {
    case HM_FLAG_TEXT:
    case HM_FLAG_INPUT:
    case HM_FLAG_OUTPUT:
        if (flag->kind == HM_FLAG_INPUT)
            p->parsed->call.inputs = CSLAddString(p->parsed->call.inputs, text);
        p->parsed->streams |= flag->kind == HM_FLAG_OUTPUT && hm_is_standard_output(text);
        *(const char **)field = text;
        return *text || hm_fail(error, "the value is empty");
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

static bool read_switch(const hm_flag *flag, const char *value, bool *field, hm_error *error)
{
    *field = true;
    return !value || hm_fail(error, "--%s takes no value", flag->name);
}

static bool read_flag(parser *p, const hm_flag *flag, const char *value, hm_error *error)
{
    if (flag->kind == HM_FLAG_SWITCH)
        return read_switch(flag, value, field_of(p, flag), error);
    bool *seen = &p->seen[flag - p->command->flags];
    if (*seen)
        return hm_fail(error, "--%s is given twice", flag->name);
    *seen = true;
    if (flag->kind == HM_FLAG_AREA_LIMIT && !value && !next_is_quantity(p)) {
        *(hm_number *)field_of(p, flag) = (hm_number){true, INFINITY};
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
    if (!value && hm_is_yes_or_no(option)) {
        const bool said = p->next < p->end && (EQUAL(*p->next, "yes") || EQUAL(*p->next, "no"));
        value = said ? *p->next++ : "yes";
    }
    value = value ? value : take_value(p);
    if (!value)
        return hm_fail(error, "%s needs a value: %s", word, hm_option_values(option));
    if (CSLFetchNameValue(p->parsed->call.options, option->key))
        return hm_fail(error, "%.*s is given twice", (int)strcspn(word, "="), word);
    p->parsed->call.options = CSLAddNameValue(p->parsed->call.options, option->key, value);
    return true;
}

/* `word` has its dashes, and is `length` long without its value. It has - where a key has _. */
static bool is_named(const char *word, size_t length, const char *name)
{
    for (size_t i = 2; i < length; i++, name++)
        if (word[i] != (*name == '_' ? '-' : *name))
            return false;
    return word[1] == '-' && !*name;
}

static bool is_flag(const hm_flag *flag, const char *word, size_t length)
{
    return is_named(word, length, flag->name) || (length == 2 && word[1] == hm_flag_letter(flag));
}

static bool read_dashed_word(parser *p, const char *word, hm_error *error)
{
    const hm_command *command = p->command;
    const size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : NULL;

    for (const hm_flag *flag = command->flags; flag && flag->name; flag++)
        if (is_flag(flag, word, length))
            return read_flag(p, flag, value, error);
    if (is_flag(&hm_quiet_flag, word, length))
        return read_switch(&hm_quiet_flag, value, &p->parsed->quiet, error);
    if (is_flag(&hm_json_flag, word, length))
        return read_switch(&hm_json_flag, value, &p->parsed->json, error);
    if (command->writes && is_flag(&hm_overwrite_flag, word, length))
        return read_switch(&hm_overwrite_flag, value, &p->parsed->call.overwrite, error);
    if (value && is_flag(&origin_flag, word, length)) {
        p->parsed->call.inputs = CSLAddString(p->parsed->call.inputs, value);
        return true;
    }
    for (const hm_option *option = hm_option_table; option->key; option++)
        if (hm_takes_option(command, option) && is_named(word, length, option->key))
            return read_option(p, option, word, value, error);
    return hm_fail(error, "'hamlet %s' has no flag %.*s: 'hamlet %s --help' lists them",
                   command->name, (int)length, word, command->name);
}

static bool read_words(parser *p, hm_error *error)
{
    const hm_command *command = p->command;
    hm_call *call = &p->parsed->call;
    for (bool flags_ended = false; p->next < p->end;) {
        const char *word = *p->next++;
        if (flags_ended || word[0] != '-' || !word[1])
            call->operands = CSLAddString(call->operands, word);
        else if (EQUAL(word, "--"))
            flags_ended = true;
        else if (!read_dashed_word(p, word, error))
            return false;
    }
    call->operand_count = CSLCount(call->operands);
    if (call->operands && call->operand_count > command->most_operands)
        return hm_fail(error, "'%s' was not expected: the usage is hamlet %s %s",
                       call->operands[command->most_operands], command->name, command->usage);
    if (call->operand_count < command->least_operands)
        return hm_fail(error, "too few arguments: the usage is hamlet %s %s", command->name,
                       command->usage);
    for (const hm_flag *flag = command->flags; flag && flag->name; flag++)
        if (hm_flag_letter(flag) == 'o' && !p->seen[flag - command->flags])
            return hm_fail(error, "name the output with -o: the usage is hamlet %s %s",
                           command->name, command->usage);
    return !(p->parsed->json && p->parsed->streams) ||
           hm_fail(error, "--json needs standard output: name a file to write");
}

bool hm_parse_words(const hm_command *command, CSLConstList operands, CSLConstList words,
                    hm_parsed *parsed, hm_error *error)
{
    *parsed = (hm_parsed){.settings = hm_allocate(1, command->settings_size, error),
                          .call.operands = CSLDuplicate(operands)};
    if (!parsed->settings)
        return false;
    if (command->defaults)
        memcpy(parsed->settings, command->defaults, command->settings_size);
    parser p = {command, parsed, words, words ? words + CSLCount(words) : NULL, {false}};
    if (!read_words(&p, error)) {
        error->code = HM_ERROR_ARGUMENT;
        return false;
    }
    parsed->call.inputs = CSLInsertStrings(parsed->call.inputs, 0, parsed->call.operands);
    for (char **option = parsed->call.options; option && *option; option++)
        if (hm_path_in_option(*option))
            parsed->call.inputs = CSLAddString(parsed->call.inputs, hm_path_in_option(*option));
    return true;
}

void hm_parsed_free(hm_parsed *parsed)
{
    free(parsed->settings);
    CSLDestroy(parsed->call.operands);
    CSLDestroy(parsed->call.options);
    CSLDestroy(parsed->call.inputs);
}
