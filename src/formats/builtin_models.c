#include "formats/builtin_models.h"

#include <string.h>
#include <strings.h>

#include "formats/model_file.h"

/* The assembler takes a file as it is, which is far quicker than compiling it as an array. */
#define EMBED(name, path)                                                                          \
    extern const char name[] __attribute__((visibility("hidden")));                                \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name                    \
            ":\n.incbin \"" path "\"\n.byte 0\n.popsection\n")

EMBED(hm_textures_text, HM_TEXTURES_FILE);
EMBED(hm_network_text, HM_NETWORK_FILE);

typedef struct builtin {
    const char *name, *text;
    const char *hash; /* the build works it out, which saves a process some milliseconds */
    hm_model *kept;
} builtin;

static builtin builtins[] = {{HM_BUILTIN_TEXTURES, hm_textures_text, HM_TEXTURES_HASH, NULL},
                             {HM_BUILTIN_NETWORK, hm_network_text, HM_NETWORK_HASH, NULL}};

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

/* Threads that race to be first parse one each, and one wins. */
static hm_model *open_once(builtin *entry, hm_error *error)
{
    hm_model *model = __atomic_load_n(&entry->kept, __ATOMIC_ACQUIRE);
    if (!model) {
        hm_model *parsed =
            hm_model_parse_unhashed(entry->text, strlen(entry->text), entry->name, error);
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

hm_model *hm_open_builtin_model(const char *name, hm_error *error)
{
    for (size_t i = 0; i < HM_COUNT(builtins); i++)
        if (strcasecmp(is_plain(name) ? HM_BUILTIN_TEXTURES : name, builtins[i].name) == 0)
            return open_once(&builtins[i], error);
    hm_set_error(error, "there is no model %.100s: the built-in ones are %s and %s", name,
                 HM_BUILTIN_NETWORK, HM_BUILTIN_TEXTURES);
    return NULL;
}
