/*
 * The mix: 50 call sites of one to five arguments, listed once for all loggers. A message is some
 * words and then its values, as in "job started id=1000007 grade=C". Each has the line's id, so
 * that the log can be checked.
 *
 * FOR_EACH_MIX_SITE(SITE, PART) gives SITE(number, words, parts, values...) for each site, where
 * `parts` is PART(key, conversion, braces, value) for each value. Values use `event` and `id`.
 */
#pragma once

enum { MIX_SITES = 50 };

#define MIX_ID(PART) PART(" id=", "%ld", "{}", id)
#define MIX_TEXT(PART) PART(" name=", "%s", "{}", event->text)
#define MIX_CACHE(PART) PART(" cache=", "%s", "{}", mix_cache_result(event->cached))
#define MIX_STATUS(PART) PART(" status=", "%d", "{}", event->status)
#define MIX_BYTES(PART) PART(" bytes=", "%d", "{}", event->bytes)
#define MIX_PORT(PART) PART(" port=", "%u", "{}", (unsigned)event->bytes % 65536)
#define MIX_SIZE(PART) PART(" size=", "%lu", "{}", (unsigned long)event->bytes * 4096)
#define MIX_TOOK(PART) PART(" took=", "%.3f", "{:.3f}", event->took)
#define MIX_LOAD(PART) PART(" load=", "%.3f", "{:.3f}", event->took / 16)
#define MIX_GRADE(PART) PART(" grade=", "%c", "{}", (char)('A' + event->bytes % 4))

static inline const char *mix_cache_result(bool cached)
{
    return cached ? "hit" : "miss";
}

/* What PART can be. */
#define MIX_AS_PRINTF(key, conversion, braces, value) key conversion
#define MIX_AS_BRACES(key, conversion, braces, value) key braces
#define MIX_AS_VALUE(key, conversion, braces, value) value

/* Gives the table of a logger whose SITE defined a log_call named log_site_NUMBER. */
#define MIX_ENTRY(number, ...) log_site_##number,
#define MIX_TABLE                                                                                  \
    {                                                                                              \
        FOR_EACH_MIX_SITE(MIX_ENTRY, MIX_AS_PRINTF)                                                \
    }

/* clang-format off */
#define MIX_VALUE(a) MIX_##a(MIX_AS_VALUE)
#define MIX_1(SITE, PART, number, words, a) \
    SITE(number, words, MIX_##a(PART), MIX_VALUE(a))
#define MIX_2(SITE, PART, number, words, a, b) \
    SITE(number, words, MIX_##a(PART) MIX_##b(PART), MIX_VALUE(a), MIX_VALUE(b))
#define MIX_3(SITE, PART, number, words, a, b, c) \
    SITE(number, words, MIX_##a(PART) MIX_##b(PART) MIX_##c(PART), \
         MIX_VALUE(a), MIX_VALUE(b), MIX_VALUE(c))
#define MIX_4(SITE, PART, number, words, a, b, c, d) \
    SITE(number, words, MIX_##a(PART) MIX_##b(PART) MIX_##c(PART) MIX_##d(PART), \
         MIX_VALUE(a), MIX_VALUE(b), MIX_VALUE(c), MIX_VALUE(d))
#define MIX_5(SITE, PART, number, words, a, b, c, d, e) \
    SITE(number, words, MIX_##a(PART) MIX_##b(PART) MIX_##c(PART) MIX_##d(PART) MIX_##e(PART), \
         MIX_VALUE(a), MIX_VALUE(b), MIX_VALUE(c), MIX_VALUE(d), MIX_VALUE(e))

#define FOR_EACH_MIX_SITE(SITE, PART) \
    MIX_3(SITE, PART, 0, "connection accepted", ID, TEXT, PORT) \
    MIX_1(SITE, PART, 1, "connection closed", ID) \
    MIX_3(SITE, PART, 2, "handshake done", ID, TEXT, TOOK) \
    MIX_2(SITE, PART, 3, "request started", ID, TEXT) \
    MIX_4(SITE, PART, 4, "request finished", ID, STATUS, BYTES, TOOK) \
    MIX_2(SITE, PART, 5, "headers parsed", ID, BYTES) \
    MIX_3(SITE, PART, 6, "body received", ID, SIZE, TOOK) \
    MIX_2(SITE, PART, 7, "route matched", TEXT, ID) \
    MIX_3(SITE, PART, 8, "redirect sent", ID, STATUS, TEXT) \
    MIX_3(SITE, PART, 9, "cache lookup", ID, TEXT, CACHE) \
    MIX_3(SITE, PART, 10, "cache entry stored", TEXT, SIZE, ID) \
    MIX_3(SITE, PART, 11, "cache entry evicted", ID, SIZE, LOAD) \
    MIX_2(SITE, PART, 12, "query planned", ID, TOOK) \
    MIX_4(SITE, PART, 13, "query finished", ID, BYTES, TOOK, CACHE) \
    MIX_3(SITE, PART, 14, "slow query", TOOK, ID, TEXT) \
    MIX_2(SITE, PART, 15, "transaction committed", ID, SIZE) \
    MIX_2(SITE, PART, 16, "transaction rolled back after a conflict", ID, STATUS) \
    MIX_3(SITE, PART, 17, "lock acquired", TEXT, TOOK, ID) \
    MIX_3(SITE, PART, 18, "pool resized", ID, BYTES, PORT) \
    MIX_4(SITE, PART, 19, "upstream chosen", ID, TEXT, PORT, LOAD) \
    MIX_3(SITE, PART, 20, "upstream replied", ID, STATUS, TOOK) \
    MIX_3(SITE, PART, 21, "upstream timed out, and will be tried again", ID, PORT, TOOK) \
    MIX_3(SITE, PART, 22, "health check passed", TEXT, STATUS, ID) \
    MIX_3(SITE, PART, 23, "session opened", ID, TEXT, GRADE) \
    MIX_1(SITE, PART, 24, "session expired", ID) \
    MIX_3(SITE, PART, 25, "token renewed", ID, TEXT, SIZE) \
    MIX_3(SITE, PART, 26, "login refused", TEXT, PORT, ID) \
    MIX_2(SITE, PART, 27, "rate limit reached", ID, LOAD) \
    MIX_3(SITE, PART, 28, "job queued", ID, GRADE, BYTES) \
    MIX_2(SITE, PART, 29, "job started", ID, GRADE) \
    MIX_4(SITE, PART, 30, "job finished", ID, STATUS, TOOK, LOAD) \
    MIX_3(SITE, PART, 31, "job put off until the queue has room", ID, BYTES, SIZE) \
    MIX_2(SITE, PART, 32, "file opened", TEXT, ID) \
    MIX_5(SITE, PART, 33, "file sent", ID, TEXT, SIZE, TOOK, CACHE) \
    MIX_3(SITE, PART, 34, "upload stored", ID, SIZE, TEXT) \
    MIX_2(SITE, PART, 35, "checksum verified", SIZE, ID) \
    MIX_5(SITE, PART, 36, "segment compacted", ID, SIZE, BYTES, TOOK, LOAD) \
    MIX_3(SITE, PART, 37, "snapshot written", ID, TOOK, SIZE) \
    MIX_2(SITE, PART, 38, "replica caught up", PORT, ID) \
    MIX_3(SITE, PART, 39, "leader elected", ID, PORT, STATUS) \
    MIX_1(SITE, PART, 40, "heartbeat", ID) \
    MIX_4(SITE, PART, 41, "message published", ID, TEXT, BYTES, GRADE) \
    MIX_2(SITE, PART, 42, "message acknowledged", ID, PORT) \
    MIX_3(SITE, PART, 43, "subscriber fell behind", TEXT, ID, BYTES) \
    MIX_3(SITE, PART, 44, "template rendered", ID, CACHE, TOOK) \
    MIX_3(SITE, PART, 45, "response compressed", ID, BYTES, LOAD) \
    MIX_3(SITE, PART, 46, "name resolved", TEXT, CACHE, ID) \
    MIX_2(SITE, PART, 47, "worker is idle", LOAD, ID) \
    MIX_2(SITE, PART, 48, "settings reloaded", ID, CACHE) \
    MIX_5(SITE, PART, 49, "request summary", ID, STATUS, BYTES, PORT, SIZE)
/* clang-format on */
