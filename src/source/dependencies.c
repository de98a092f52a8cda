#include "source/dependencies.h"

#include <string.h>

#include <cpl_hash_set.h>
#include <cpl_multiproc.h>
#include <cpl_string.h>

#include "base/files.h"
#include "base/threads.h"
#include "source/lent.h"
#include "source/paths.h"
#include "source/scenes.h"
#include "source/vrt_members.h"
#include "tiles/stage.h"

enum { MAX_DEPTH = 4 * HM_MAX_NESTING };

/* Drivers whose file list covers all that their pixels come from. */
static const char *const file_drivers[] = {
    "BMP",    "ECW",    "EHdr",        "ENVI", "GIF",    "GTiff", "HDF5Image", "HFA",
    "JP2ECW", "JP2KAK", "JP2OpenJPEG", "JPEG", "JPEGXL", "KEA",   "LIBERTIFF", "MrSID",
    "netCDF", "NITF",   "PNG",         "PNM",  "WEBP",   NULL};

/* What may lie beside a plain image. */
static const char *const sidecars[] = {".aux.xml", ".aux", ".msk",    ".MSK",
                                       ".ovr",     ".OVR", ".msk.ovr"};

/* A file can change again within one tick of the file system's clock, and keep its times. */
static bool wait_out_tick(const int64_t changed[2])
{
    const double age = hm_date() - (double)changed[0] - 1e-9 * (double)changed[1];
    if (changed[1] == 0)
        return age > 2;
    if (age >= 0 && age < 0.01)
        CPLSleep(0.01 - age);
    return true;
}

/* False if there is no such file. */
static bool take_stamp(const char *path, hm_file_facts *file, hm_digest *stamp)
{
    VSIStatBufL status = {0};
    const bool virtual = STARTS_WITH(path, "/vsi");
    if (virtual ? VSIStatL(path, &status) != 0 : !hm_look_at_file(path, file))
        return false;
    if (virtual)
        *file = (hm_file_facts){VSI_ISREG(status.st_mode), status.st_size,
                                .modified = {status.st_mtime}};
    const int64_t facts[] = {file->size,        (int64_t)file->number, file->modified[0],
                             file->modified[1], file->changed[0],      file->changed[1]};
    *stamp = hm_sha256(facts, sizeof facts);
    return true;
}

static int64_t modified(const hm_file_facts *file)
{
    return (int64_t)((uint64_t)file->modified[0] * 1000000000 + file->modified[1]);
}

static bool add_file(hm_dependencies *self, const char *path);

/* The archive is the longest part of the path that is a file. */
static bool add_container(hm_dependencies *self, const char *path)
{
    VSIStatBufL status;
    char *archive = CPLStrdup(path), *end;
    while (VSIStatL(archive, &status) != 0 &&
           ((end = strrchr(archive, '}')) || (end = strrchr(archive, '/')) ||
            (end = strrchr(archive, '\\'))))
        *end = '\0';
    const bool found = *archive && add_file(self, archive);
    CPLFree(archive);
    return found;
}

/* False if there is no such file. */
static bool add_file(hm_dependencies *self, const char *path)
{
    hm_extend_digest(&self->digest, path, strlen(path));
    if (hm_inside_container(path))
        return add_container(self, hm_inside_container(path));
    const bool remote = hm_is_remote(path), virtual = STARTS_WITH(path, "/vsi");
    self->remote |= remote;
    if (remote && self->ask_servers)
        VSICurlPartialClearCache(path); /* or GDAL would answer from memory */
    hm_file_facts status;
    hm_digest stamp;
    if (!take_stamp(path, &status, &stamp))
        return false;
    self->unsure |= !status.is_regular || status.modified[0] == 0 ||
                    (virtual ? !remote : !wait_out_tick(status.changed));
    hm_extend_digest(&self->digest, &stamp, sizeof stamp);
    self->files = CPLRealloc(self->files, (self->count + 1) * sizeof *self->files);
    self->files[self->count++] =
        (hm_dependency){CPLStrdup(path), stamp, status.size, modified(&status)};
    return true;
}

void hm_depend_on_file(hm_dependencies *self, const char *path)
{
    if (!add_file(self, path))
        self->unsure = true;
}

static void add_sidecars(hm_dependencies *self, const char *path)
{
    for (size_t i = 0; i < HM_COUNT(sidecars) && !hm_is_remote(path) && !hm_inside_container(path);
         i++)
        add_file(self, CPLSPrintf("%s%s", path, sidecars[i]));
}

typedef struct walk {
    hm_dependencies *found;
    CPLHashSet *done; /* the members that have been opened and followed to their ends */
    int depth, vrt_depth;
    hm_error *error;
} walk;

static bool add_dataset(walk self, GDALDatasetH dataset);

static bool add_name(walk self, const char *name, hm_member_kind kind, int open_flags);

/* A scene need not be opened again if it is known what its sidecars are. */
static bool add_listed(walk self, const hm_scene_list *list)
{
    bool ok = true;
    for (const hm_scene_file *file = list->scenes; ok && file < list->scenes + list->count; file++)
        if (file->is_plain_tiff && !hm_is_remote(file->name))
            for (char **sibling = file->siblings; *sibling; sibling++)
                hm_depend_on_file(self.found,
                                  CPLFormFilename(CPLGetPath(file->name), *sibling, NULL));
        else
            ok = add_name(self, file->name,
                          CSLCount(file->siblings) == 1 ? HM_PLACED_MEMBER : HM_OTHER_MEMBER,
                          GDAL_OF_RASTER);
    return ok;
}

/* Leaves `*any` false for a folder of other things, which may be a vector dataset. */
static bool add_scenes(walk self, const char *name, bool *any)
{
    hm_scene_list list = {0};
    const bool ok = hm_list_scenes(name, NULL, &list, self.error) && add_listed(self, &list);
    for (size_t i = 0; i < list.count; i++)
        *any |= !list.scenes[i].why_unfit;
    hm_free_scene_list(&list);
    return ok;
}

static bool add_name(walk self, const char *name, hm_member_kind kind, int open_flags)
{
    hm_dependencies *found = self.found;
    if (++self.depth > MAX_DEPTH)
        return hm_fail(self.error, "%s refers to itself, or its sources are nested too deeply",
                       name);
    if (hm_lent_dataset(name)) {
        found->unsure = true;
        return add_dataset(self, hm_lent_dataset(name));
    }
    if (hm_is_remote(name) && !found->ask_servers) {
        found->unsure = found->remote = true;
        if (EQUAL(CPLGetExtension(name), "vrt"))
            found->vrt_depth = (int)hm_max(found->vrt_depth, self.vrt_depth + 1);
        return true;
    }
    if (kind == HM_PLAIN_FILE || (kind == HM_PLACED_MEMBER && hm_is_plain_image(name))) {
        hm_depend_on_file(found, name);
        add_sidecars(found, name);
        return true;
    }
    if (CPLHashSetLookup(self.done, name))
        return true;

    bool has_scenes = false;
    if (!hm_is_remote(name) && hm_holds_scenes(name) && !add_scenes(self, name, &has_scenes))
        return false;
    if (has_scenes)
        return true;

    /* One that does not open is an error only for the reads that reach it. */
    CPLErrorReset();
    GDALDatasetH dataset = GDALOpenEx(name, open_flags | GDAL_OF_INTERNAL, NULL, NULL, NULL);
    if (!dataset) {
        found->unsure = true;
        add_file(found, name);
        return !strstr(CPLGetLastErrorMsg(), "refers to itself") ||
               hm_fail(self.error, "%s", CPLGetLastErrorMsg());
    }
    const bool ok = add_dataset(self, dataset);
    GDALClose(dataset);
    CPLHashSetInsert(self.done, CPLStrdup(name));
    return ok;
}

static bool add_vrt(walk self, const char *name, const hm_vrt_members *members)
{
    self.found->vrt_depth = (int)hm_max(self.found->vrt_depth, ++self.vrt_depth);
    self.found->unsure |= members->runs_code;
    self.found->runs_python |= members->runs_python;
    if (add_file(self.found, name))
        add_sidecars(self.found, name);
    else /* its name is its text, or says all of it, unless it was made in memory */
        self.found->unsure |= *name != '<' && !STARTS_WITH(name, "vrt://");
    bool ok = true;
    for (int i = 0; ok && i < members->count; i++)
        ok = add_name(self, members->list[i].name, members->list[i].kind, GDAL_OF_RASTER);
    return ok;
}

/* A product's pixels depend on the device that it will choose, too. */
static bool add_product(walk self, GDALDatasetH dataset)
{
    self.found->unsure = true;
    const char *path;
    for (int i = 1;
         (path = GDALGetMetadataItem(dataset, CPLSPrintf("FILE_%d", i), HM_INPUTS_DOMAIN)); i++)
        add_file(self.found, path);
    bool ok = true;
    for (int i = 0; ok && i < 2; i++)
        if ((path = GDALGetMetadataItem(dataset, i ? "EARLIER" : "SOURCE", HM_INPUTS_DOMAIN)))
            ok = add_name(self, path, HM_OTHER_MEMBER, GDAL_OF_RASTER);
    return ok;
}

static bool add_dataset(walk self, GDALDatasetH dataset)
{
    const char *name = GDALGetDescription(dataset);
    hm_extend_digest(&self.found->digest, name, strlen(name));
    hm_vrt_members members;
    if (hm_find_vrt_members(dataset, &members)) {
        const bool ok = add_vrt(self, name, &members);
        hm_free_vrt_members(&members);
        return ok;
    }
    GDALDriverH driver = GDALGetDatasetDriver(dataset);
    const char *format = driver ? GDALGetDriverShortName(driver) : "";
    if (EQUAL(format, "HAMLET") || hm_after_prefix(name) != name)
        return add_product(self, dataset);

    char **files = GDALGetFileList(dataset);
    self.found->unsure |=
        CSLCount(files) == 0 || CSLFindString((CSLConstList)file_drivers, format) < 0;
    for (char **file = files; file && *file; file++)
        hm_depend_on_file(self.found, *file);
    CSLDestroy(files);
    if (CSLFindString((CSLConstList)file_drivers, format) < 0)
        add_file(self.found, name); /* some drivers leave out the archive that they have opened */
    return true;
}

static walk begin(hm_dependencies *found, hm_error *error)
{
    return (walk){found, CPLHashSetNew(CPLHashSetHashStr, CPLHashSetEqualStr, VSIFree), 0, 0,
                  error};
}

bool hm_depend_on_dataset(hm_dependencies *self, GDALDatasetH dataset, hm_error *error)
{
    const walk start = begin(self, error);
    const bool ok = add_dataset(start, dataset);
    CPLHashSetDestroy(start.done);
    return ok;
}

bool hm_depend_on_scenes(hm_dependencies *self, const hm_scene_list *list, hm_error *error)
{
    const walk start = begin(self, error);
    const bool ok = add_listed(start, list);
    CPLHashSetDestroy(start.done);
    return ok;
}

bool hm_depend_on_name(hm_dependencies *self, const char *name, hm_error *error)
{
    const walk start = begin(self, error);
    const bool ok = add_name(start, name, HM_OTHER_MEMBER, GDAL_OF_RASTER | GDAL_OF_VECTOR);
    CPLHashSetDestroy(start.done);
    return ok;
}

const char *hm_changed_dependency(const hm_dependencies *self, bool surely)
{
    for (const hm_dependency *file = self->files; file < self->files + self->count; file++) {
        if (hm_is_remote(file->path))
            VSICurlPartialClearCache(file->path);
        hm_file_facts status;
        hm_digest stamp;
        const bool exists = take_stamp(file->path, &status, &stamp);
        if (surely ? exists && (status.size != file->size || modified(&status) != file->modified)
                   : !exists || memcmp(&stamp, &file->stamp, sizeof stamp) != 0)
            return file->path;
    }
    return NULL;
}

void hm_free_dependencies(hm_dependencies *self)
{
    for (size_t i = 0; i < self->count; i++)
        CPLFree(self->files[i].path);
    CPLFree(self->files);
    *self = (hm_dependencies){0};
}
