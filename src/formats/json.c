#include "formats/json.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include <cpl_conv.h>
#include <cpl_string.h>
#include <cpl_vsi.h>

#include "source/guard.h"

enum { MAX_DEPTH = 32 };

char *hm_read_text_file(const char *kind, const char *path, size_t limit, size_t *size,
                        hm_error *error)
{
    VSIStatBufL status;
    if (VSIStatL(path, &status) != 0) {
        hm_set_error(error, "cannot read the %s %s: there is no such file", kind, path);
        return NULL;
    }
    if (!VSI_ISREG(status.st_mode)) {
        hm_set_error(error, "cannot read the %s %s: it is not a file", kind, path);
        return NULL;
    }
    if ((uint64_t)status.st_size > limit) {
        hm_set_error(error, "%s is too large for a %s: it has %lld bytes, and the limit is %zu",
                     path, kind, (long long)status.st_size, limit);
        return NULL;
    }

    GByte *text = NULL;
    vsi_l_offset length;
    hm_guard guard;
    hm_guard_begin(&guard, NULL);
    errno = EIO;
    if (VSIIngestFile(NULL, path, &text, &length, (GIntBig)limit))
        *size = (size_t)length;
    else
        hm_set_error(error, "cannot read the %s %s: %s", kind, path, VSIStrerror(errno));
    hm_guard_end(&guard);
    return (char *)text;
}

/* Windows PowerShell and Notepad's "Unicode" write UTF-16. CPLRecode() cannot take it, since it
 * stops at a zero byte. The result is for free(). */
static char *from_utf16(const char *bytes, size_t *size, hm_error *error)
{
    size_t left = *size, room = 2 * *size;
    char *text = hm_allocate(room + 1, 1, error), *from = (char *)bytes, *to = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (text && (intptr_t)converter != -1)
        iconv(converter, &from, &left, &to, &room); /* if it stops early, so does the JSON */
    if ((intptr_t)converter != -1)
        iconv_close(converter);
    *size = (size_t)(to - text);
    return text;
}

static int line_of(const char *text, size_t offset)
{
    int line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return line;
}

/* json-c lets the last of two equal keys win. This walks text that it has accepted, and gives the
 * offset and length of the first key that its object already has; else 0. */
static size_t find_repeated_key(const char *text, size_t size, int *length)
{
    json_object *seen[MAX_DEPTH + 1] = {NULL};
    size_t found = 0, start = 0, end = 0;
    int depth = 0;
    for (size_t i = 0; i < size && !found; i++) {
        if (text[i] == '"') {
            for (start = ++i; i < size && text[i] != '"'; i++)
                i += text[i] == '\\';
            end = i;
        } else if (text[i] == '{' && depth < MAX_DEPTH) {
            seen[++depth] = json_object_new_object();
        } else if (text[i] == '}' && depth > 0) {
            json_object_put(seen[depth--]);
        } else if (text[i] == ':' && seen[depth] && depth > 0 && end <= size) {
            char *key = strndup(text + start, end - start);
            if (key && json_object_object_get_ex(seen[depth], key, NULL))
                found = start;
            else if (key)
                json_object_object_add(seen[depth], key, NULL);
            free(key);
        }
    }
    while (depth > 0)
        json_object_put(seen[depth--]);
    *length = (int)(end - start);
    return found;
}

static bool check_parsed(json_tokener *tokener, json_object *root, const char *text, size_t size,
                         hm_error *error)
{
    const enum json_tokener_error status = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);
    if (status == json_tokener_continue)
        return hm_fail(error, size ? "its JSON ends too early" : "it is empty");
    if (status != json_tokener_success)
        return hm_fail(error, "bad JSON on line %d: %s", line_of(text, end < size ? end : size),
                       json_tokener_error_desc(status));
    if (!json_object_is_type(root, json_type_object))
        return hm_fail(error, "it must be a JSON object, in { }");
    while (end < size && text[end] && strchr(" \t\r\n", text[end]))
        end++;
    return end == size || hm_fail(error, "more follows its JSON, on line %d", line_of(text, end));
}

static json_object *parse(const char *text, size_t size, int flags, hm_error *error)
{
    json_tokener *tokener = json_tokener_new_ex(MAX_DEPTH);
    if (!tokener) {
        hm_set_error(error, "out of memory");
        return NULL;
    }
    json_tokener_set_flags(tokener, flags);
    json_object *root = json_tokener_parse_ex(tokener, text, (int)size);
    if (!check_parsed(tokener, root, text, size, error)) {
        json_object_put(root);
        root = NULL;
    }
    json_tokener_free(tokener);
    return root;
}

/* In its strict mode, json-c 0.18 takes every byte beyond ASCII for a control character. So that
 * mode sees a copy without them, and if there were any, a second pass reads the text itself. */
static json_object *parse_strictly(const char *text, size_t size, hm_error *error)
{
    char *ascii = hm_allocate(size + 1, 1, error);
    if (!ascii)
        return NULL;
    for (size_t i = 0; i < size; i++)
        ascii[i] = (char)(text[i] & 0x80 ? '?' : text[i]);
    json_object *root = parse(ascii, size, JSON_TOKENER_STRICT, error);
    if (root && memcmp(ascii, text, size) != 0) {
        json_object_put(root);
        root = parse(text, size, JSON_TOKENER_VALIDATE_UTF8, error);
    }
    free(ascii);

    int length;
    const size_t key = root ? find_repeated_key(text, size, &length) : 0;
    if (!key)
        return root;
    hm_set_error(error, "the key \"%.*s\" is repeated on line %d", length, text + key,
                 line_of(text, key));
    json_object_put(root);
    return NULL;
}

json_object *hm_parse_json(const char *kind, const char *path, const char *text, size_t size,
                           hm_error *error)
{
    char *converted = NULL;
    if (size >= 2 && (memcmp(text, "\xFF\xFE", 2) == 0 || memcmp(text, "\xFE\xFF", 2) == 0)) {
        if (!(text = converted = from_utf16(text, &size, error)))
            return NULL;
    } else if (size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0) {
        text += 3;
        size -= 3;
    }

    json_object *root = parse_strictly(text, size, error);
    if (!root)
        hm_set_error(error, "%s is not a valid %s: %s", path, kind, error->message);
    free(converted);
    return root;
}
