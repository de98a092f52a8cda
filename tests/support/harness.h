/* Runs the same tests on every device: each SIMD level of this processor, and the GPU. */
#ifndef HAMLET_TESTS_HARNESS_H
#define HAMLET_TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "kernels/device.h"

/* Each test gets an hm_lane as *state. Returns main's exit status. A missing GPU is skipped with
 * the reason. HAMLET_TEST_DEVICE=cpu or cuda runs those alone, and fails if there is none. */
int hm_test_every_device(const struct CMUnitTest *tests, size_t count);

/* For a call that takes an hm_error: fails the test with its message. */
extern hm_error hm_test_error;
#define assert_succeeds(call)                                                                      \
    do {                                                                                           \
        if (!(call)) {                                                                             \
            fail_msg("%s", hm_test_error.message);                                                 \
            __builtin_trap();                                                                      \
        }                                                                                          \
    } while (0)

/* Memory full of 0xA5, so that an unwritten output shows. Free it with free(). */
void *hm_test_allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* A seeded generator: any 32 bits, or a number in [0, 1). */
uint32_t hm_test_random(uint64_t *seed);
double hm_test_uniform(uint64_t *seed);

#endif
