#include "text/columns.h"

#include "text/utf8.h"

struct range {
    uint32_t first, last;
};

/* As C++20 lists them in [format.string.std]. */
static const struct range wide[] = {
    {0x1100, 0x115f},   {0x2329, 0x232a},   {0x2e80, 0x303e},   {0x3040, 0xa4cf},
    {0xac00, 0xd7a3},   {0xf900, 0xfaff},   {0xfe10, 0xfe19},   {0xfe30, 0xfe6f},
    {0xff00, 0xff60},   {0xffe0, 0xffe6},   {0x1f300, 0x1f64f}, {0x1f900, 0x1f9ff},
    {0x20000, 0x2fffd}, {0x30000, 0x3fffd},
};

enum { JOINER = 0x200d };

/* The usual characters that extend the one before them: accents, selectors and skin tones. */
static const struct range extending[] = {
    {0x0300, 0x036f}, {JOINER, JOINER}, {0x3099, 0x309a}, {0xfe00, 0xfe0f}, {0x1f3fb, 0x1f3ff},
};

static bool is_among(uint32_t code, const struct range *ranges, size_t count)
{
    for (size_t i = 0; i < count && code >= ranges[i].first; i++)
        if (code <= ranges[i].last)
            return true;
    return false;
}

size_t xl_fit_columns(struct xl_span *text, size_t limit)
{
    size_t columns = 0;
    uint32_t previous = 0;
    for (size_t at = 0; at < text->size;) {
        uint32_t code = 0;
        const size_t size = xl_utf8_decode(xl_span_after(*text, at), &code);
        if (size == 0)
            code = 0;
        const bool extends =
            at > 0 && (previous == JOINER || is_among(code, extending, XL_LENGTH(extending)));
        const size_t width = extends ? 0 : 1U + is_among(code, wide, XL_LENGTH(wide));
        if (width > limit - columns) {
            text->size = at;
            break;
        }
        columns += width;
        previous = code;
        at += XL_MAX(size, 1);
    }
    return columns;
}
