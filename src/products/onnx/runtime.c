#include "products/onnx/runtime.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_string.h>

#define OPTION "HAMLET_ONNXRUNTIME"
#define WHEEL "onnxruntime/capi/libonnxruntime.so*"

enum { API_VERSION = 12 /* that of release 1.12 */, FATAL_ONLY = 4, ARENA = 1, DEFAULT_MEMORY = 0 };

typedef void any_function(void);

/* What the library's one entry point gives. */
typedef struct api_base {
    any_function *const *(*get_api)(uint32_t version);
    const char *(*get_version)(void);
} api_base;

bool hm_onnx_ok(const hm_onnx_runtime *ort, void *status, hm_error *error)
{
    if (!status)
        return true;
    hm_set_error(error, "%.1200s", ort->GetErrorMessage(status));
    ort->ReleaseStatus(status);
    return false;
}

static void *open_library(const char *name)
{
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

/* The first library that loads, of those that `pattern` matches in each of a list of folders. */
static void *search(const char *folders, const char *pattern)
{
    char **list = CSLTokenizeString2(folders ? folders : "", ":", 0);
    void *library = NULL;
    for (char **folder = list; *folder && !library; folder++) {
        glob_t found = {0};
        /* A relative folder would let the working directory supply the code. */
        if (**folder == '/' && glob(CPLSPrintf("%s/%s", *folder, pattern), 0, NULL, &found) == 0)
            for (size_t i = 0; i < found.gl_pathc && !library; i++)
                library = open_library(found.gl_pathv[i]);
        globfree(&found);
    }
    CSLDestroy(list);
    return library;
}

/* An environment is known by its programs: the one that is running, and those on the PATH. */
static void *find_library(void)
{
    static const char beside_programs[] = "../lib/python3*/*-packages/" WHEEL;
    char program[PATH_MAX];
    CPLStrlcpy(program, CPLGetPath(program_invocation_name), sizeof program);
    void *library = open_library("libonnxruntime.so.1");
    library = library ? library : open_library("libonnxruntime.so");
    library = library ? library : search(getenv("PYTHONPATH"), WHEEL);
    library = library ? library : search(program, beside_programs);
    library = library ? library : search(getenv("PATH"), beside_programs);
    library = library ? library : search(getenv("PATH"), "../lib/libonnxruntime.so.1*");
    return library ? library : search(getenv("HOME"), ".local/lib/python3*/site-packages/" WHEEL);
}

static void *load_library(hm_error *error)
{
    setenv("ORT_DISABLE_TELEMETRY", "1", 1); /* it is read as the library loads */
    const char *given = CPLGetConfigOption(OPTION, "");
    void *library = *given ? open_library(given) : find_library();
    if (!library && *given)
        hm_set_error(error, OPTION " must name ONNX Runtime's library: %s", dlerror());
    else if (!library)
        hm_set_error(error, "ONNX Runtime is not installed: run pip install onnxruntime, or conda "
                            "install onnxruntime-cpp, or set " OPTION " to its libonnxruntime.so");
    return library;
}

static void ignore_log(void *context, int severity, const char *category, const char *logger,
                       const char *place, const char *message)
{
    (void)context, (void)severity, (void)category, (void)logger, (void)place, (void)message;
}

static bool find_providers(hm_onnx_runtime *ort, hm_error *error)
{
    char **names;
    int count;
    if (!hm_onnx_ok(ort, ort->GetAvailableProviders(&names, &count), error))
        return false;
    for (int i = 0; i < count; i++)
        ort->has_cuda |= strcmp(names[i], "CUDAExecutionProvider") == 0;
    return hm_onnx_ok(ort, ort->ReleaseAvailableProviders(names, count), error);
}

static bool start(hm_onnx_runtime *ort, hm_error *error)
{
    void *library = load_library(error);
    if (!library)
        return false;
    void *entry = dlsym(library, "OrtGetApiBase");
    Dl_info about;
    if (!entry || !dladdr(entry, &about))
        return hm_fail(error, OPTION " must name ONNX Runtime's library, and %s is another",
                       CPLGetConfigOption(OPTION, "the one that was found"));
    const api_base *base = ((const api_base *(*)(void))entry)();
    any_function *const *table = base->get_api(API_VERSION);
    ort->path = about.dli_fname;
    ort->version = base->get_version();
    if (!table)
        return hm_fail(error, "%s is ONNX Runtime %s, and 1.12 or later is needed", ort->path,
                       ort->version);
#define TAKE(place, result, name, ...) ort->name = (result(*)(__VA_ARGS__))table[place];
    HM_ONNX_FUNCTIONS(TAKE)
    return hm_onnx_ok(ort,
                      ort->CreateEnvWithCustomLogger(ignore_log, NULL, FATAL_ONLY, "hamlet",
                                                     &ort->environment),
                      error) &&
           hm_onnx_ok(ort, ort->DisableTelemetryEvents(ort->environment), error) &&
           hm_onnx_ok(ort, ort->GetAllocatorWithDefaultOptions(&ort->allocator), error) &&
           hm_onnx_ok(ort, ort->CreateCpuMemoryInfo(ARENA, DEFAULT_MEMORY, &ort->host_memory),
                      error) &&
           find_providers(ort, error);
}

const hm_onnx_runtime *hm_load_onnx_runtime(hm_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static hm_onnx_runtime runtime;
    static bool started;
    if (__atomic_load_n(&started, __ATOMIC_ACQUIRE))
        return &runtime;
    pthread_mutex_lock(&lock);
    const bool ok = started || start(&runtime, error);
    __atomic_store_n(&started, ok, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
    return ok ? &runtime : NULL;
}
