#include "gdal_plugins/dataset.h"

#include <cstring>

#include "geo/gdal_error.h"
#include "products/georeference.h"
#include "products/inputs.h"
#include "products/metadata.h"
#include "products/reader.h"

/* Overviews go on until the raster is this small. */
constexpr int64_t smallestOverview = 16;

CPLErr HamletReport(bool ok, const hm_error &error)
{
    if (ok)
        return CE_None;
    hm_raise(&error);
    return CE_Failure;
}

HamletDataset::HamletDataset(std::shared_ptr<hm_product> product, int step)
    : m_product(std::move(product)), m_step(step)
{
    nRasterXSize = static_cast<int>(hm_divide_up(m_product->width, step));
    nRasterYSize = static_cast<int>(hm_divide_up(m_product->height, step));
    if (!m_product->type) {
        const CPLStringList suitable(hm_product_list_suitable(m_product.get()));
        GDALDataset::SetMetadata(const_cast<char **>(suitable.List()), "SUBDATASETS");
        return;
    }
    for (int number = 1; number <= m_product->band_count; number++)
        SetBand(number, new HamletBand(this, number));
    /* This has GDAL's tools ask for all bands at once, as they are computed. */
    GDALDataset::SetMetadataItem("INTERLEAVE", "PIXEL", "IMAGE_STRUCTURE");
    if (step > 1)
        return;

    Locate();
    PublishMetadata();
    /* In a domain of its own, so that no path is copied into saved maps. */
    char *source = hm_recipe_absolute_name(m_product->recipe.source);
    GDALDataset::SetMetadataItem("source", source, "RECIPE");
    CPLFree(source);
    /* Tools would make new labels and words by blending, so those get exact overviews. But tools
     * also read overviews for sums and averages, so classes, which a palette protects, get none. */
    const bool listed =
        m_product->categorical && (!m_product->class_names || m_product->options.preview);
    const int64_t side = hm_max(nRasterXSize, nRasterYSize);
    for (int level = 1; listed && side > smallestOverview * level; level *= 2)
        m_overviews.push_back(std::make_unique<HamletDataset>(m_product, 2 * level));
}

HamletDataset::~HamletDataset()
{
    GDALDeinitGCPs(m_gcpCount, m_gcps);
    CPLFree(m_gcps);
}

void HamletDataset::Locate()
{
    const GDALDataset *source = GDALDataset::FromHandle(hm_source_dataset(m_product->source));
    m_hasTransform = hm_product_transform(m_product.get(), m_transform.data());
    m_gcps = hm_product_gcps(m_product.get(), &m_gcpCount);
    if (const OGRSpatialReference *crs = source->GetSpatialRef())
        m_crs = *crs;
    if (const OGRSpatialReference *crs = source->GetGCPSpatialRef())
        m_gcpCrs = *crs;
    for (const char *domain : {"RPC", "GEOLOCATION"}) {
        CPLStringList items(hm_product_location_metadata(m_product.get(), domain));
        if (!items.empty())
            GDALDataset::SetMetadata(items.List(), domain);
    }
}

/* The device and a sampled range are known only after the first read. */
void HamletDataset::PublishMetadata()
{
    const CPLStringList items(hm_product_metadata(m_product.get()));
    for (CSLConstList item = items.List(); item && *item; item++) {
        const std::string key(*item, strcspn(*item, "="));
        const char *value = *item + key.size() + 1;
        const char *published = GDALDataset::GetMetadataItem(key.c_str());
        if (!published || strcmp(published, value) != 0)
            GDALDataset::SetMetadataItem(key.c_str(), value);
    }
}

CPLErr HamletDataset::GetGeoTransform(GeoTransformOut transform) HM_CONST_SINCE_3_12
{
    for (int i = 0; i < 6; i++)
        transform[i] = m_hasTransform ? m_transform[i] : i == 1 || i == 5;
    return m_hasTransform ? CE_None : CE_Failure;
}

const OGRSpatialReference *HamletDataset::GetSpatialRef() const
{
    return m_crs.IsEmpty() ? nullptr : &m_crs;
}

int HamletDataset::GetGCPCount()
{
    return m_gcpCount;
}

const GDAL_GCP *HamletDataset::GetGCPs()
{
    return m_gcps;
}

const OGRSpatialReference *HamletDataset::GetGCPSpatialRef() const
{
    return m_gcpCrs.IsEmpty() ? nullptr : &m_gcpCrs;
}

/* DIGEST and FILES cost a look at every file, so the inputs are listed on demand, and afresh. */
const char *HamletDataset::GetMetadataItem(const char *name, const char *domain)
{
    if (!name || !domain || !EQUAL(domain, HM_INPUTS_DOMAIN))
        return GDALDataset::GetMetadataItem(name, domain);
    hm_error error;
    const bool looks = EQUAL(name, "DIGEST") || EQUAL(name, "FILES");
    m_inputs.Assign(looks ? hm_product_input_files(m_product.get(), &error)
                          : hm_product_inputs(m_product.get()));
    HamletReport(!m_inputs.empty(), error);
    return m_inputs.FetchNameValue(name);
}

/* GDAL calls this first as it shuts down, for a dataset that was left open. */
int HamletDataset::CloseDependentDatasets()
{
    hm_product_stop(m_product.get());
    return GDALDataset::CloseDependentDatasets();
}

void *HamletDataset::GetInternalHandle(const char *name)
{
    return name && strcmp(name, HM_PRODUCT_HANDLE) == 0 && m_step == 1 ? m_product.get() : nullptr;
}

CPLErr HamletDataset::AdviseRead(int nXOff, int nYOff, int nXSize, int nYSize, int nBufXSize,
                                 int nBufYSize, GDALDataType /*eDT*/, int /*nBandCount*/,
                                 int * /*panBandList*/, AdviseOptions /*papszOptions*/)
{
    if (m_product->type && m_step == 1 && nBufXSize == nXSize && nBufYSize == nYSize)
        hm_product_advise(m_product.get(), {nXOff, nYOff, nXSize, nYSize});
    return CE_None;
}

/* GDAL resamples from exact reads. Labels and words are never blended, and a preview's work is
 * bounded. */
bool HamletDataset::LeavesResamplingToGDAL(const hm_request &request,
                                           const GDALRasterIOExtraArg *extra) const
{
    const hm_window &window = request.window;
    if (request.buffer_width == window.width && request.buffer_height == window.height)
        return false;
    const bool zoomedOut =
        request.buffer_width < window.width || request.buffer_height < window.height;
    if (m_product->options.preview && zoomedOut)
        return false;
    return m_product->categorical && !m_product->class_names
               ? extra->eResampleAlg == GRIORA_Mode
               : extra->eResampleAlg != GRIORA_NearestNeighbour;
}

CPLErr HamletDataset::Read(GDALRWFlag flag, hm_request request, const GDALRasterIOExtraArg *extra)
{
    hm_error error;
    if (flag != GF_Read)
        return HamletReport(hm_fail(&error, "a Hamlet product cannot be written to"), error);
    const hm_progress progress = {extra->pfnProgress, extra->pProgressData};
    const double exact[] = {extra->dfXOff, extra->dfYOff, extra->dfXSize, extra->dfYSize};
    request.progress = &progress;
    const bool ok =
        hm_product_read_overview(m_product.get(), &request, m_step,
                                 extra->bFloatingPointWindowValidity ? exact : nullptr, &error);
    if (m_step == 1 && !m_hasRead)
        PublishMetadata();
    m_hasRead = ok;
    return HamletReport(ok, error);
}

CPLErr HamletDataset::IRasterIO(GDALRWFlag eRWFlag, int nXOff, int nYOff, int nXSize, int nYSize,
                                void *pData, int nBufXSize, int nBufYSize, GDALDataType eBufType,
                                int nBandCount, BANDMAP_TYPE panBandMap, GSpacing nPixelSpace,
                                GSpacing nLineSpace, GSpacing nBandSpace,
                                GDALRasterIOExtraArg *psExtraArg)
{
    const hm_request request = {{nXOff, nYOff, nXSize, nYSize},
                                nBandCount,
                                panBandMap,
                                pData,
                                nBufXSize,
                                nBufYSize,
                                eBufType,
                                nPixelSpace,
                                nLineSpace,
                                nBandSpace,
                                nullptr,
                                nullptr,
                                nullptr};
    if (!LeavesResamplingToGDAL(request, psExtraArg))
        return Read(eRWFlag, request, psExtraArg);
    m_resampling++;
    const CPLErr status = GDALDataset::IRasterIO(
        eRWFlag, nXOff, nYOff, nXSize, nYSize, pData, nBufXSize, nBufYSize, eBufType, nBandCount,
        panBandMap, nPixelSpace, nLineSpace, nBandSpace, psExtraArg);
    m_resampling--;
    return status;
}
