/* Timestamps and the zone table, against the C library's calendar. */
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "text/time.h"

static void check(int64_t seconds, uint32_t nanoseconds, bool local)
{
    const time_t time = seconds;
    struct tm parts;
    char date[32];
    char zone[8];
    strftime(date, sizeof date, "%FT%T", (local ? localtime_r : gmtime_r)(&time, &parts));
    strftime(zone, sizeof zone, "%z", &parts);
    char expected[64];
    snprintf(expected, sizeof expected, local ? "%s.%06u%.3s:%s" : "%s.%06uZ%.0s%.0s", date,
             nanoseconds / 1000, zone, zone + 3);

    char got[XL_TIME_ROOM];
    *xl_put_time(got, XL_RFC_3339("6"), seconds * XL_SECOND + nanoseconds, local, NULL) = '\0';
    if (strcmp(got, expected) != 0)
        cr_assert_fail("%s is not %s", got, expected);
}

Test(timestamp, every_day_that_a_wall_time_can_hold)
{
    const int64_t last = INT64_MAX / XL_SECOND - 1;
    uint64_t state = 3;
    for (int64_t seconds = -last; seconds < last; seconds += 86399)
        check(seconds, (uint32_t)random_below(&state, XL_SECOND), false);
}

Test(timestamp, local_time_is_right_on_both_sides_of_every_change)
{
    static const char *const zones[] = {
        "CET-1CEST,M3.5.0,M10.5.0/3",
        "NST3:30NDT,M3.2.0,M11.1.0",
        "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0",
        "<+0545>-5:45",
        "UTC0",
    };
    const int64_t midnight = time(NULL) / 86400 * 86400;
    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        setenv("TZ", zones[i], 1);
        xl_zone_load();
        for (int64_t step = -10000; step < 10000; step++) {
            check(midnight + step * 1800 - 1, 999999999, true);
            check(midnight + step * 1800, 0, true);
        }
        for (int64_t week = -9 * 52; week < 29 * 52; week++)
            check(midnight + week * 7 * 86400, 0, true);
    }
}

/* They go beyond ISO C. */
#pragma GCC diagnostic ignored "-Wformat"
#pragma GCC diagnostic ignored "-Wformat-y2k"

Test(timestamp, layouts_give_what_strftime_does)
{
#define LAYOUT "%Y %y %m %b %h %B %d %e %j %a %A %F %D %H %I %p %M %S %R %T"
#define ZONED "%z %Z %s 100%% \u5e74"
    setenv("TZ", "NST3:30NDT,M3.2.0,M11.1.0", 1);
    xl_zone_load();
    cr_assert(xl_time_layout_is_valid(LAYOUT) && xl_time_layout_is_valid(ZONED));
    const time_t now = time(NULL);
    for (time_t second = now - 250000000; second < now + 250000000; second += 40009) {
        struct tm parts;
        char expected[2][XL_TIME_ROOM];
        char got[XL_TIME_ROOM];
        localtime_r(&second, &parts);
        strftime(expected[0], XL_TIME_ROOM, LAYOUT, &parts);
        strftime(expected[1], XL_TIME_ROOM, ZONED, &parts);
        for (size_t i = 0; i < 2; i++) {
            *xl_put_time(got, i ? ZONED : LAYOUT, second * XL_SECOND, true, NULL) = '\0';
            if (strcmp(got, expected[i]) != 0)
                cr_assert_fail("%s is not %s", got, expected[i]);
        }
    }
}
