/* Call sites in great numbers, and formats that are known only at run time. */
#include "core/core.h"

#include "buffer/catalog.h"
#include "buffer/registry.h"
#include "os/hooks.h"
#include "spool/fixture.h"

#include <unistd.h>

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static _Thread_local long slow_calls;

static void count_slow_calls(const char *step)
{
    slow_calls += strcmp(step, "publish: slow path") == 0;
}

static size_t count_sites(void)
{
    struct xl_registry_lock held;
    xl_registry_lock(&held);
    const size_t next = xl_catalog_reserve(0);
    xl_registry_unlock(&held);
    return next - XL_FIRST_SITE;
}

/* Sites as the macro would make them, since a file with so many takes minutes to compile. */
static struct crosslog_site_v2 *make_sites(size_t count)
{
    struct crosslog_site_v2 *const sites = lasting(count * sizeof *sites);
    for (size_t i = 0; i < count; i++)
        sites[i] = (struct crosslog_site_v2){
            .entry = crosslog_log_v2, .line = (int)i, .level = CROSSLOG_LEVEL_INFO};
    return sites;
}

/* `expected` may be NULL. */
static void log_from_each(struct crosslog_site_v2 *sites, size_t count, size_t format_size,
                          FILE *expected)
{
    const char *const formats[] = {text_of("%s%%zx", padding(format_size)),
                                   text_of("%s%%zx", padding(format_size + 1))};
    for (size_t i = 0; i < count; i++) {
        sites[i].entry(&sites[i], &crosslog_root_gate_v2, formats[i % 2], i);
        if (expected)
            fprintf(expected, "%s%zx\n", padding(format_size + i % 2), i);
    }
}

/* Returns how many of the second round's calls were slow. */
static long log_twice_from_new_sites(size_t count, size_t format_size)
{
    open_log("mode=loop format=raw memory=64M");
    FILE *const expected = open_expected();
    struct crosslog_site_v2 *const sites = make_sites(count);
    log_from_each(sites, count, format_size, expected);
    assert_ok(crosslog_flush(-1));
    xl_hooks.step = count_slow_calls;
    log_from_each(sites, count, format_size, expected);
    assert_logged_as(expected);
    return slow_calls;
}

Test(sites, a_hundred_thousand_take_the_fast_path)
{
    cr_assert_lt(log_twice_from_new_sites(100000, 100), 100);
}

Test(sites, more_than_have_numbers_still_log)
{
    cr_assert_geq(log_twice_from_new_sites(XL_SITE_NUMBERS + 100, 0), 100);
}

Test(sites, more_formats_than_the_catalog_holds_still_log)
{
    cr_assert_geq(log_twice_from_new_sites(XL_CATALOG_SIZE / 4000 + 100, 4000), 100);
}

enum { PAST_16_BITS = UINT16_MAX + 1000 };

static int log_from_many_and_die(void *unused)
{
    (void)unused;
    open_spooled("mode=loop format=raw");
    log_from_each(make_sites(PAST_16_BITS), PAST_16_BITS, 0, NULL);
    kill_self();
}

Test(sites, a_high_number_is_stored_as_the_format_says)
{
    const struct xl_record record = xl_record_of(7, 0x2abcd, XL_RECORD_BELOW_ROOT | 40);
    cr_assert(record.ticks == 7 && record.site == 0xabcd && record.size == 0xa028);
    cr_assert_eq(xl_record_site(record), 0x2abcd);
}

Test(sites, lines_of_high_numbers_come_back_from_the_spool)
{
    reset_fixture();
    assert_killed(run_child(log_from_many_and_die, NULL), SIGKILL);
    cr_assert_eq(recover_here("format=raw"), PAST_16_BITS);
    const struct lines lines = read_lines(main_log());
    for (size_t i = 0; i < PAST_16_BITS; i++)
        MUST(strcmp(lines.at[i], text_of("%s%zx", padding(i % 2), i)) == 0);
}

Test(sites, one_with_a_great_many_loggers_names_each_and_is_bounded)
{
    enum { LOGGERS = 3000 };
    open_log("pattern='{logger} {message}'");
    FILE *const expected = open_expected();
    struct crosslog_logger *const loggers = lasting(LOGGERS * sizeof *loggers);
    for (int i = 0; i < 2 * LOGGERS; i++) {
        loggers[i % LOGGERS].name = text_of("l%d", i % LOGGERS);
        CROSSLOG_LOG(&loggers[i % LOGGERS], INFO, "%d", i);
        fprintf(expected, "l%d %d\n", i % LOGGERS, i);
    }
    assert_logged_as(expected);
    cr_assert_leq(count_sites(), 1025);
}

PRINTF_LIKE(6, 7)
static void log_at(struct crosslog_logger *logger, enum crosslog_level level, const char *file,
                   int line, const char *function, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    crosslog_vlog(logger, level, file, line, function, format, values);
    va_end(values);
}

static void log_from_reused_buffers(int writer, void *unused)
{
    (void)unused;
    static struct crosslog_logger loggers[] = {CROSSLOG_LOGGER("a"), CROSSLOG_LOGGER("b")};
    static const char *const texts[] = {"", "x", "y", "xx"};
    uint64_t state = (uint64_t)writer;
    for (int i = 0; i < 5000; i++) {
        char file[8];
        char function[8];
        char format[32];
        const int warns = (int)random_below(&state, 2);
        const int line = (int)random_below(&state, 2);
        const bool takes_number = random_below(&state, 2);
        const char *const text = texts[random_below(&state, 4)];
        struct crosslog_logger *const logger = &loggers[random_below(&state, 2)];
        snprintf(file, sizeof file, "%s", texts[random_below(&state, 4)]);
        snprintf(function, sizeof function, "%s", texts[random_below(&state, 4)]);
        snprintf(format, sizeof format, takes_number ? "%s%%d=%%s" : "%s%%s", text);
        const enum crosslog_level level = warns ? CROSSLOG_LEVEL_WARN : CROSSLOG_LEVEL_INFO;
        /* The message repeats all that the line should show before it. */
        const char *const due =
            text_of("%s|%s|%s|%d|%s|%s%s", warns ? "WARN" : "INFO", logger->name, file, line,
                    function, text, takes_number ? "7" : "");
        if (takes_number)
            log_at(logger, level, file, line, function, format, 7, due);
        else
            log_at(logger, level, file, line, function, format, text_of("=%s", due));
    }
}

TEST_MODES(sites, reused_buffers_never_log_stale_text)
{
    open_log("mode=%s pattern='{level}|{logger}|{file}|{line}|{function}|{message}'", mode);
    run_team(3, log_from_reused_buffers, NULL);
    const struct lines lines = logged_lines();
    cr_assert_eq(lines.count, 15000);
    for (size_t i = 0; i < lines.count; i++) {
        const size_t half = strcspn(lines.at[i], "=");
        if (strlen(lines.at[i]) != 2 * half + 1 ||
            memcmp(lines.at[i], lines.at[i] + half + 1, half) != 0)
            cr_assert_fail("%s", lines.at[i]);
    }
}

Test(sites, a_format_that_comes_once_gets_none)
{
    open_log("format=raw");
    for (int i = 0; i < 20000; i++)
        crosslog_printf(CROSSLOG_LEVEL_INFO, text_of("message %d of 100%%%%%%s", i), "");
    cr_assert_eq(logged_lines().count, 20000);
    cr_assert_eq(count_sites(), 0);
}

Test(sites, formats_that_keep_changing_are_bounded_and_leave_room_for_others)
{
    open_log("mode=loop format=raw");
    FILE *const expected = open_expected();
    for (int i = 0; i < 20000; i++) {
        static char format[32];
        snprintf(format, sizeof format, "connection %d: %%d", i / 4);
        log_at(NULL, CROSSLOG_LEVEL_INFO, "a.c", 7, "f", format, i);
        fprintf(expected, "connection %d: %d\n", i / 4, i);
    }
    assert_logged_as(expected);
    cr_assert_leq(count_sites(), 1025);

    const size_t before = count_sites();
    for (int i = 0; i < 3; i++)
        log_at(NULL, CROSSLOG_LEVEL_INFO, "b.c", 8, "g", "another %d", i);
    cr_assert_eq(count_sites(), before + 1);
    assert_ok(crosslog_close());
}

Test(sites, a_wrapper_has_one_for_each_of_a_hundred_thousand_places)
{
    enum { PLACES = 100000 };
    open_log("file=/dev/null");
    for (int line = 1; line <= PLACES; line++)
        log_at(NULL, CROSSLOG_LEVEL_INFO, "a.c", line, "f", "line %d", line);
    cr_assert_eq(count_sites(), PLACES);
}
