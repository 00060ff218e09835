/* This processor's vector scans and copies against the portable ones, at every place. */
#include <stdio.h>

#include "text/scan.h"

enum { LONGEST = 4 * XL_BLOCK + 2 };

typedef bool long_copy(char *out, struct xl_span text, enum xl_stops stops);

static bool copies(long_copy *copy, struct xl_span text, enum xl_stops stops, bool is_plain)
{
    char out[LONGEST + 1];
    memset(out, '!', sizeof out);
    return copy(out, text, stops) == is_plain && out[text.size] == '!' &&
           (!is_plain || memcmp(out, text.data, text.size) == 0);
}

static bool long_copies_agree(struct xl_span text, enum xl_stops stops, bool is_plain)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && !copies(xl_copy_long_by_avx2, text, stops, is_plain))
        return false;
#endif
    return copies(xl_copy_long_by_blocks, text, stops, is_plain);
}

/* A stop lies just past the text, where it must not count. */
static bool agrees(size_t size, size_t place, char byte, enum xl_stops stops)
{
    char bytes[LONGEST + XL_BLOCK];
    char copy[sizeof bytes];
    memset(bytes, '\n', sizeof bytes);
    memset(bytes, 'a', size);
    bytes[place] = byte;

    const struct xl_span text = {bytes, size};
    const size_t expected = xl_scan_bytes(bytes, size, stops);
    const bool copied = xl_copy_if_plain(copy, text, stops);
    return xl_scan_block(bytes, stops) == xl_scan_bytes(bytes, XL_BLOCK, stops) &&
           xl_scan(text, stops) == expected && copied == (expected == size) &&
           (!copied || memcmp(copy, bytes, size) == 0) &&
           (size <= 2 * XL_BLOCK || long_copies_agree(text, stops, copied));
}

/* With room to spare it copies, and in any case it leaves no byte from beyond the string. */
static bool string_is_copied(size_t size, size_t offset, size_t room)
{
    static _Alignas(4096) char bytes[4096];
    char out[2 * LONGEST] = {0};
    char *const text = bytes + XL_BLOCK + offset;
    memset(bytes, '?', sizeof out);
    memset(text, 'a', size);
    text[size] = '\0';
    memset(out + room, '!', sizeof out - room);
    const char *const end = xl_copy_string(out, out + room, text);
    if (out[room] != '!' || out[room + XL_BLOCK - 1] != '!' || memchr(out, '?', sizeof out))
        return false;
    return end ? end == out + size && memcmp(out, text, size) == 0
               : size >= XL_BLOCK && room < size + 2 * XL_BLOCK;
}

int main(void)
{
    for (size_t size = 0; size <= LONGEST; size++) {
        for (size_t i = 0; i < XL_BLOCK * LONGEST; i++) {
            const size_t room = 2 * XL_BLOCK + i / XL_BLOCK;
            if (string_is_copied(size, i % XL_BLOCK, room))
                continue;
            fprintf(stderr, "A string of %zu at offset %zu is copied wrongly into %zu bytes.\n",
                    size, i % XL_BLOCK, room);
            return 1;
        }
    }
    for (enum xl_stops stops = XL_STOP_UNPRINTABLE; stops <= XL_STOP_SEPARATORS; stops++) {
        for (size_t size = 0; size <= LONGEST; size++) {
            for (size_t i = 0; i < (size + 1) * 256; i++) {
                if (agrees(size, i / 256, (char)i, stops))
                    continue;
                fprintf(stderr, "The scans differ on byte %zu at %zu of %zu, with stops %d.\n",
                        i % 256, i / 256, size, (int)stops);
                return 1;
            }
        }
    }
    return 0;
}
