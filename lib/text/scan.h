/*
 * Finds the first byte that may need escaping, sixteen bytes at a time. Each scanner returns its
 * index in the block, or XL_BLOCK when there is none.
 */
#pragma once

#include "os/base.h"

enum { XL_BLOCK = 16, XL_LEAST_PAGE = 4096 };

/* Each set holds the one before it. */
enum xl_stops {
    XL_STOP_UNPRINTABLE, /* all but printable ASCII */
    XL_STOP_QUOTES,      /* and the double quote and the backslash */
    XL_STOP_SEPARATORS,  /* and the space and the equals sign */
};

XL_INLINE bool xl_stops_at(char byte, enum xl_stops stops)
{
    return (uint8_t)byte < ' ' || (uint8_t)byte > '~' ||
           (stops >= XL_STOP_QUOTES && (byte == '"' || byte == '\\')) ||
           (stops >= XL_STOP_SEPARATORS && (byte == ' ' || byte == '='));
}

XL_INLINE size_t xl_scan_bytes(const char *text, size_t size, enum xl_stops stops)
{
    size_t index = 0;
    while (index < size && !xl_stops_at(text[index], stops))
        index++;
    return index;
}

#if defined(__SSE2__)
#include <emmintrin.h>

XL_INLINE size_t xl_scan_block(const char *block, enum xl_stops stops)
{
    __m128i bytes;
    memcpy(&bytes, block, sizeof bytes);
    /* The addition moves the plain bytes to the bottom of the signed range. */
    const char lowest = stops >= XL_STOP_SEPARATORS ? '!' : ' ';
    const __m128i moved = _mm_add_epi8(bytes, _mm_set1_epi8((char)(0x80 - lowest)));
    __m128i hits = _mm_cmpgt_epi8(moved, _mm_set1_epi8((char)(INT8_MIN + '~' - lowest)));
    if (stops >= XL_STOP_QUOTES) {
        hits = _mm_or_si128(hits, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')));
        hits = _mm_or_si128(hits, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
    }
    if (stops >= XL_STOP_SEPARATORS)
        hits = _mm_or_si128(hits, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('=')));
    return (unsigned)__builtin_ctz((unsigned)_mm_movemask_epi8(hits) | 1U << XL_BLOCK);
}

#elif defined(__ARM_NEON) && defined(__AARCH64EL__)
#include <arm_neon.h>

XL_INLINE size_t xl_scan_block(const char *block, enum xl_stops stops)
{
    const uint8x16_t bytes = vld1q_u8((const uint8_t *)block);
    const uint8x16_t lowest = vdupq_n_u8(stops >= XL_STOP_SEPARATORS ? '!' : ' ');
    uint8x16_t hits = vorrq_u8(vcltq_u8(bytes, lowest), vcgtq_u8(bytes, vdupq_n_u8('~')));
    if (stops >= XL_STOP_QUOTES) {
        hits = vorrq_u8(hits, vceqq_u8(bytes, vdupq_n_u8('"')));
        hits = vorrq_u8(hits, vceqq_u8(bytes, vdupq_n_u8('\\')));
    }
    if (stops >= XL_STOP_SEPARATORS)
        hits = vorrq_u8(hits, vceqq_u8(bytes, vdupq_n_u8('=')));
    /* The narrowing shift leaves four bits for each byte. */
    const uint8x8_t nibbles = vshrn_n_u16(vreinterpretq_u16_u8(hits), 4);
    const uint64_t mask = vget_lane_u64(vreinterpret_u64_u8(nibbles), 0);
    return mask ? (size_t)__builtin_ctzll(mask) / 4 : XL_BLOCK;
}

#else

XL_INLINE size_t xl_scan_block(const char *block, enum xl_stops stops)
{
    return xl_scan_bytes(block, XL_BLOCK, stops);
}

#endif

/* The index of the first stop in `text`, or its size. Reads nothing outside it. */
XL_INLINE size_t xl_scan(struct xl_span text, enum xl_stops stops)
{
    if (text.size < XL_BLOCK)
        return xl_scan_bytes(text.data, text.size, stops);
    const size_t last = text.size - XL_BLOCK;
    for (size_t done = 0; done < last; done += XL_BLOCK) {
        const size_t index = xl_scan_block(text.data + done, stops);
        if (index < XL_BLOCK)
            return done + index;
    }
    return last + xl_scan_block(text.data + last, stops);
}

/*
 * Reads `size` bytes, of which only the first `needed` matter. In a page, the others may be part
 * of the next record, which its thread is writing. That race is harmless, since their values
 * change no output, but ThreadSanitizer cannot know it.
 */
XL_INLINE void xl_read_ahead(void *to, const char *from, size_t size, size_t needed)
{
#if XL_BUILT_WITH_TSAN
    memcpy(memset(to, 0, size), from, XL_MIN(needed, size));
#else
    (void)needed;
    memcpy(to, from, size);
#endif
}

/*
 * scan.c: each copies a text of more than two blocks, and tells whether it has no stop. The first
 * picks the best of the others that this processor can run.
 */
bool xl_copy_long(char *out, struct xl_span text, enum xl_stops stops);
bool xl_copy_long_by_blocks(char *out, struct xl_span text, enum xl_stops stops);
#ifdef __x86_64__
bool xl_copy_long_by_avx2(char *out, struct xl_span text, enum xl_stops stops);
#endif

/* Copies `text` if it has no stop, else gives up. Reads and writes up to a block past the end. */
XL_INLINE bool xl_copy_if_plain(char *out, struct xl_span text, enum xl_stops stops)
{
    for (size_t done = 0;; done += XL_BLOCK) {
        char block[XL_BLOCK];
        xl_read_ahead(block, text.data + done, XL_BLOCK, text.size - done);
        memcpy(out + done, block, XL_BLOCK);
        const size_t index = xl_scan_block(block, stops);
        if (XL_LIKELY(done + index >= text.size))
            return true;
        if (index < XL_BLOCK)
            return false;
        if (text.size > 2 * XL_BLOCK)
            return xl_copy_long(out, text, stops);
    }
}

/*
 * Copies a string without its terminator, and returns the end; or gives up, and returns NULL. There
 * must be room for two blocks, and beyond those it writes nothing from `limit` on.
 */
XL_INLINE char *xl_copy_string_exactly(char *out, const char *limit, const char *text)
{
    const size_t size = text ? strlen(text) : SIZE_MAX;
    if (size >= XL_BLOCK && (out > limit || size > (size_t)(limit - out)))
        return NULL;
    return xl_copy(out, text, size);
}

#if defined(__SSE2__) && !XL_BUILT_WITH_SANITIZER

/* Returns a bit for each terminator. */
XL_INLINE unsigned xl_copy_block(char *out, const char *text)
{
    __m128i bytes;
    memcpy(&bytes, text, sizeof bytes);
    memcpy(out, &bytes, sizeof bytes);
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128()));
}

/* The same with no call. It reads past the string's end, but never into another page. */
XL_INLINE char *xl_copy_string(char *out, const char *limit, const char *text)
{
    /* The subtraction makes this refuse NULL too. */
    if (XL_UNLIKELY(((uintptr_t)text - 1) % XL_LEAST_PAGE >= XL_LEAST_PAGE - XL_BLOCK))
        return NULL;
    unsigned ends = xl_copy_block(out, text);
    for (size_t step = XL_BLOCK - (uintptr_t)text % XL_BLOCK; XL_UNLIKELY(!ends); step = XL_BLOCK) {
        text += step;
        out += step;
        if (XL_UNLIKELY(out + 2 * XL_BLOCK > limit))
            return NULL;
        xl_prefetch_to_write(out + 4 * XL_CACHE_LINE);
        ends = xl_copy_block(out, text);
    }
    out += (unsigned)__builtin_ctz(ends);
    /* What follows the string is the host's business, and must not stay in the spool. */
    memset(out, 0, XL_BLOCK);
    return out;
}

#else

XL_INLINE char *xl_copy_string(char *out, const char *limit, const char *text)
{
    return xl_copy_string_exactly(out, limit, text);
}

#endif

/* xl_copy_string() for text of a known size, which may hold any bytes. It makes no call. */
XL_INLINE char *xl_copy_view(char *out, const char *limit, struct xl_span text)
{
    const bool may_read_ahead = !XL_BUILT_WITH_SANITIZER && text.size - 1 < XL_BLOCK &&
                                (uintptr_t)text.data % XL_LEAST_PAGE <= XL_LEAST_PAGE - XL_BLOCK;
    if (XL_LIKELY(may_read_ahead)) {
        memcpy(out, text.data, XL_BLOCK);
        memset(out + text.size, 0, XL_BLOCK);
        return out + text.size;
    }
    if (text.size <= XL_BLOCK)
        return xl_copy(out, text.data, text.size);
    if (out > limit || text.size > (size_t)(limit - out))
        return NULL;
    const size_t last = text.size - XL_BLOCK;
    for (size_t done = 0; done < last; done += XL_BLOCK) {
        xl_prefetch_to_write(out + done + 4 * XL_CACHE_LINE);
        memcpy(out + done, text.data + done, XL_BLOCK);
    }
    memcpy(out + last, text.data + last, XL_BLOCK);
    return out + text.size;
}

/* Copies in whole chunks of a constant size, so it reads and writes up to one past the end. */
XL_INLINE char *xl_copy_chunks(char *out, const char *text, size_t size, size_t chunk)
{
    memcpy(out, text, chunk);
    for (size_t done = chunk; XL_UNLIKELY(done < size); done += chunk)
        memcpy(out + done, text + done, chunk);
    return out + size;
}

XL_INLINE char *xl_put(char *out, struct xl_span text)
{
    return xl_copy(out, text.data, text.size);
}
