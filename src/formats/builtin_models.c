#include "formats/builtin_models.h"

#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>
#include <json-c/json.h>

#include "base/assembly.h"
#include "base/libraries.h"
#include "formats/json.h"
#include "formats/model_file.h"

HM_EMBED(hm_textures_text, HM_TEXTURES_FILE);
HM_EMBED(hm_network_text, HM_NETWORK_FILE);
HM_EMBED(hm_outline_text, HM_OUTLINE_FILE);

typedef struct builtin {
    const char *name, *text;
    const char *hash; /* the build works it out, which saves a process some milliseconds */
    hm_model *kept;
} builtin;

static builtin builtins[] = {{HM_BUILTIN_TEXTURES, hm_textures_text, HM_TEXTURES_HASH, NULL},
                             {HM_BUILTIN_NETWORK, hm_network_text, HM_NETWORK_HASH, NULL}};
static builtin outline = {HM_BUILTIN_NETWORK, hm_outline_text, HM_NETWORK_HASH, NULL};

static bool is_plain(const char *name)
{
    return strcasecmp(name, "builtin") == 0;
}

bool hm_is_builtin_model(const char *name)
{
    return is_plain(name) || strncasecmp(name, "builtin:", strlen("builtin:")) == 0;
}

const char *hm_model_for_maps(const char *name)
{
    return is_plain(name) ? HM_BUILTIN_NETWORK : name;
}

bool hm_is_onnx_model(const char *name)
{
    return strcasecmp(name, HM_BUILTIN_LARGE) == 0 || EQUAL(CPLGetExtension(name), "onnx");
}

/* It is under the prefix of the library, or else under the configured one. */
static const char *find_model_folder(void)
{
    char *library = hm_library_path(builtins);
    const char *found = NULL;
    VSIStatBufL status;
    for (int up = 0; library && !found && up < 3 && strrchr(library, '/'); up++) {
        *strrchr(library, '/') = '\0';
        if (VSIStatL(CPLSPrintf("%s/share/hamlet/models", library), &status) == 0)
            found = CPLSPrintf("%s/share/hamlet/models", library);
    }
    free(library);
    return found ? found : HM_MODEL_FOLDER;
}

char *hm_find_large_model(hm_error *error)
{
    const char *given = CPLGetConfigOption("HAMLET_MODEL_DIR", "");
    const char *path = CPLFormFilename(*given ? given : find_model_folder(), "large.onnx", NULL);
    VSIStatBufL status;
    if (VSIStatL(path, &status) == 0)
        return CPLStrdup(path);
    hm_set_error_as(error, HM_ERROR_OPEN,
                    HM_BUILTIN_LARGE " is not at %s: install Hamlet, or set HAMLET_MODEL_DIR to "
                                     "the folder that holds large.onnx",
                    path);
    return NULL;
}

/* Threads that race to be first parse one each, and one wins. */
static hm_model *open_once(builtin *entry, hm_error *error)
{
    hm_model *model = __atomic_load_n(&entry->kept, __ATOMIC_ACQUIRE);
    if (!model) {
        /* Its text needs none of the checks that a user's does, which take twice as long. */
        json_object *root = json_tokener_parse(entry->text);
        hm_model *parsed = hm_model_from_json(root, entry->name, entry != &outline, error);
        json_object_put(root);
        if (!parsed)
            return NULL;
        memcpy(parsed->hash, entry->hash, sizeof parsed->hash);
        if (__atomic_compare_exchange_n(&entry->kept, &model, parsed, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            model = parsed;
        else
            hm_model_release(parsed);
    }
    return hm_model_retain(model);
}

static hm_model *open_builtin(const char *name, hm_error *error)
{
    for (size_t i = 0; i < HM_COUNT(builtins); i++)
        if (strcasecmp(is_plain(name) ? HM_BUILTIN_TEXTURES : name, builtins[i].name) == 0)
            return open_once(&builtins[i], error);
    hm_set_error(error, "there is no model %.100s: the built-in ones are %s, %s and %s", name,
                 HM_BUILTIN_NETWORK, HM_BUILTIN_LARGE, HM_BUILTIN_TEXTURES);
    return NULL;
}

hm_model *hm_model_open(const char *path, hm_error *error)
{
    if (hm_is_onnx_model(path)) {
        hm_set_error(error,
                     "%s is an ONNX model, which serves only the driver's products: name "
                     "a model file, " HM_BUILTIN_NETWORK " or " HM_BUILTIN_TEXTURES,
                     path);
        return NULL;
    }
    if (hm_is_builtin_model(path))
        return open_builtin(path, error);
    size_t size;
    char *text = hm_read_text_file("model", path, HM_MAX_MODEL_SIZE, &size, error);
    hm_model *model = text ? hm_model_parse(text, size, path, error) : NULL;
    free(text);
    return model;
}

hm_model *hm_model_open_outline(const char *path, hm_error *error)
{
    return strcasecmp(path, outline.name) == 0 ? open_once(&outline, error)
                                               : hm_model_open(path, error);
}

bool hm_model_is_outline(const hm_model *model)
{
    return model && model == __atomic_load_n(&outline.kept, __ATOMIC_ACQUIRE);
}

bool hm_model_complete(hm_model **model, hm_error *error)
{
    if (!hm_model_is_outline(*model))
        return true;
    hm_model *whole = open_builtin(outline.name, error);
    if (whole) {
        hm_model_release(*model);
        *model = whole;
    }
    return whole != NULL;
}
