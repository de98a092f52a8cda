/* hamlet doctor: checks the installation, and names the cure for what is wrong. The library loads
 * its own plugin, so it asks gdalinfo whether other programs get it. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cpl_string.h>
#include <ogr_srs_api.h>

#include "api/command.h"
#include "api/register.h"
#include "base/libraries.h"
#include "base/process.h"
#include "base/text.h"
#include "cpu/device.h"
#include "cuda/device.h"
#include "formats/inputs.h"
#include "formats/options.h"
#include "products/onnx/runtime.h"
#include "tiles/pool.h"

typedef struct examination {
    FILE *report;
    json_object *findings;
    int problems;
    char tools_version[32]; /* of the GDAL that gdalinfo uses */
} examination;

/* With a cure, the finding is a problem. */
static void HM_PRINTF(4)
    find(examination *exam, const char *topic, const char *cure, const char *format, ...)
{
    char text[2 * HM_PATH_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(exam->report, "%-9s%-9s%s\n", cure ? "PROBLEM" : "ok", topic, text);
    if (cure)
        fprintf(exam->report, "%-9s%-9s%s\n", "", "cure:", cure);

    json_object *finding = hm_json_append_object(exam->findings);
    hm_json_add_text(finding, "topic", topic);
    hm_json_add_text(finding, "finding", text);
    hm_json_add_text(finding, "cure", cure);
    exam->problems += cure != NULL;
}

/* The lines that a fixed command prints, as a string list. */
static char **ask(const char *command, bool *succeeded)
{
    char *text = hm_ask_shell(command, succeeded);
    char **lines = CSLTokenizeString2(text ? text : "", "\n", 0);
    free(text);
    return lines;
}

/* What follows `text` in the first line that has it, or NULL. */
static const char *after(char **lines, const char *text)
{
    const int at = CSLPartialFindString(lines, text);
    return at < 0 ? NULL : strstr(lines[at], text) + strlen(text);
}

static const char *minor_version(const char *version)
{
    const size_t major = strcspn(version, ".");
    const size_t length =
        version[major] ? major + 1 + strspn(version + major + 1, "0123456789") : 0;
    return CPLSPrintf("%.*s", (int)length, version);
}

static void check_gdal(examination *exam)
{
    const char *running = GDALVersionInfo("RELEASE_NAME");
    const bool same =
        HM_PORTABLE || EQUAL(minor_version(running), minor_version(GDAL_RELEASE_NAME));
    find(exam, "Hamlet", same ? NULL : "build Hamlet again, in an empty build folder",
         "%s, built for GDAL %s, running with GDAL %s", HM_VERSION, GDAL_RELEASE_NAME, running);

    OGRSpatialReferenceH crs = OSRNewSpatialReference(NULL);
    if (OSRImportFromEPSG(crs, 32633) == OGRERR_NONE)
        find(exam, "PROJ", NULL, "its database opens");
    else
        find(exam, "PROJ",
             "activate the conda environment, or set PROJ_DATA to the folder with proj.db", "%s",
             CPLGetLastErrorMsg());
    OSRRelease(crs);
}

static const char *rebuild_cure(const examination *exam)
{
    return CPLSPrintf("a plugin works with one minor version of GDAL: build Hamlet against GDAL %s "
                      "(activate its environment and use an empty build folder), and install it",
                      minor_version(exam->tools_version));
}

/* GDAL looks in a subfolder named after its version instead of in the folder itself. */
static bool check_hidden_plugin(examination *exam, const char *folder)
{
    hm_file_facts facts;
    char subfolder[HM_PATH_SIZE + 32];
    snprintf(subfolder, sizeof subfolder, "%s/%s", folder, minor_version(exam->tools_version));
    if (!hm_look_at_file(subfolder, &facts) ||
        !hm_look_at_file(CPLSPrintf("%s/" HM_PLUGIN, folder), &facts))
        return false;
    find(exam, "plugin", CPLSPrintf("move " HM_PLUGIN " into %s", subfolder),
         "GDAL looks only in %s, and the plugin is beside it", subfolder);
    return true;
}

static void explain_missing_plugin(examination *exam)
{
    const char *path = getenv("GDAL_DRIVER_PATH");
    char **folders = CSLTokenizeString2(path ? path : "", HM_FOLDER_SEPARATOR, 0);
    bool hidden = false;
    for (char **folder = folders; *folder && !hidden; folder++)
        hidden = check_hidden_plugin(exam, *folder);
    CSLDestroy(folders);
    if (hidden)
        return;

    char own[HM_PATH_SIZE];
    const char *cure = "install it with cmake --install build";
    if (!EQUAL(minor_version(exam->tools_version), minor_version(GDAL_RELEASE_NAME)))
        cure = rebuild_cure(exam);
    else if (hm_find_own_plugin(own))
        cure = CPLSPrintf("export GDAL_DRIVER_PATH=\"%s%s\", or %s", CPLGetPath(own),
                          path ? ":$GDAL_DRIVER_PATH" : "", cure);
    else if (path)
        cure = CPLSPrintf("add its folder to GDAL_DRIVER_PATH, or unset that and %s", cure);
    find(exam, "plugin", cure, "GDAL does not find " HM_PLUGIN " in %s%.2000s",
         path ? "GDAL_DRIVER_PATH=" : "its plugin folder", path ? path : "");
}

static const char *loading_error(char **lines)
{
    for (char **line = lines; line && *line; line++)
        if (STARTS_WITH(*line, "ERROR") && !strstr(*line, "--format") &&
            (hm_mentions(*line, "hamlet") || strstr(*line, "libgdal")))
            return *line;
    return NULL;
}

static void check_plugin(examination *exam)
{
    bool loads;
    char **lines = ask("CPL_DEBUG=ON gdalinfo --format HAMLET 2>&1", &loads);
    const int at = CSLPartialFindString(lines, HM_PLUGIN " using");
    const char *file = at < 0 ? NULL : strstr(lines[at], "register ");
    char place[HM_PATH_SIZE] = HM_PLUGIN;
    if (file)
        snprintf(place, sizeof place, "%.*s",
                 (int)(strstr(file, HM_PLUGIN " using") - file) - 9 + (int)strlen(HM_PLUGIN),
                 file + 9);
    const char *version = after(lines, "HAMLET_VERSION="), *skip = getenv("GDAL_SKIP");

    if (loads && version && !EQUAL(version, HM_VERSION))
        find(exam, "plugin", "install the plugin and the command from one build",
             "%s is of Hamlet %s", place, version);
    else if (loading_error(lines))
        find(exam, "plugin", loads ? "remove the copy that fails to load" : rebuild_cure(exam),
             "%s fails to load: %s", loads ? "a second copy" : place, loading_error(lines));
    else if (loads)
        find(exam, "plugin", NULL, "%s", place);
    else if (skip && hm_mentions(skip, "HAMLET"))
        find(exam, "plugin", "take HAMLET out of GDAL_SKIP", "GDAL_SKIP turns the driver off");
    else
        explain_missing_plugin(exam);
    CSLDestroy(lines);
}

static void check_tools(examination *exam)
{
    bool found;
    char **lines = ask("command -v gdalinfo && gdalinfo --version 2>/dev/null", &found);
    const char *version = found && *lines ? after(lines + 1, "GDAL ") : NULL;
    if (version) {
        snprintf(exam->tools_version, sizeof exam->tools_version, "%.*s",
                 (int)strcspn(version, ", "), version);
        find(exam, "tools", NULL, "%s is of GDAL %s", lines[0], exam->tools_version);
        check_plugin(exam);
    } else {
        find(exam, "tools",
             "install GDAL's tools (Debian and Ubuntu: gdal-bin), or activate their "
             "conda environment",
             "no working gdalinfo is on the PATH, so the plugin is not checked");
    }
    CSLDestroy(lines);
}

static void check_devices(examination *exam)
{
    find(exam, "CPU", NULL, "%s, %d threads", hm_cpu_device(hm_cpu_levels() - 1)->name,
         hm_thread_count());
    hm_error error;
    hm_device_choice choice;
    if (!hm_parse_device(NULL, &choice, &error)) {
        find(exam, "GPU", "correct or unset HAMLET_DEVICE", "%s", error.message);
        return;
    }
    bool present;
    const hm_device *gpu = hm_cuda_device(choice.ordinal, &present, &error);
    if (gpu)
        find(exam, "GPU", NULL, "%s%s", gpu->name,
             choice.kind == HM_DEVICE_CPU ? ", but HAMLET_DEVICE chooses the CPU" : "");
    else if (choice.kind == HM_DEVICE_CUDA)
        find(exam, "GPU", "unset HAMLET_DEVICE to use the CPU",
             "HAMLET_DEVICE asks for one, but %s", error.message);
    else if (present && choice.kind == HM_DEVICE_AUTO)
        find(exam, "GPU", "check it with nvidia-smi, or set HAMLET_DEVICE=cpu", "%s",
             error.message);
    else
        find(exam, "GPU", NULL, "none, so the CPU does the work: %s", error.message);
}

static void check_onnx_runtime(examination *exam)
{
    hm_error error;
    const hm_onnx_runtime *ort = hm_load_onnx_runtime(&error);
    if (ort)
        find(exam, "ONNX", NULL, "ONNX Runtime %s, in %s", ort->version, ort->path);
    else if (*CPLGetConfigOption("HAMLET_ONNXRUNTIME", ""))
        find(exam, "ONNX", "correct or unset HAMLET_ONNXRUNTIME", "%s", error.message);
    else
        find(exam, "ONNX", NULL, "only ONNX models and builtin:large need it. %s", error.message);
}

static void check_cache_folder(examination *exam)
{
    const char *folder = CPLGetConfigOption("HAMLET_CACHE_DIR", "");
    VSIStatBufL status;
    if (!*folder)
        return;
    const bool exists = VSIStatL(folder, &status) == 0;
    const bool usable = exists ? VSI_ISDIR(status.st_mode) && hm_can_write_in(folder)
                               : hm_can_write_in(CPLGetDirname(folder));
    find(exam, "cache", usable ? NULL : "set HAMLET_CACHE_DIR to a folder that you can write to",
         "%s%s", folder, usable ? "" : " is not a writable folder");
}

static void check_mapping(examination *exam)
{
    static char source[] = "<VRTDataset rasterXSize='64' rasterYSize='64'>"
                           "<VRTRasterBand dataType='Byte' band='1'/></VRTDataset>";
    const hm_recipe recipe = {.source = source, .options = (char *[]){"product=settlement", NULL}};
    hm_error error;
    uint8_t cell;
    GDALDatasetH map = hm_dataset_of_recipe(&recipe, &error);
    if (map &&
        hm_read_window(GDALGetRasterBand(map, 1), (hm_window){0, 0, 1, 1}, &cell, GDT_Byte, &error))
        find(exam, "trial", NULL, "the built-in model maps a blank image");
    else
        find(exam, "trial", "mend any problem above; otherwise try HAMLET_DEVICE=cpu", "%s",
             map ? CPLGetLastErrorMsg() : error.message);
    GDALClose(map);
}

static bool run(void *settings, hm_call *call, hm_error *error)
{
    (void)settings, (void)error;
    examination exam = {.report = call->report, .findings = json_object_new_array()};
    check_gdal(&exam);
    if (!HM_PORTABLE)
        check_tools(&exam);
    check_devices(&exam);
    check_onnx_runtime(&exam);
    check_cache_folder(&exam);
    check_mapping(&exam);
    hm_json_add_integer(call->result, "problems", exam.problems);
    json_object_object_add(call->result, "findings", exam.findings);
    if (exam.problems)
        hm_set_error(&call->problem, "found %d problem%s", exam.problems,
                     exam.problems == 1 ? "" : "s");
    return true;
}

const hm_command hm_doctor_command = {
    .name = "doctor",
    .summary = "check GDAL, the plugin and the GPU",
    .usage = "",
    .description =
        "Checks GDAL, the plugin, PROJ and the GPU, and names the cure for what is wrong.\n"
        "Having no GPU is not a fault.",
    .run = run};
