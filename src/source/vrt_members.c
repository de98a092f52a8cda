#include "source/vrt_members.h"

#include <math.h>
#include <string.h>

#include <cpl_hash_set.h>
#include <cpl_minixml.h>
#include <cpl_string.h>

#include "source/paths.h"

typedef struct search {
    hm_vrt_members *members;
    const char *file;
    CPLHashSet *seen;
} search;

static double number(const CPLXMLNode *source, const char *path)
{
    return CPLAtof(CPLGetXMLValue(source, path, "0"));
}

static int64_t alignment_of(const CPLXMLNode *source, int64_t alignment)
{
    const double x = number(source, "DstRect.xOff") - number(source, "SrcRect.xOff");
    const double y = number(source, "DstRect.yOff") - number(source, "SrcRect.yOff");
    if (EQUAL(source->pszValue, "GDALWarpOptions") ||
        fabs(number(source, "DstRect.xSize") - number(source, "SrcRect.xSize")) > 0.01)
        return 1;
    while (alignment > 1 && (fmod(round(x), alignment) != 0 || fmod(round(y), alignment) != 0))
        alignment /= 2;
    return alignment;
}

static void add(search *self, const CPLXMLNode *parent, const CPLXMLNode *node)
{
    hm_vrt_members *members = self->members;
    const bool relative = CPLTestBool(CPLGetXMLValue(node, "relativeToVRT", "0"));
    char *name = hm_resolve_name(CPLGetXMLValue(node, "", ""), relative ? self->file : NULL);
    members->alignment = alignment_of(parent, members->alignment);
    if (CPLHashSetLookup(self->seen, name)) {
        CPLFree(name);
        return;
    }
    CPLHashSetInsert(self->seen, name);
    members->names = CPLRealloc(members->names, (members->count + 2) * sizeof(char *));
    members->names[members->count++] = name;
    members->names[members->count] = NULL;
}

static void walk(search *self, const CPLXMLNode *parent)
{
    for (const CPLXMLNode *node = parent->psChild; node; node = node->psNext) {
        if (node->eType != CXT_Element)
            continue;
        if (EQUAL(node->pszValue, "SourceFilename") || EQUAL(node->pszValue, "SourceDataset"))
            add(self, parent, node);
        else
            walk(self, node);
    }
}

bool hm_find_vrt_members(GDALDatasetH dataset, hm_vrt_members *members)
{
    *members = (hm_vrt_members){NULL, 0, 1 << 16};
    GDALDriverH driver = GDALGetDatasetDriver(dataset);
    if (!driver || !EQUAL(GDALGetDriverShortName(driver), "VRT"))
        return false;

    /* Having GDAL write the XML out would open every member, so a file is read as it is. */
    const char *name = GDALGetDescription(dataset);
    VSIStatBufL status;
    const bool is_file = VSIStatL(name, &status) == 0;
    CSLConstList text = is_file ? NULL : GDALGetMetadata(dataset, "xml:VRT");
    CPLXMLNode *tree = is_file         ? CPLParseXMLFile(name)
                       : text && *text ? CPLParseXMLString(*text)
                                       : NULL;
    const CPLXMLNode *root = tree ? CPLGetXMLNode(tree, "=VRTDataset") : NULL;
    if (root) {
        search self = {members, is_file ? name : NULL,
                       CPLHashSetNew(CPLHashSetHashStr, CPLHashSetEqualStr, NULL)};
        walk(&self, root);
        CPLHashSetDestroy(self.seen);
    }
    CPLDestroyXMLNode(tree);
    return root != NULL;
}
