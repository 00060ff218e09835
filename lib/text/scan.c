/* Long texts. The last step overlaps the one before it, so nothing outside is touched. */
#include "text/scan.h"

bool xl_copy_long_by_blocks(char *out, struct xl_span text, enum xl_stops stops)
{
    for (size_t done = 0; done < text.size; done += XL_BLOCK) {
        const size_t at = XL_MIN(done, text.size - XL_BLOCK);
        memcpy(out + at, text.data + at, XL_BLOCK);
        if (xl_scan_block(text.data + at, stops) < XL_BLOCK)
            return false;
    }
    return true;
}

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

/* Returns the bytes that are stops, found as in xl_scan_block(). */
AVX2 XL_INLINE __m256i copy_vector(char *out, const char *text, enum xl_stops stops)
{
    const __m256i bytes = _mm256_loadu_si256((const void *)text);
    _mm256_storeu_si256((void *)out, bytes);
    const char lowest = stops >= XL_STOP_SEPARATORS ? '!' : ' ';
    const __m256i moved = _mm256_add_epi8(bytes, _mm256_set1_epi8((char)(0x80 - lowest)));
    __m256i hits = _mm256_cmpgt_epi8(moved, _mm256_set1_epi8((char)(INT8_MIN + '~' - lowest)));
    if (stops >= XL_STOP_QUOTES) {
        hits = _mm256_or_si256(hits, _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')));
        hits = _mm256_or_si256(hits, _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\')));
    }
    if (stops >= XL_STOP_SEPARATORS)
        hits = _mm256_or_si256(hits, _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('=')));
    return hits;
}

AVX2 XL_INLINE bool copy_vectors(char *out, struct xl_span text, enum xl_stops stops)
{
    const size_t last = text.size - sizeof(__m256i);
    __m256i hits = copy_vector(out + last, text.data + last, stops);
    for (size_t at = 0; at < last; at += sizeof hits)
        hits = _mm256_or_si256(hits, copy_vector(out + at, text.data + at, stops));
    return _mm256_movemask_epi8(hits) == 0;
}

/* One loop for each set, with its constants folded in. */
AVX2 bool xl_copy_long_by_avx2(char *out, struct xl_span text, enum xl_stops stops)
{
    if (stops == XL_STOP_QUOTES)
        return copy_vectors(out, text, XL_STOP_QUOTES);
    return stops == XL_STOP_UNPRINTABLE ? copy_vectors(out, text, XL_STOP_UNPRINTABLE)
                                        : copy_vectors(out, text, XL_STOP_SEPARATORS);
}
#endif

bool xl_copy_long(char *out, struct xl_span text, enum xl_stops stops)
{
#ifdef __x86_64__
    /* It reads a variable that a constructor has set, so it is signal-safe. */
    if (__builtin_cpu_supports("avx2"))
        return xl_copy_long_by_avx2(out, text, stops);
#endif
    return xl_copy_long_by_blocks(out, text, stops);
}
