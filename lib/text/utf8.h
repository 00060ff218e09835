/* UTF-8 as RFC 3629 has it: no overlong forms, no surrogates, nothing past U+10FFFF. */
#pragma once

#include "os/base.h"

XL_INLINE bool xl_utf8_continues(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}

XL_INLINE bool xl_is_character(uint32_t code)
{
    return code < 0xd800 || (code > 0xdfff && code <= 0x10ffff);
}

/* For a character of `size` bytes, which is overlong if its code is below `lowest`. */
XL_INLINE size_t xl_utf8_decode_as(struct xl_span text, uint32_t *code, size_t size,
                                   uint32_t lowest)
{
    if (text.size < size)
        return 0;
    *code = (uint8_t)text.data[0] & (0xffU >> size);
    for (size_t i = 1; i < size; i++) {
        if (!xl_utf8_continues(text.data[i]))
            return 0;
        *code = *code << 6 | ((uint8_t)text.data[i] & 0x3fU);
    }
    return *code >= lowest && xl_is_character(*code) ? size : 0;
}

/* The size of the character that starts `text`, which is not empty, or 0 when it is invalid. */
XL_INLINE size_t xl_utf8_decode(struct xl_span text, uint32_t *code)
{
    const uint8_t lead = (uint8_t)text.data[0];
    if (lead >= 0xf0)
        return lead <= 0xf4 ? xl_utf8_decode_as(text, code, 4, 0x10000) : 0;
    if (lead >= 0xe0)
        return xl_utf8_decode_as(text, code, 3, 0x800);
    if (lead >= 0xc0)
        return xl_utf8_decode_as(text, code, 2, 0x80);
    *code = lead;
    return lead < 0x80;
}

XL_INLINE size_t xl_utf8_size_by_lead(char byte)
{
    const uint8_t lead = (uint8_t)byte;
    return lead < 0xc2 || lead > 0xf4 ? 1 : 2U + (lead >= 0xe0) + (lead >= 0xf0);
}

/* The longest start of `text`, up to `limit` bytes, that does not end inside a character. */
static inline size_t xl_utf8_cut(struct xl_span text, size_t limit)
{
    const size_t end = XL_MIN(text.size, limit);
    for (size_t kept = 1; kept <= XL_MIN(end, 3); kept++) {
        const char byte = text.data[end - kept];
        if (!xl_utf8_continues(byte))
            return xl_utf8_size_by_lead(byte) > kept ? end - kept : end;
    }
    return end;
}

/* Writes up to four bytes, and returns how many. What is no character becomes U+FFFD. */
static inline size_t xl_utf8_encode(char *out, uint32_t code)
{
    static const uint8_t leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (!xl_is_character(code))
        code = 0xfffd;
    const size_t size = 1U + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(leads[size] | code);
    return size;
}
