/* The hamlet command: GDAL's general flags, then one subcommand. */
#include <stdio.h>
#include <string.h>

#include <cpl_conv.h>
#include <gdal.h>

#include "apps/commands.h"
#include "apps/console.h"
#include "gdal_plugins/register.h"

static const struct subcommand {
    const char *name, *summary;
    int (*main)(int argc, char **argv);
} subcommands[] = {
    {"train", "train a model on images and their labels", hm_train_main},
    {"assess", "measure a map's accuracy against reference labels", hm_assess_main},
    {"vrt", "write a product as a VRT, for QGIS and GDAL's tools", hm_vrt_main},
    {"polygons", "turn a map into settlement polygons", hm_polygons_main},
    {"psrm", "compute the projection spatial rich model of images", hm_psrm_main},
    {"info", "show the bands, stretch, grid and model that a source would get", hm_info_main},
    {"doctor", "check GDAL, the plugin and the GPU", hm_doctor_main},
};

static void print_help(void)
{
    puts("Usage: hamlet COMMAND [ARGUMENTS] [FLAGS]\n\n"
         "Maps human settlements in satellite and aerial imagery.\n\nCommands:");
    for (size_t i = 0; i < HM_COUNT(subcommands); i++)
        printf("  %-10s%s\n", subcommands[i].name, subcommands[i].summary);
    puts("\nFlags:\n"
         "  --config KEY VALUE  set one of GDAL's config options\n"
         "  --debug on|HAMLET   print GDAL's debug messages, or only Hamlet's\n"
         "  --version           show the versions of Hamlet and GDAL\n"
         "  -h, --help          show this help; after a command, show its flags");
}

static bool set_config(char **words, int count, int *used, hm_error *error)
{
    const bool debug = EQUAL(words[0], "--debug");
    char *equals = count > 1 && !debug ? strchr(words[1], '=') : NULL;
    *used = debug || equals ? 2 : 3;
    if (count < *used)
        return hm_fail(error, "%s needs %s", words[0],
                       debug ? "a value: on or HAMLET" : "KEY VALUE");
    if (equals)
        *equals = '\0';
    CPLSetConfigOption(debug ? "CPL_DEBUG" : words[1], equals ? equals + 1 : words[*used - 1]);
    return true;
}

/* Applies and removes --config and --debug. GDAL's own processor would take --format as well. */
static bool take_general_flags(int *argc, char **argv, hm_error *error)
{
    int kept = 1;
    for (int i = 1, used; i < *argc; i += used) {
        used = 1;
        if (!EQUAL(argv[i], "--config") && !EQUAL(argv[i], "--debug"))
            argv[kept++] = argv[i];
        else if (!set_config(argv + i, *argc - i, &used, error))
            return false;
    }
    *argc = kept;
    argv[kept] = NULL;
    return true;
}

/* An installed plugin may be of another version, so the copy that is linked in replaces it. */
static void register_drivers(void)
{
    GDALAllRegister();
    GDALDriverH installed = GDALGetDriverByName("HAMLET");
    if (installed) {
        GDALDeregisterDriver(installed);
        GDALDestroyDriver(installed);
    }
    GDALRegister_HAMLET();
    CPLErrorReset();
}

int main(int argc, char **argv)
{
    hm_error error = {""};
    hm_console_start();
    if (!take_general_flags(&argc, argv, &error))
        return hm_console_finish(false, &error);

    if (argc > 1 && EQUAL(argv[1], "--version")) {
        printf("Hamlet %s, with GDAL %s\n", HM_VERSION, GDALVersionInfo("RELEASE_NAME"));
        return hm_console_finish(true, &error);
    }
    if (argc < 2 || EQUAL(argv[1], "--help") || EQUAL(argv[1], "-h") || EQUAL(argv[1], "help")) {
        print_help();
        hm_set_error(&error, "name a command");
        return hm_console_finish(argc > 1, &error);
    }
    for (size_t i = 0; i < HM_COUNT(subcommands); i++) {
        if (EQUAL(argv[1], subcommands[i].name)) {
            register_drivers();
            return subcommands[i].main(argc - 1, argv + 1);
        }
    }
    hm_set_error(&error, "there is no command '%s': 'hamlet --help' lists them", argv[1]);
    return hm_console_finish(false, &error);
}
