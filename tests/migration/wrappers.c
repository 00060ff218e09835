/* What a program's own log macro or function calls. */
#include <errno.h>

#include "fields/expect.h"

#define DEBUG 1
#define ERROR (-1)
#define APP_LOG(level, ...) CROSSLOG_AT(&net, level, __VA_ARGS__)

static struct crosslog_logger net = CROSSLOG_LOGGER("net");

Test(wrappers, one_site_logs_at_each_level_that_it_is_given)
{
    open_log(STEADY "level=debug mode=loop");
    int evaluated = 0;
    for (int round = 0; round < 3; round++)
        for (int level = -2; level < 9;)
            APP_LOG(level++, "%d", evaluated++);
    const struct lines lines = logged_lines();
    cr_assert(lines.count == 15 && evaluated == 15);
    static const char *const names[] = {"DEBUG", "INFO ", "WARN ", "ERROR", "FATAL"};
    for (size_t i = 0; i < lines.count; i++)
        cr_assert_str_eq(lines.at[i], text_of("%s net: %zu", names[i % 5], i));
}

Test(wrappers, the_location_is_the_callers)
{
    open_log("pattern='{function}:{line} {message}'");
    const int line = __LINE__ + APP_LOG(CROSSLOG_LEVEL_ERROR, "here") - 1;
    assert_log(text_of("%s:%d here\n", __func__, line));
}

static void log_at_every_level(int number, void *unused)
{
    (void)unused;
    for (int i = 0; i < 300; i++)
        APP_LOG((number + i) % 3, "%d", (number + i) % 3);
}

Test(wrappers, threads_can_race_to_a_new_site)
{
    open_log(STEADY "level=trace");
    run_team(6, log_at_every_level, NULL);
    const struct lines lines = logged_lines();
    cr_assert(count_containing(lines, "TRACE net: 0") == 600 &&
              count_containing(lines, "DEBUG net: 1") == 600 &&
              count_containing(lines, "INFO  net: 2") == 600);
}

Test(wrappers, an_array_of_fields_has_any_length)
{
    enum { MOST = 200 };
    struct crosslog_field fields[MOST] = {{0}};
    const char *expected[MOST + 1] = {"INFO  net: line"};
    open_log(STEADY "mode=loop");
    crosslog_log_with(&net, CROSSLOG_LEVEL_INFO, NULL, 0, "%s", "line");
    for (int count = 1; count <= MOST; count++) {
        const bool is_zeroed = count % 10 == 0;
        if (!is_zeroed)
            fields[count - 1] = crosslog_int(text_of("k%d", count), count);
        expected[count] = is_zeroed ? expected[count - 1]
                                    : text_of("%s k%d=%d", expected[count - 1], count, count);
        errno = EDOM;
        crosslog_log_with(&net, CROSSLOG_LEVEL_INFO, fields, (size_t)count, "%s", "line");
        MUST(errno == EDOM);
    }
    crosslog_log_with(&net, CROSSLOG_LEVEL_DEBUG, fields, 1, "hidden");
    const struct lines lines = logged_lines();
    cr_assert_eq(lines.count, MOST + 1);
    for (size_t i = 0; i < lines.count; i++)
        cr_assert_str_eq(lines.at[i], expected[i]);
}

PRINTF_LIKE(2, 3) static void wrapper(const struct crosslog_field *field, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    if (field)
        crosslog_vlog_with(NULL, CROSSLOG_LEVEL_INFO, "app.c", 7, NULL, field, 1, format, values);
    else
        crosslog_vlog(NULL, CROSSLOG_LEVEL_INFO, "app.c", 7, NULL, format, values);
    va_end(values);
}

Test(wrappers, one_place_logs_with_fields_and_without)
{
    open_log("pattern='{file}:{line} {message} {fields}' mode=loop");
    const struct crosslog_field field = crosslog_bool("tls", true);
    for (int i = 0; i < 6; i++)
        wrapper(i % 2 ? &field : NULL, "%d", i);
    assert_log("app.c:7 0\napp.c:7 1 tls=true\napp.c:7 2\napp.c:7 3 tls=true\napp.c:7 4\napp.c:7 5 "
               "tls=true\n");
}
