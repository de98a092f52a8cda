#include "source/paths.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_conv.h>
#include <cpl_string.h>

/* Where the path starts, or NULL if the name has none. */
static const char *find_path(const char *name)
{
    static const char *const wrappers[] = {"/vsizip/", "/vsitar/", "/vsigzip/",
                                           "/vsi7z/",  "vrt://",   "{"};
    for (const char *const *wrapper = wrappers; wrapper < wrappers + HM_COUNT(wrappers);
         wrapper++) {
        if (!STARTS_WITH(name, *wrapper) || (**wrapper == '{' && !strstr(name, "}/")))
            continue;
        name += strlen(*wrapper);
        return STARTS_WITH(name, "vsi") && strchr(name, '/') ? NULL : find_path(name);
    }
    if (*name == '<' || *name == '\0')
        return NULL;

    const size_t prefix = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (prefix >= 2 && name[prefix] == ':')
        return name[prefix + 1] == '"' ? name + prefix + 2 : NULL;
    return *name != '/' && strstr(name, "://") ? NULL : name;
}

static char *concatenate(const char *first, size_t first_length, const char *second,
                         const char *third)
{
    const size_t size = first_length + strlen(second) + strlen(third) + 1;
    char *joined = CPLMalloc(size);
    snprintf(joined, size, "%.*s%s%s", (int)first_length, first, second, third);
    return joined;
}

/* Absolute, and ending in a slash. */
static char *folder_of(const char *file)
{
    const char *slash = file ? strrchr(file, '/') : NULL;
    char *folder = concatenate(slash ? file : "", slash ? (size_t)(slash + 1 - file) : 0, "", "");
    if (*folder == '/' || strstr(folder, "://"))
        return folder;
    char *working = CPLGetCurrentDir();
    char *absolute =
        working ? concatenate(working, strlen(working), "/", folder) : CPLStrdup(folder);
    CPLFree(working);
    CPLFree(folder);
    return absolute;
}

char *hm_resolve_name(const char *name, const char *file)
{
    const char *path = find_path(name);
    if (!path || *path == '/')
        return CPLStrdup(name);
    char *folder = folder_of(file);
    char *resolved = concatenate(name, path - name, folder, path);
    CPLFree(folder);
    return resolved;
}

/* Without links and "..", since the system follows a link before it goes up. */
static char *real_folder_of(const char *file)
{
    char *folder = folder_of(file), real[PATH_MAX];
    if (!realpath(folder, real))
        return folder;
    CPLFree(folder);
    return concatenate(real, strlen(real), real[1] ? "/" : "", "");
}

char *hm_relative_name(const char *name, const char *file)
{
    const char *path = find_path(name);
    if (!path)
        return CPLStrdup(name);
    char *from = real_folder_of(file), *to = real_folder_of(path);
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        shared = from[i] == '/' ? i + 1 : shared;

    char *result;
    if (from[shared] && (*path == '/' || shared <= 1)) {
        result = hm_resolve_name(name, NULL);
    } else {
        char *head = concatenate(name, path - name, "", "");
        for (const char *rest = from + shared; (rest = strchr(rest, '/')); rest++) {
            char *higher = concatenate(head, strlen(head), "../", "");
            CPLFree(head);
            head = higher;
        }
        const char *slash = strrchr(path, '/');
        result = concatenate(head, strlen(head), to + shared, slash ? slash + 1 : path);
        CPLFree(head);
    }
    CPLFree(from);
    CPLFree(to);
    return result;
}
