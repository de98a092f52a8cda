#include "gdal_plugins/dataset.h"

#include <cstring>

#include "products/description.h"
#include "products/statistics.h"

HamletBand::HamletBand(HamletDataset *dataset, int number)
    : m_dataset(dataset), m_product(dataset->m_product.get())
{
    poDS = dataset;
    nBand = number;
    eDataType = m_product->data_type;
    nBlockXSize = m_product->block_width;
    nBlockYSize = m_product->block_height;

    char name[256];
    hm_product_band_name(m_product, number - 1, name, sizeof name);
    GDALRasterBand::SetDescription(name);
    m_colours.reset(GDALColorTable::FromHandle(hm_product_colours(m_product)));
}

static double Answer(bool known, double value, int *success)
{
    if (success)
        *success = known;
    return value;
}

double HamletBand::GetNoDataValue(int *pbSuccess)
{
    return Answer(m_product->nodata.given, m_product->nodata.value, pbSuccess);
}

/* The known range is only a hint, since no pixel need reach it. */
double HamletBand::GetMinimum(int *pbSuccess)
{
    int computed;
    const double value = GDALRasterBand::GetMinimum(&computed);
    return Answer(computed, computed || !m_product->known.given ? value : m_product->known.low,
                  pbSuccess);
}

double HamletBand::GetMaximum(int *pbSuccess)
{
    int computed;
    const double value = GDALRasterBand::GetMaximum(&computed);
    return Answer(computed, computed || !m_product->known.given ? value : m_product->known.high,
                  pbSuccess);
}

GDALColorInterp HamletBand::GetColorInterpretation()
{
    return m_colours                    ? GCI_PaletteIndex
           : m_product->band_count == 1 ? GCI_GrayIndex
                                        : GCI_Undefined;
}

GDALColorTable *HamletBand::GetColorTable()
{
    return m_opaqueColours ? m_opaqueColours.get() : m_colours.get();
}

char **HamletBand::GetCategoryNames()
{
    return m_product->class_names;
}

int HamletBand::GetOverviewCount()
{
    return m_dataset->m_resampling ? 0 : static_cast<int>(m_dataset->m_overviews.size());
}

GDALRasterBand *HamletBand::GetOverview(int index)
{
    return index >= 0 && index < GetOverviewCount()
               ? m_dataset->m_overviews[index]->GetRasterBand(nBand)
               : nullptr;
}

CPLErr HamletBand::AdviseRead(int nXOff, int nYOff, int nXSize, int nYSize, int nBufXSize,
                              int nBufYSize, GDALDataType eBufType, AdviseOptions papszOptions)
{
    return m_dataset->AdviseRead(nXOff, nYOff, nXSize, nYSize, nBufXSize, nBufYSize, eBufType, 1,
                                 &nBand, papszOptions);
}

/* It must be a failure: a VRT takes anything less for statistics of zero. */
static CPLErr RefuseStatistics()
{
    CPLError(CE_Failure, CPLE_AppDefined,
             "a sample tells nothing of this product's values: ask for exact statistics");
    return CE_Failure;
}

/* A sample of labels or squares can cost as much as all of them, and says nothing of their range.
 * So their statistics are exact, or else absent. */
bool HamletBand::WithholdsStatistics(bool approximate) const
{
    return approximate && m_product->sampling_is_slow && !hm_product_is_small(m_product);
}

CPLErr HamletBand::GetStatistics(int bApproxOK, int bForce, double *pdfMin, double *pdfMax,
                                 double *pdfMean, double *pdfStdDev)
{
    /* Merely looking at a product does not start a pass over all of it. */
    const bool slow =
        bApproxOK && m_product->sampling_is_slow && !hm_product_has_started(m_product);
    return GDALRasterBand::GetStatistics(bApproxOK, bForce && !slow, pdfMin, pdfMax, pdfMean,
                                         pdfStdDev);
}

/* Left to itself, GDAL would read an overview, which here costs as much as the whole raster. */
CPLErr HamletBand::ComputeStatistics(int bApproxOK, double *pdfMin, double *pdfMax, double *pdfMean,
                                     double *pdfStdDev, GDALProgressFunc pfnProgress,
                                     void *pProgressData)
{
    if (WithholdsStatistics(bApproxOK))
        return RefuseStatistics();
    if (!bApproxOK || m_product->sampling_is_slow)
        return GDALRasterBand::ComputeStatistics(FALSE, pdfMin, pdfMax, pdfMean, pdfStdDev,
                                                 pfnProgress, pProgressData);
    hm_error error;
    hm_statistics found;
    if (!hm_approximate_statistics(m_product, nBand, &found, &error))
        return HamletReport(false, error);
    if (!found.found)
        return RefuseStatistics();
    for (const auto &[to, value] :
         {std::pair(pdfMin, found.least), std::pair(pdfMax, found.most),
          std::pair(pdfMean, found.mean), std::pair(pdfStdDev, found.deviation)})
        if (to)
            *to = value;
    SetMetadataItem("STATISTICS_APPROXIMATE", "YES");
    return SetStatistics(found.least, found.most, found.mean, found.deviation);
}

CPLErr HamletBand::ComputeRasterMinMax(int bApproxOK, double *adfMinMax)
{
    if (!bApproxOK)
        return GDALRasterBand::ComputeRasterMinMax(FALSE, adfMinMax);
    return GDALRasterBand::GetStatistics(TRUE, TRUE, &adfMinMax[0], &adfMinMax[1], nullptr,
                                         nullptr);
}

CPLErr HamletBand::GetHistogram(double dfMin, double dfMax, int nBuckets, GUIntBig *panHistogram,
                                int bIncludeOutOfRange, int bApproxOK, GDALProgressFunc pfnProgress,
                                void *pProgressData)
{
    if (WithholdsStatistics(bApproxOK))
        return RefuseStatistics();
    if (!bApproxOK || m_product->sampling_is_slow)
        return GDALRasterBand::GetHistogram(dfMin, dfMax, nBuckets, panHistogram,
                                            bIncludeOutOfRange, FALSE, pfnProgress, pProgressData);
    hm_error error;
    return HamletReport(hm_approximate_histogram(m_product, nBand, dfMin, dfMax, nBuckets,
                                                 bIncludeOutOfRange, panHistogram, &error),
                        error);
}

CPLErr HamletBand::IReadBlock(int nBlockXOff, int nBlockYOff, void *pData)
{
    int width, height;
    GetActualBlockSize(nBlockXOff, nBlockYOff, &width, &height);
    const GSpacing size = GDALGetDataTypeSizeBytes(eDataType);
    if (width < nBlockXSize || height < nBlockYSize)
        memset(pData, 0, size * nBlockXSize * nBlockYSize);
    GDALRasterIOExtraArg extra = {};
    INIT_RASTERIO_EXTRA_ARG(extra);
    return IRasterIO(GF_Read, nBlockXOff * nBlockXSize, nBlockYOff * nBlockYSize, width, height,
                     pData, width, height, eDataType, size, size * nBlockXSize, &extra);
}

CPLErr HamletBand::IRasterIO(GDALRWFlag eRWFlag, int nXOff, int nYOff, int nXSize, int nYSize,
                             void *pData, int nBufXSize, int nBufYSize, GDALDataType eBufType,
                             GSpacing nPixelSpace, GSpacing nLineSpace,
                             GDALRasterIOExtraArg *psExtraArg)
{
    const hm_request request = {{nXOff, nYOff, nXSize, nYSize},
                                1,
                                &nBand,
                                pData,
                                nBufXSize,
                                nBufYSize,
                                eBufType,
                                nPixelSpace,
                                nLineSpace,
                                0,
                                nullptr,
                                nullptr,
                                nullptr};
    if (!m_dataset->LeavesResamplingToGDAL(request, psExtraArg))
        return m_dataset->Read(eRWFlag, request, psExtraArg);
    /* GDAL's average skips transparent entries, which a saved GeoTIFF does not have. */
    if (m_colours) {
        m_opaqueColours.reset(m_colours->Clone());
        for (int index = 0; index < m_colours->GetColorEntryCount(); index++) {
            GDALColorEntry colour = *m_colours->GetColorEntry(index);
            colour.c4 = 255;
            m_opaqueColours->SetColorEntry(index, &colour);
        }
    }
    m_dataset->m_resampling++;
    const CPLErr status =
        GDALRasterBand::IRasterIO(eRWFlag, nXOff, nYOff, nXSize, nYSize, pData, nBufXSize,
                                  nBufYSize, eBufType, nPixelSpace, nLineSpace, psExtraArg);
    m_dataset->m_resampling--;
    m_opaqueColours.reset();
    return status;
}
