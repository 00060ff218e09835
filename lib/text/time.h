/* Times by a layout like that of strftime(), in the C locale. All of it is signal-safe. */
#pragma once

#include "os/time.h"
#include "text/calendar.h"
#include "text/digits.h"

/* 2026-12-25T04:07:59.782456Z, with this many digits of the second. */
#define XL_RFC_3339(digits) "%FT%T.%" digits "N%K"

/* A layout with its terminator, and the most that one can give. */
enum { XL_TIME_LAYOUT_SIZE = 64, XL_TIME_ROOM = 6 * XL_TIME_LAYOUT_SIZE };

/* Whether it has only known conversions, at most one fraction, and nothing that needs escaping. */
bool xl_time_layout_is_valid(const char *layout);

/* The nanoseconds of a wall time since its second began, before 1970 too. */
XL_INLINE uint64_t xl_within_second(int64_t wall)
{
    const int64_t rest = wall % XL_SECOND;
    return (uint64_t)(rest < 0 ? rest + XL_SECOND : rest);
}

/* Where a time has its fraction of a second, so that its text can serve for the whole second. */
struct xl_fraction {
    uint32_t at;
    uint8_t digits; /* 0, 3, 6 or 9 */
};

/* Returns the end. A local time needs xl_zone_load() first. `fraction` may be NULL. */
char *xl_put_time(char *out, const char *layout, int64_t wall, bool local,
                  struct xl_fraction *fraction);

/* The text of one second in one layout, kept for the lines that share it. It starts zeroed. */
struct xl_timestamp {
    uint64_t second; /* the wall time at which it began */
    size_t size;
    struct xl_fraction fraction;
    char text[XL_TIME_ROOM];
};

/* xl_put_time(), by way of `stamp`. */
char *xl_put_time_via(struct xl_timestamp *stamp, char *out, const char *layout, int64_t wall,
                      bool local);

/* Rewrites the fraction of the time that starts at `time`, and nothing after it. */
XL_INLINE void xl_put_fraction(char *time, struct xl_fraction fraction, uint32_t nanoseconds)
{
    char *const out = time + fraction.at;
    const uint32_t milliseconds = nanoseconds / 1000000;
    if (XL_LIKELY(fraction.digits >= 6)) {
        xl_put_triple(out, milliseconds);
        memcpy(out + 3, xl_triples[nanoseconds / 1000 - milliseconds * 1000], 3);
        if (XL_UNLIKELY(fraction.digits == 9))
            memcpy(out + 6, xl_triples[nanoseconds % 1000], 3);
    } else if (fraction.digits == 3) {
        memcpy(out, xl_triples[milliseconds], 3);
    }
}
