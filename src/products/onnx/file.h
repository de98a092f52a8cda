/* An ONNX model's file, and the files of weights that it names. */
#ifndef HAMLET_PRODUCTS_ONNX_FILE_H
#define HAMLET_PRODUCTS_ONNX_FILE_H

#include "base/sha256.h"

typedef struct hm_onnx_file {
    char *path;
    uint8_t *bytes;
    size_t size;
    char **weight_files; /* a string list; usually NULL */
    hm_digest digest;    /* of the file, and of those if there are any */
} hm_onnx_file;

/* Refuses a file that is not laid out as ONNX, or that names weights outside its own folder. Free
 * it whether or not this succeeds. */
bool hm_onnx_file_read(const char *path, hm_onnx_file *file, hm_error *error);
void hm_onnx_file_free(hm_onnx_file *file);

#endif
