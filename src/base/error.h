/* Errors travel up as values; only the outermost layer hands them to CPLError. */
#ifndef HAMLET_BASE_ERROR_H
#define HAMLET_BASE_ERROR_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
#define HM_BEGIN_C extern "C" {
#define HM_END_C }
#else
#define HM_BEGIN_C
#define HM_END_C
#endif

#define HM_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define HM_COUNT(array) (sizeof(array) / sizeof((array)[0]))

HM_BEGIN_C

typedef enum hm_error_code {
    HM_ERROR_OTHER,
    HM_ERROR_CANCELLED,
    HM_ERROR_ARGUMENT,  /* a flag or an option is wrong */
    HM_ERROR_OPEN,      /* an input does not open */
    HM_ERROR_FILE,      /* a read or a write failed, or would replace a file */
    HM_ERROR_ELSEWHERE, /* no feature of a layer meets the raster */
    HM_ERROR_MEMORY
} hm_error_code;

enum { HM_MESSAGE_SIZE = 2048 };

/* A function that takes one returns false or NULL on failure, and has then filled it in. */
typedef struct hm_error {
    char message[HM_MESSAGE_SIZE];
    hm_error_code code;
} hm_error;

/* The message names the cause and the cure. Arguments may point into the old message. */
void hm_set_error_as(hm_error *error, hm_error_code code, const char *format, ...) HM_PRINTF(3);
#define hm_set_error(error, ...) hm_set_error_as(error, HM_ERROR_OTHER, __VA_ARGS__)

/* For `return hm_fail(error, ...)`. To reword an error, pass its own code. */
#define hm_fail(error, ...) (hm_set_error(error, __VA_ARGS__), false)
#define hm_fail_as(error, code, ...) (hm_set_error_as(error, code, __VA_ARGS__), false)
#define hm_fail_cancelled(error) hm_fail_as(error, HM_ERROR_CANCELLED, "cancelled by the user")

/* Zeroed memory for `count` items, to be freed with free(). NULL on overflow or exhaustion. */
void *hm_allocate(size_t count, size_t size, hm_error *error);

/* Makes the array that `*array` points to, which is for free(), hold at least `count` items. */
bool hm_reserve(void *array, size_t *capacity, size_t count, size_t size, hm_error *error);

HM_END_C
#endif
