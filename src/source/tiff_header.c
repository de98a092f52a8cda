#include "source/tiff_header.h"

#include <math.h>
#include <string.h>

#include <cpl_vsi.h>

enum { MAGIC = 'I' | 'I' << 8 | 42 << 16, WINDOW = 8192 /* bytes, from the directory on */ };
enum { DOUBLE = 12 };
enum {
    STRIP_OFFSETS = 273,
    STRIP_SIZES = 279,
    DATE = 306,
    TILE_OFFSETS = 324,
    TILE_SIZES = 325,
    INNER_DIRECTORIES = 330,
    TIE_POINTS = 33922,
    FIRST_OF_KEYS = 34735,
    LAST_OF_KEYS = 34737
};

typedef struct field {
    uint16_t tag, type;
    uint32_t count, value; /* or, if that is larger, its offset */
} field;

typedef struct window {
    uint32_t offset;
    size_t size;
    char bytes[WINDOW];
} window;

static bool add_field(hm_tiff_header *header, field f, window *from)
{
    static const uint8_t type_sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8};
    if (f.tag == STRIP_OFFSETS || f.tag == STRIP_SIZES || f.tag == TILE_OFFSETS ||
        f.tag == TILE_SIZES || f.tag == DATE)
        return true;
    if (f.type >= HM_COUNT(type_sizes) || f.tag == INNER_DIRECTORIES)
        return false;
    hm_digest *digest =
        f.tag >= FIRST_OF_KEYS && f.tag <= LAST_OF_KEYS ? &header->keys : &header->others;
    const uint64_t size = (uint64_t)f.count * type_sizes[f.type];
    if (size > sizeof f.value) {
        if (f.value < from->offset || f.value - from->offset + size > from->size)
            return false;
        char *value = from->bytes + (f.value - from->offset);
        if (f.tag == TIE_POINTS && f.type == DOUBLE && f.count == 6 && isnan(*header->tie_point)) {
            memcpy(header->tie_point, value + 3 * sizeof(double), sizeof header->tie_point);
            memset(value + 3 * sizeof(double), 0, sizeof header->tie_point);
        }
        hm_extend_digest(digest, value, size);
        f.value = 0;
    }
    hm_extend_digest(digest, &f, sizeof f);
    return true;
}

static void read_directory(const char *name, window *to)
{
    VSILFILE *file = VSIFOpenL(name, "rb");
    uint32_t start[2] = {0};
    const bool ok = file && VSIFReadL(start, sizeof start, 1, file) == 1 && start[0] == MAGIC &&
                    VSIFSeekL(file, start[1], SEEK_SET) == 0;
    to->offset = start[1];
    to->size = ok ? VSIFReadL(to->bytes, 1, WINDOW, file) : 0;
    if (file)
        VSIFCloseL(file);
}

hm_tiff_header hm_read_tiff_header(const char *name)
{
    window from = {0};
    read_directory(name, &from);
    uint16_t count;
    uint32_t next_directory;
    memcpy(&count, from.bytes, sizeof count);
    const size_t end = sizeof count + count * sizeof(field);
    if (end + sizeof next_directory > from.size)
        return (hm_tiff_header){0};
    memcpy(&next_directory, from.bytes + end, sizeof next_directory);

    hm_tiff_header header = {true, next_directory == 0, .tie_point = {NAN, NAN}};
    hm_extend_digest(&header.others, &header.has_one_image, sizeof header.has_one_image);
    for (size_t at = sizeof count; header.is_known && at < end; at += sizeof(field)) {
        field f;
        memcpy(&f, from.bytes + at, sizeof f);
        header.is_known = add_field(&header, f, &from);
    }
    return header;
}
