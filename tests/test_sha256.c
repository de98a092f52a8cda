#include <string.h>

#include "base/sha256.h"
#include "tests/support/harness.h"

static void assert_hash(const char *text, const char *expected)
{
    char hex[65];
    const hm_digest digest = hm_sha256(text, strlen(text));
    hm_digest_to_hex(&digest, hex);
    assert_string_equal(hex, expected);
}

static void matches_the_standard(void **state)
{
    (void)state;
    assert_hash("", "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    assert_hash("abc", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_hash("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq",
                "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(matches_the_standard)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
