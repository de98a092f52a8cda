/* HamletRun(), through which every command is called, and its result. */
#include <math.h>
#include <stdlib.h>

#include <cpl_string.h>

#include "api/caller.h"
#include "api/commands.h"
#include "api/flags.h"
#include "formats/json_output.h"
#include "formats/scratch.h"
#include "geo/gdal_error.h"
#include "hamlet.h"

struct HamletResult {
    json_object *data;
    const char *json; /* owned by `data` */
    char *text;
    char **warnings;
    hm_error problem;
};

/* Inputs become operands, or words for their flags. */
static bool name_inputs(int count, const HamletInput *inputs, char ***operands, char ***words,
                        hm_error *error)
{
    for (int i = 0; i < count; i++) {
        if (!inputs[i].name && !inputs[i].dataset)
            return hm_fail_as(error, HM_ERROR_ARGUMENT, "input %d has no name and no dataset", i);
        const char *name = inputs[i].name ? inputs[i].name : GDALGetDescription(inputs[i].dataset);
        if (inputs[i].flag)
            *words = CSLAddNameValue(*words, CPLSPrintf("--%.100s", inputs[i].flag), name);
        else
            *operands = CSLAddString(*operands, name);
    }
    return true;
}

static bool run_parsed(const hm_command *command, hm_parsed *parsed, HamletResult *result,
                       hm_error *error)
{
    hm_call *call = &parsed->call;
    size_t size;
    call->result = result->data = json_object_new_object();
    call->report = open_memstream(&result->text, &size);
    const bool ok = call->result && call->report
                        ? command->run(parsed->settings, call, error)
                        : hm_fail_as(error, HM_ERROR_MEMORY, "out of memory");
    const bool reported = call->report && fclose(call->report) == 0;
    result->problem = call->problem;
    result->json = ok && reported ? hm_json_to_text(result->data) : NULL;
    return ok && (result->json || hm_fail_as(error, HM_ERROR_MEMORY, "out of memory"));
}

HamletResult *HamletRun(const char *name, int input_count, const HamletInput *inputs,
                        CSLConstList options, GDALProgressFunc progress, void *progress_data)
{
    hm_caller caller;
    hm_caller_begin(&caller, progress, progress_data);
    GDALRegister_HAMLET();

    hm_error error;
    hm_parsed parsed = {0};
    char **operands = NULL, **words = NULL;
    const hm_command *command = hm_find_command(name, &error);
    HamletResult *result = command ? hm_allocate(1, sizeof *result, &error) : NULL;
    bool ok = result && name_inputs(input_count, inputs, &operands, &words, &error);
    words = CSLInsertStrings(words, -1, options);
    ok = ok && hm_parse_words(command, operands, words, &parsed, &error);
    parsed.call.progress = &caller.progress;
    ok = ok && run_parsed(command, &parsed, result, &error);
    hm_parsed_free(&parsed);
    CSLDestroy(operands);
    CSLDestroy(words);

    hm_caller_end(&caller, ok, &error);
    if (ok) {
        result->warnings = caller.warnings;
        return result;
    }
    CSLDestroy(caller.warnings);
    HamletResultFree(result);
    return NULL;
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

void HamletRemovePartialOutputs(void)
{
    hm_scratch_abandon_all();
}

const char *HamletVersion(void)
{
    return HM_VERSION;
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
    free(result->text);
    CSLDestroy(result->warnings);
    free(result);
}
