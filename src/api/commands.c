#include "api/commands.h"

#include "hamlet.h"

/* Each row is a command's name and its public function. */
#define COMMANDS(ROW)                                                                              \
    ROW(map, HamletMap)                                                                            \
    ROW(train, HamletTrain)                                                                        \
    ROW(sample, HamletSample)                                                                      \
    ROW(assess, HamletAssess)                                                                      \
    ROW(vrt, HamletBuildVRT)                                                                       \
    ROW(polygons, HamletPolygonize)                                                                \
    ROW(buildings, HamletBuildings)                                                                \
    ROW(extents, HamletExtents)                                                                    \
    ROW(zones, HamletZones)                                                                        \
    ROW(psrm, HamletPSRM)                                                                          \
    ROW(info, HamletInfo)                                                                          \
    ROW(doctor, HamletDoctor)

#define DEFINE_FUNCTION(name, function)                                                            \
    extern const hm_command hm_##name##_command;                                                   \
    HamletResult *function(int input_count, const HamletInput *inputs, CSLConstList options,       \
                           GDALProgressFunc progress, void *progress_data)                         \
    {                                                                                              \
        return HamletRun(#name, input_count, inputs, options, progress, progress_data);            \
    }
COMMANDS(DEFINE_FUNCTION)

#define ADDRESS(name, function) &hm_##name##_command,
const hm_command *const hm_commands[] = {COMMANDS(ADDRESS) NULL};

const hm_command *hm_find_command(const char *name, hm_error *error)
{
    for (const hm_command *const *command = hm_commands; name && *command; command++)
        if (EQUAL(name, (*command)->name))
            return *command;
    hm_set_error_as(error, HM_ERROR_ARGUMENT,
                    "there is no command '%s': 'hamlet --help' lists them", name ? name : "");
    return NULL;
}
