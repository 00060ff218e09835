/* Patterns, source locations, local time and colour, through the settings. */
#include "fields/expect.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "os/hooks.h"
#include "os/time.h"

Test(layout, a_pattern_shows_where_a_line_came_from)
{
    open_log("pattern='{pid} {file}:{line} {function} {message}'");
    CROSSLOG_INFO("here");
    assert_log(text_of("%d %s:%d %s here\n", getpid(), __FILE__, __LINE__ - 1, __func__));
}

Test(layout, json_can_show_the_same)
{
    open_log("format=json source=on pid=on");
    const int line = __LINE__ + 1;
    CROSSLOG_INFO("here");
    assert_contains(whole_log(), text_of("\"msg\":\"here\",\"pid\":%d,\"file\":\"%s\",\"line\":%d,"
                                         "\"function\":\"%s\"}\n",
                                         getpid(), __FILE__, line, __func__));
}

Test(layout, sites_of_one_logger_and_level_keep_their_own_lines)
{
    open_log("mode=loop source=on");
    const int first = __LINE__ + 2;
    for (int i = 0; i < 2; i++) {
        CROSSLOG_INFO("one");
        CROSSLOG_INFO("two");
    }
    const struct lines lines = logged_lines();
    cr_assert_eq(lines.count, 4);
    for (int i = 0; i < 4; i++)
        assert_contains(lines.at[i], text_of(" line=%d ", first + i % 2));
}

Test(layout, a_bad_pattern_fails_open)
{
    cr_assert_eq(crosslog_open("pattern='{msg}'"), -EINVAL);
    assert_contains(crosslog_error(), "\"{msg}\", which is not one of");
    open_log("format=raw");
    CROSSLOG_INFO("open after all");
    assert_log("open after all\n");
}

/* Logs at noon UTC on the 15th of a month of next year. */
static void log_in_month(int month)
{
    const time_t now = time(NULL);
    struct tm date;
    gmtime_r(&now, &date);
    date = (struct tm){.tm_year = date.tm_year + 1, .tm_mon = month, .tm_mday = 15, .tm_hour = 12};
    xl_hooks.wall_offset_ns = (timegm(&date) + 60 - now) * XL_SECOND;
    CROSSLOG_INFO("tick");
    MUST(crosslog_flush(PATIENCE_MS) == 0);
}

static int log_in_july(void *context)
{
    (void)context;
    log_in_month(6);
    return 0;
}

Test(layout, local_time_follows_daylight_saving_by_the_zone_at_open)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    open_log("time=local clock=system mode=unbuffered");
    setenv("TZ", "UTC0", 1);
    tzset();
    log_in_month(0);
    assert_exited(run_child(log_in_july, NULL), 0);

    const struct lines lines = logged_lines();
    cr_assert_eq(lines.count, 2);
    assert_contains(lines.at[0], "-01-15T13:");
    assert_contains(lines.at[0], "+01:00 INFO");
    assert_contains(lines.at[1], "-07-15T14:");
    assert_contains(lines.at[1], "+02:00 INFO");
}

static const char *shown_on_a_terminal(void)
{
    const int master = posix_openpt(O_RDWR | O_NOCTTY);
    require(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0, "a pseudo-terminal");
    const int keep_open = open(ptsname(master), O_RDWR | O_NOCTTY);
    open_log("file=%s " STEADY, ptsname(master));
    CROSSLOG_WARN("careful");
    assert_ok(crosslog_close());

    char *const line = lasting(256);
    for (size_t size = 0; !strchr(line, '\n'); size++)
        MUST(size < 255 && read(master, line + size, 1) == 1);
    close(keep_open);
    close(master);
    return line;
}

Test(layout, a_terminal_gets_colour_unless_no_color_is_set)
{
    cr_assert_str_eq(shown_on_a_terminal(), "\033[33mWARN\033[0m  careful\r\n");
    setenv("NO_COLOR", "1", 1);
    cr_assert_str_eq(shown_on_a_terminal(), "WARN  careful\r\n");
}
