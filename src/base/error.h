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

/* A function that takes one returns false or NULL on failure, and has then filled it in. */
typedef struct hm_error {
    char message[2048];
} hm_error;

/* The message names the cause and the cure. Arguments may point into the old message. */
void hm_set_error(hm_error *error, const char *format, ...) HM_PRINTF(2);

/* For `return hm_fail(error, ...)`. */
#define hm_fail(error, ...) (hm_set_error(error, __VA_ARGS__), false)

/* Zeroed memory for `count` items, to be freed with free(). NULL on overflow or exhaustion. */
void *hm_allocate(size_t count, size_t size, hm_error *error);

HM_END_C
#endif
