/* The way of every command from words to a result. */
#include <math.h>
#include <stdlib.h>

#include <cpl_string.h>

#include "api/caller.h"
#include "api/commands.h"
#include "api/flags.h"
#include "api/input_names.h"
#include "base/secrets.h"
#include "base/text.h"
#include "formats/scratch.h"
#include "geo/gdal_error.h"

struct HamletResult {
    json_object *data;
    const char *json; /* owned by `data` */
    char *text;
    char **warnings;
    hm_error problem;
};

static bool run_parsed(const hm_command *command, hm_parsed *parsed, CSLConstList titles,
                       HamletResult *result, hm_error *error)
{
    hm_call *call = &parsed->call;
    hm_text report;
    call->result = result->data = json_object_new_object();
    call->report = hm_text_open(&report);
    bool ok = call->result && call->report ? command->run(parsed->settings, call, error)
                                           : hm_fail_as(error, HM_ERROR_MEMORY, "out of memory");
    while (call->output_count > 0)
        ok = hm_output_end(call->outputs[--call->output_count], ok, error);
    char *text = hm_text_close(&report, NULL);
    result->text = text ? hm_hide_secrets(hm_with_titles(titles, text)) : NULL;
    free(text);
    result->problem = call->problem;
    result->json = ok && result->text ? hm_json_to_text(result->data) : NULL;
    return ok && (result->json || hm_fail_as(error, HM_ERROR_MEMORY, "out of memory"));
}

HamletResult *HamletRun(const char *name, int input_count, const HamletInput *inputs,
                        CSLConstList options, GDALProgressFunc progress, void *progress_data)
{
    GDALRegister_HAMLET();
    hm_caller caller;
    hm_caller_begin(&caller, progress, progress_data);

    hm_error error;
    hm_parsed parsed = {0};
    hm_input_names names = {0};
    const hm_command *command = hm_find_command(name, &error);
    HamletResult *result = command ? hm_allocate(1, sizeof *result, &error) : NULL;
    bool ok = result && hm_name_inputs(input_count, inputs, &names, &error);
    caller.titles = names.titles;
    names.words = CSLInsertStrings(names.words, -1, options);
    ok = ok && hm_parse_words(command, names.operands, names.words, &parsed, &error);
    parsed.call.inputs = CSLInsertStrings(parsed.call.inputs, -1, names.files);
    hm_input_files files = {.names = parsed.call.inputs, .lock = HM_MUTEX_INIT};
    parsed.call.input_files = &files;
    parsed.call.has_open_rasters = names.has_open_rasters;
    parsed.call.progress = &caller.progress;
    ok = ok && run_parsed(command, &parsed, names.titles, result, &error);
    hm_free_dependencies(&files.found);
    hm_parsed_free(&parsed);

    hm_caller_end(&caller, ok, &error);
    hm_input_names_free(&names);
    if (ok) {
        result->warnings = caller.warnings;
        return result;
    }
    CSLDestroy(caller.warnings);
    HamletResultFree(result);
    return NULL;
}

#define DEFINE_FUNCTION(name, function)                                                            \
    HamletResult *function(int input_count, const HamletInput *inputs, CSLConstList options,       \
                           GDALProgressFunc progress, void *progress_data)                         \
    {                                                                                              \
        return HamletRun(#name, input_count, inputs, options, progress, progress_data);            \
    }
HM_COMMANDS(DEFINE_FUNCTION)

void HamletRemovePartialOutputs(void)
{
    hm_scratch_abandon_all();
}

int HamletWhatToPrint(const char *name, CSLConstList options)
{
    hm_error error;
    hm_parsed parsed = {0};
    const hm_command *command = hm_find_command(name, &error);
    const bool ok = command && hm_parse_words(command, NULL, options, &parsed, &error);
    const int what = parsed.streams ? 0
                     : parsed.json  ? HAMLET_PRINT_JSON
                                    : HAMLET_PRINT_TEXT + (parsed.quiet ? 0 : HAMLET_PRINT_BAR);
    hm_parsed_free(&parsed);
    if (!ok)
        hm_raise(&error);
    return ok ? what : -1;
}

const char *HamletResultJSON(const HamletResult *result)
{
    return result ? result->json : NULL;
}

const char *HamletResultText(const HamletResult *result)
{
    return result ? result->text : NULL;
}

double HamletResultNumber(const HamletResult *result, const char *pointer)
{
    json_object *value = NULL;
    const bool found =
        result && json_pointer_get(result->data, pointer, &value) == 0 &&
        (json_object_is_type(value, json_type_double) || json_object_is_type(value, json_type_int));
    return found ? json_object_get_double(value) : NAN;
}

CSLConstList HamletResultWarnings(const HamletResult *result)
{
    return result ? result->warnings : NULL;
}

const char *HamletResultProblem(const HamletResult *result)
{
    return result && result->problem.message[0] ? result->problem.message : NULL;
}

void HamletResultFree(HamletResult *result)
{
    if (!result)
        return;
    json_object_put(result->data);
    CPLFree(result->text);
    CSLDestroy(result->warnings);
    free(result);
}
