/* Times as in RFC 3339, to the microsecond: 2026-12-25T04:07:59.782456Z. Signal-safe. */
#pragma once

#include "os/time.h"
#include "text/digits.h"

enum { XL_TIMESTAMP_ROOM = 32, XL_MICROSECONDS_AT = 20 };

/* The nanoseconds of a wall time since its second began, before 1970 too. */
XL_INLINE uint64_t xl_within_second(int64_t wall)
{
    const int64_t rest = wall % XL_SECOND;
    return (uint64_t)(rest < 0 ? rest + XL_SECOND : rest);
}

/* The text of one second, kept for the lines that share it. It starts zeroed. */
struct xl_timestamp {
    uint64_t second; /* the wall time at which it began */
    size_t size;
    char text[XL_TIMESTAMP_ROOM];
};

/* A local time ends in its offset, such as +01:00, and needs xl_zone_load() first. */
char *xl_put_timestamp(char *out, int64_t wall, bool local);

/* The same, by way of `stamp`. It fills XL_TIMESTAMP_ROOM, whatever the size. */
char *xl_put_timestamp_via(char *out, struct xl_timestamp *stamp, int64_t wall, bool local);

/* Just the six digits, to reuse a timestamp within its second. */
XL_INLINE void xl_put_microseconds(char *out, uint32_t nanoseconds)
{
    const uint32_t milliseconds = nanoseconds / 1000000;
    xl_put_triple(out, milliseconds);
    memcpy(out + 3, xl_triples[nanoseconds / 1000 - milliseconds * 1000], 3);
}

/* The local time zone as a table, so that drains and forked children make no time-zone call. */

/* Reads the zone's changes for the years around now. For open; not signal-safe. */
void xl_zone_load(void);

/* Seconds east of UTC at this many seconds since 1970. Signal-safe. */
int32_t xl_zone_offset(int64_t seconds);

struct xl_civil_time {
    int32_t year;
    uint8_t month, day, hour, minute, second;
};

/* Splits seconds since 1970, with any offset already added. Signal-safe. */
struct xl_civil_time xl_civil_time(int64_t seconds);
