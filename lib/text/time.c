#include "text/time.h"

#include <time.h>

#include "text/scan.h"

enum { DAY = 86400, YEAR = 365 * DAY, YEARS_BACK = 10, YEARS_AHEAD = 30, PERIODS = 256 };

/* No zone changes its offset and changes it back between two probes. */
enum { PROBE_INTERVAL = 6 * DAY };

/* The first period reaches back, and the last forward, for ever. */
struct zone {
    size_t count;
    int64_t starts[PERIODS];
    int32_t offsets[PERIODS];
};

/* A load fills the table that is not in use, since a signal handler may be reading the other. */
static struct zone zones[2];
static _Atomic unsigned current;

static int32_t ask_libc(int64_t seconds)
{
    const time_t time = seconds;
    struct tm parts;
    return localtime_r(&time, &parts) ? (int32_t)parts.tm_gmtoff : 0;
}

/* The first second after `before`, up to `after`, that no longer has this offset. */
static int64_t find_change(int64_t before, int64_t after, int32_t offset)
{
    while (after - before > 1) {
        const int64_t middle = before + (after - before) / 2;
        if (ask_libc(middle) == offset)
            before = middle;
        else
            after = middle;
    }
    return after;
}

void xl_zone_load(void)
{
    const unsigned spare = !atomic_load_explicit(&current, memory_order_relaxed);
    struct zone *const zone = &zones[spare];
    const int64_t now = xl_wall() / XL_SECOND;
    int64_t time = now - (int64_t)YEARS_BACK * YEAR;
    tzset();
    zone->offsets[0] = ask_libc(time);
    zone->count = 1;
    while (time < now + (int64_t)YEARS_AHEAD * YEAR && zone->count < PERIODS) {
        const int32_t offset = zone->offsets[zone->count - 1];
        time += PROBE_INTERVAL;
        if (ask_libc(time) != offset) {
            time = find_change(time - PROBE_INTERVAL, time, offset);
            zone->starts[zone->count] = time;
            zone->offsets[zone->count++] = ask_libc(time);
        }
    }
    /* Release: pairs with the acquire in xl_zone_offset(), which then sees the whole table. */
    atomic_store_explicit(&current, spare, memory_order_release);
}

int32_t xl_zone_offset(int64_t seconds)
{
    /* Acquire: pairs with the release in xl_zone_load(). */
    const struct zone *const zone = &zones[atomic_load_explicit(&current, memory_order_acquire)];
    size_t period = 0;
    while (period + 1 < zone->count && zone->starts[period + 1] <= seconds)
        period++;
    return zone->offsets[period];
}

/* Takes whole periods off `days`, but no more than `most`, for the last one is a day longer. */
static int64_t take_periods(int64_t *days, int64_t length, int64_t most)
{
    const int64_t count = XL_MIN(*days / length, most);
    *days -= count * length;
    return count;
}

struct xl_civil_time xl_civil_time(int64_t seconds)
{
    /* Years that start in March end with their leap day, as do their cycles of 4 and 400. */
    enum { DAYS_FROM_MARCH_0000 = 719468 };
    const int64_t time = (seconds % DAY + DAY) % DAY;
    int64_t days = (seconds - time) / DAY + DAYS_FROM_MARCH_0000;
    int64_t year = 400 * take_periods(&days, 146097, INT64_MAX);
    year += 100 * take_periods(&days, 36524, 3);
    year += 4 * take_periods(&days, 1461, 24);
    year += take_periods(&days, 365, 3);
    /* From March on, each five months have 153 days. */
    const int64_t month = (5 * days + 2) / 153;
    return (struct xl_civil_time){
        .year = (int32_t)(year + (month >= 10)),
        .month = (uint8_t)((month + 2) % 12 + 1),
        .day = (uint8_t)(days - (153 * month + 2) / 5 + 1),
        .hour = (uint8_t)(time / 3600),
        .minute = (uint8_t)(time / 60 % 60),
        .second = (uint8_t)(time % 60),
    };
}

XL_INLINE char *put_two(char *out, char lead, int value)
{
    *out = lead;
    return xl_put_padded(out + 1, (uint64_t)value, 2);
}

static char *put_second(char *out, int64_t seconds, bool local)
{
    /* An offset is written in minutes, so the time beside it must not use the odd seconds. */
    const int minutes_east = local ? xl_zone_offset(seconds) / 60 : 0;
    const struct xl_civil_time time = xl_civil_time(seconds + (int64_t)minutes_east * 60);

    out = xl_put_padded(out, (uint64_t)time.year, 4);
    out = put_two(out, '-', time.month);
    out = put_two(out, '-', time.day);
    out = put_two(out, 'T', time.hour);
    out = put_two(out, ':', time.minute);
    out = put_two(out, ':', time.second);
    out = xl_put(out, XL_SPAN(".000000"));
    if (!local) {
        *out = 'Z';
        return out + 1;
    }
    const int minutes = minutes_east < 0 ? -minutes_east : minutes_east;
    out = put_two(out, minutes_east < 0 ? '-' : '+', minutes / 60);
    return put_two(out, ':', minutes % 60);
}

char *xl_put_timestamp_via(char *out, struct xl_timestamp *stamp, int64_t wall, bool local)
{
    if (stamp->size == 0 || (uint64_t)wall - stamp->second >= XL_SECOND) {
        const int64_t seconds = wall / XL_SECOND - (wall % XL_SECOND < 0);
        stamp->second = (uint64_t)seconds * XL_SECOND;
        stamp->size = (size_t)(put_second(stamp->text, seconds, local) - stamp->text);
    }
    memcpy(out, stamp->text, sizeof stamp->text);
    xl_put_microseconds(out + XL_MICROSECONDS_AT, (uint32_t)((uint64_t)wall - stamp->second));
    return out + stamp->size;
}

char *xl_put_timestamp(char *out, int64_t wall, bool local)
{
    return xl_put_timestamp_via(out, &(struct xl_timestamp){0}, wall, local);
}
