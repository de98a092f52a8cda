#include "source/identity.h"

#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include <cpl_multiproc.h>
#include <cpl_string.h>

#include "formats/recipe.h"
#include "source/vrt_members.h"

enum { MAX_DEPTH = 4 * HM_MAX_NESTING, MAX_MEMBERS = 4000000 };

/* Drivers whose file list covers all that their pixels come from. */
static const char *const file_drivers[] = {
    "BMP",    "ECW",    "EHdr",        "ENVI", "GIF",    "GTiff", "HDF5Image", "HFA",
    "JP2ECW", "JP2KAK", "JP2OpenJPEG", "JPEG", "JPEGXL", "KEA",   "LIBERTIFF", "MrSID",
    "netCDF", "NITF",   "PNG",         "PNM",  "WEBP",   NULL};

/* Members that need not be opened to learn their files, and what may lie beside them. */
static const char *const plain_extensions[] = {".tif",  ".tiff", ".jp2", ".jpg",
                                               ".jpeg", ".png",  NULL};
static const char *const sidecars[] = {".aux.xml", ".msk", ".ovr"};

typedef struct inquiry {
    hm_digest key;
    bool vouched;
    bool ask_servers; /* about members, at one request each */
    int members;
    hm_error *error;
} inquiry;

static const char *inside_archive(const char *path)
{
    return STARTS_WITH(path, "/vsizip/") || STARTS_WITH(path, "/vsitar/") ||
                   STARTS_WITH(path, "/vsigzip/")
               ? strchr(path + 1, '/') + 1
               : NULL;
}

/* A file can change again within one tick of the file system's clock, and keep its times. */
static bool wait_out_tick(const struct timespec *changed)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const double age =
        (double)(now.tv_sec - changed->tv_sec) + 1e-9 * (double)(now.tv_nsec - changed->tv_nsec);
    if (changed->tv_nsec == 0)
        return age > 2;
    if (age >= 0 && age < 0.01)
        CPLSleep(0.01 - age);
    return true;
}

/* False if there is no such file. */
static bool add_file(inquiry *self, const char *path)
{
    VSIStatBufL status;
    memset(&status, 0, sizeof status);
    hm_extend_digest(&self->key, path, strlen(path));
    if (inside_archive(path)) {
        /* The archive is the longest part of the path that is a file. */
        char *archive = CPLStrdup(inside_archive(path) + (*inside_archive(path) == '{')), *end;
        archive[strcspn(archive, "}")] = '\0';
        while (VSIStatL(archive, &status) != 0 && (end = strrchr(archive, '/')))
            *end = '\0';
        const bool found = *archive && add_file(self, archive);
        CPLFree(archive);
        return found;
    }
    if (VSIStatL(path, &status) != 0)
        return false;
    const bool local = !STARTS_WITH(path, "/vsi");
    if (!VSI_ISREG(status.st_mode) || STARTS_WITH(path, "/vsimem") || status.st_mtime == 0 ||
        (local && !wait_out_tick(&status.st_ctim)))
        self->vouched = false;
    const int64_t facts[] = {status.st_size,        (int64_t)status.st_ino,
                             status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                             status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    hm_extend_digest(&self->key, facts, sizeof facts);
    return true;
}

static bool add_dataset(inquiry *self, GDALDatasetH dataset, int depth);

static bool add_member(inquiry *self, const char *name, int depth)
{
    if (depth > MAX_DEPTH || ++self->members > MAX_MEMBERS)
        return hm_fail(self->error, "%s refers to itself, or its sources are nested too deeply",
                       name);
    if (hm_is_recipe_string(name) || hm_is_recipe_file(name)) {
        /* Its pixels depend on the device too. It is followed only to find a circle. */
        self->vouched = false;
        hm_recipe recipe;
        const bool ok = hm_recipe_read(name, &recipe, self->error) &&
                        add_member(self, recipe.source, depth + 1);
        hm_recipe_free(&recipe);
        return ok;
    }
    const bool remote = strstr(name, "://") ? !STARTS_WITH(name, "vrt://") : !VSIIsLocal(name);
    if (remote && !self->ask_servers) {
        self->vouched = false;
        return true;
    }

    const char *extension = strrchr(name, '.');
    if (extension && CSLFindString((CSLConstList)plain_extensions, extension) >= 0 &&
        add_file(self, name)) {
        for (size_t i = 0; i < HM_COUNT(sidecars) && !remote; i++)
            add_file(self, CPLSPrintf("%s%s", name, sidecars[i]));
        return true;
    }
    /* A member that does not open is an error only for the reads that reach it. */
    GDALDatasetH dataset = GDALOpenEx(name, GDAL_OF_RASTER | GDAL_OF_INTERNAL, NULL, NULL, NULL);
    self->vouched &= dataset != NULL;
    const bool ok = !dataset || add_dataset(self, dataset, depth);
    if (dataset)
        GDALClose(dataset);
    return ok;
}

static bool add_dataset(inquiry *self, GDALDatasetH dataset, int depth)
{
    const char *name = GDALGetDescription(dataset);
    hm_extend_digest(&self->key, name, strlen(name));
    hm_vrt_members members;
    if (hm_find_vrt_members(dataset, &members)) {
        if (add_file(self, name))
            add_file(self, CPLSPrintf("%s.msk", name));
        bool ok = true;
        for (int i = 0; ok && i < members.count; i++)
            ok = add_member(self, members.names[i], depth + 1);
        CSLDestroy(members.names);
        return ok;
    }

    GDALDriverH driver = GDALGetDatasetDriver(dataset);
    char **files =
        driver && CSLFindString((CSLConstList)file_drivers, GDALGetDriverShortName(driver)) >= 0
            ? GDALGetFileList(dataset)
            : NULL;
    self->vouched &= CSLCount(files) > 0;
    for (char **file = files; file && *file; file++)
        if (!add_file(self, *file))
            self->vouched = false;
    CSLDestroy(files);
    return true;
}

bool hm_identify_source(hm_source *source, hm_digest *key, bool *durable, hm_error *error)
{
    inquiry self = {.vouched = true,
                    .ask_servers = *CPLGetConfigOption("HAMLET_CACHE_DIR", ""),
                    .error = error};
    CPLPushErrorHandler(CPLQuietErrorHandler);
    const bool ok = add_dataset(&self, hm_source_dataset(source), 0);
    CPLPopErrorHandler();
    CPLErrorReset();
    if (!self.vouched) {
        static atomic_ullong strangers;
        const unsigned long long number = strangers++;
        hm_extend_digest(&self.key, &number, sizeof number);
    }
    *key = self.key;
    *durable = self.vouched;
    return ok;
}
