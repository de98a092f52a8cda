/* libFuzzer target: the walk through an ONNX file that finds the other files it names. */
#include <cpl_vsi.h>

#include "products/onnx/file.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = "/vsimem/model.onnx";
    hm_error error;
    hm_onnx_file file;
    VSIFCloseL(VSIFileFromMemBuffer(path, (GByte *)data, size, 0));
    hm_onnx_file_read(path, &file, &error);
    hm_onnx_file_free(&file);
    VSIUnlink(path);
    return 0;
}
