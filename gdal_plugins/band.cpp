#include "gdal_plugins/dataset.h"

#include <cstring>

#include "kernels/class_names.h"
#include "products/statistics.h"

/* "Other" is transparent, settlement is red, and further classes are told apart. */
static GDALColorEntry ColourOfClass(int index)
{
    static const GDALColorEntry colours[] = {
        {235, 235, 235, 0},  {215, 48, 39, 255},  {26, 152, 80, 255},  {49, 104, 196, 255},
        {254, 196, 79, 255}, {142, 68, 173, 255}, {23, 190, 207, 255}, {140, 86, 75, 255}};
    if (index < static_cast<int>(HM_COUNT(colours)))
        return colours[index];
    const auto channel = [index](int step) { return static_cast<short>(32 + index * step % 197); };
    return {channel(73), channel(151), channel(29), 255};
}

HamletBand::HamletBand(HamletDataset *dataset, int number)
    : m_dataset(dataset), m_product(dataset->m_product.get())
{
    poDS = dataset;
    nBand = number;
    eDataType = m_product->data_type;
    nBlockXSize = m_product->block_width;
    nBlockYSize = m_product->block_height;

    char name[256];
    if (m_product->type->band_name)
        m_product->type->band_name(m_product, number - 1, name, sizeof name);
    GDALRasterBand::SetDescription(m_product->type->band_name ? name : m_product->type->name);

    if (m_product->class_names) {
        m_colours = std::make_unique<GDALColorTable>();
        const int count = CSLCount(m_product->class_names);
        const int settlement = hm_settlement_class(m_product->class_names, count);
        for (int index = 0; index < count; index++) {
            const GDALColorEntry colour = ColourOfClass(index == settlement ? 1
                                                        : index == 1        ? settlement
                                                                            : index);
            m_colours->SetColorEntry(index, &colour);
        }
    }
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

double HamletBand::GetMinimum(int *pbSuccess)
{
    return m_product->known.given ? Answer(true, m_product->known.low, pbSuccess)
                                  : GDALRasterBand::GetMinimum(pbSuccess);
}

double HamletBand::GetMaximum(int *pbSuccess)
{
    return m_product->known.given ? Answer(true, m_product->known.high, pbSuccess)
                                  : GDALRasterBand::GetMaximum(pbSuccess);
}

GDALColorInterp HamletBand::GetColorInterpretation()
{
    return m_colours                    ? GCI_PaletteIndex
           : m_product->band_count == 1 ? GCI_GrayIndex
                                        : GCI_Undefined;
}

GDALColorTable *HamletBand::GetColorTable()
{
    return m_colours.get();
}

char **HamletBand::GetCategoryNames()
{
    return m_product->class_names;
}

int HamletBand::GetOverviewCount()
{
    return static_cast<int>(m_dataset->m_overviews.size());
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

/* Left to itself, GDAL would read an overview, which here costs as much as the whole raster. */
CPLErr HamletBand::ComputeStatistics(int bApproxOK, double *pdfMin, double *pdfMax, double *pdfMean,
                                     double *pdfStdDev, GDALProgressFunc pfnProgress,
                                     void *pProgressData)
{
    if (!bApproxOK)
        return GDALRasterBand::ComputeStatistics(FALSE, pdfMin, pdfMax, pdfMean, pdfStdDev,
                                                 pfnProgress, pProgressData);
    hm_error error;
    hm_statistics found;
    if (!hm_approximate_statistics(m_product, nBand, &found, &error))
        return HamletReport(false, error);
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
    return GetStatistics(TRUE, TRUE, &adfMinMax[0], &adfMinMax[1], nullptr, nullptr);
}

CPLErr HamletBand::GetHistogram(double dfMin, double dfMax, int nBuckets, GUIntBig *panHistogram,
                                int bIncludeOutOfRange, int bApproxOK, GDALProgressFunc pfnProgress,
                                void *pProgressData)
{
    if (!bApproxOK)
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
    return GDALRasterBand::IRasterIO(eRWFlag, nXOff, nYOff, nXSize, nYSize, pData, nBufXSize,
                                     nBufYSize, eBufType, nPixelSpace, nLineSpace, psExtraArg);
}
