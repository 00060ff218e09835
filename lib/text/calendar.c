#include "text/calendar.h"

#include <time.h>

#include "os/time.h"

enum { DAY = 86400, YEAR = 365 * DAY, YEARS_BACK = 10, YEARS_AHEAD = 30, PERIODS = 256 };

/* No zone changes its offset and changes it back between two probes. */
enum { PROBE_INTERVAL = 6 * DAY };

/* The first period reaches back, and the last forward, for ever. */
struct table {
    size_t count;
    int64_t starts[PERIODS];
    struct xl_zone zones[PERIODS];
};

/* A load fills the table that is not in use, since a signal handler may be reading the other. */
static struct table tables[2];
static _Atomic unsigned current;

static struct xl_zone ask_libc(int64_t seconds)
{
    const time_t time = seconds;
    struct tm parts;
    struct xl_zone zone = {0};
    if (localtime_r(&time, &parts)) {
        zone.offset = (int32_t)parts.tm_gmtoff;
        memcpy(zone.name, parts.tm_zone, strnlen(parts.tm_zone, sizeof zone.name - 1));
    }
    return zone;
}

/* The first second after `before`, up to `after`, that no longer has this offset. */
static int64_t find_change(int64_t before, int64_t after, int32_t offset)
{
    while (after - before > 1) {
        const int64_t middle = before + (after - before) / 2;
        if (ask_libc(middle).offset == offset)
            before = middle;
        else
            after = middle;
    }
    return after;
}

void xl_zone_load(void)
{
    const unsigned spare = !atomic_load_explicit(&current, memory_order_relaxed);
    struct table *const table = &tables[spare];
    const int64_t now = xl_wall() / XL_SECOND;
    int64_t time = now - (int64_t)YEARS_BACK * YEAR;
    tzset();
    table->zones[0] = ask_libc(time);
    table->count = 1;
    while (time < now + (int64_t)YEARS_AHEAD * YEAR && table->count < PERIODS) {
        const int32_t offset = table->zones[table->count - 1].offset;
        time += PROBE_INTERVAL;
        if (ask_libc(time).offset != offset) {
            time = find_change(time - PROBE_INTERVAL, time, offset);
            table->starts[table->count] = time;
            table->zones[table->count++] = ask_libc(time);
        }
    }
    /* Release: pairs with the acquire in xl_zone_at(), which then sees the whole table. */
    atomic_store_explicit(&current, spare, memory_order_release);
}

struct xl_zone xl_zone_at(int64_t seconds)
{
    /* Acquire: pairs with the release in xl_zone_load(). */
    const struct table *const table = &tables[atomic_load_explicit(&current, memory_order_acquire)];
    size_t period = 0;
    while (period + 1 < table->count && table->starts[period + 1] <= seconds)
        period++;
    return table->zones[period];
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
    const int64_t weekday = (days + 3) % 7;
    int64_t year = 400 * take_periods(&days, 146097, INT64_MAX);
    year += 100 * take_periods(&days, 36524, 3);
    year += 4 * take_periods(&days, 1461, 24);
    year += take_periods(&days, 365, 3);
    /* From March on, each five months have 153 days. */
    const int64_t month = (5 * days + 2) / 153;
    const bool follows_leap_day = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return (struct xl_civil_time){
        .year = (int32_t)(year + (month >= 10)),
        .month = (uint8_t)((month + 2) % 12 + 1),
        .day = (uint8_t)(days - (153 * month + 2) / 5 + 1),
        .hour = (uint8_t)(time / 3600),
        .minute = (uint8_t)(time / 60 % 60),
        .second = (uint8_t)(time % 60),
        .weekday = (uint8_t)weekday,
        .day_of_year = (uint16_t)(month >= 10 ? days - 305 : days + 60 + follows_leap_day),
    };
}
