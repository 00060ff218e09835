/* multiline=split. */
#include <stdlib.h>

#include "fields/expect.h"
#include "sinks/helpers.h"

#define SPLIT STEADY "multiline=split "

static struct crosslog_logger net = CROSSLOG_LOGGER("net");

static void assert_counts_are_lines(void)
{
    const size_t count = logged_lines().count;
    cr_assert(log_stats().accepted == count && log_stats().written == count);
}

Test(split, each_line_has_the_prefix_and_all_but_the_first_the_marker)
{
    static const char *const modes[] = {"auto", "loop", "unbuffered"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        write_file(log_path(), "");
        open_log(SPLIT "mode=%s", modes[i]);
        crosslog_push(crosslog_int("request", 7));
        CROSSLOG_LOG_WITH(&net, WARN, (crosslog_int("n", 1)), "a\r\n%s\n\n\tz\r\n", "b\033\nc");
        crosslog_pop();
        crosslog_write(CROSSLOG_LEVEL_INFO, "one\ntwo", 7);
        crosslog_emergency(CROSSLOG_LEVEL_INFO, "three\n%d", 4);
        assert_log(
            "WARN  net: a request=7 n=1\nWARN  net: | b\\x1b request=7\nWARN  net: | c request=7\n"
            "WARN  net: |  request=7\nWARN  net: | \\tz request=7\n"
            "INFO  one\nINFO  | two\nINFO  three\nINFO  | 4\n");
        assert_counts_are_lines();
        assert_ok(crosslog_close());
    }
}

Test(split, no_message_passes_for_a_continuation_or_for_a_new_entry)
{
    open_log(SPLIT);
    CROSSLOG_INFO("%s", "| forged");
    CROSSLOG_INFO("%s", "|\nERROR forged");
    CROSSLOG_INFO("%s", "|table| a\rb");
    assert_log("INFO  \\x7c forged\nINFO  \\x7c\nINFO  | ERROR forged\nINFO  |table| a\\rb\n");
}

Test(split, a_line_that_repeats_is_split_every_time)
{
    open_log(SPLIT "mode=loop");
    for (int i = 0; i < 500; i++)
        CROSSLOG_INFO("%s", i < 400 ? "plain" : "two\nlines");
    cr_assert_eq(count_containing(logged_lines(), "INFO  | lines"), 100);
}

Test(split, only_the_last_line_has_the_mark_of_a_cut)
{
    open_log(SPLIT "max_line=64");
    CROSSLOG_INFO("first\n%s", padding(100));
    assert_log(text_of("INFO  first\nINFO  | %.58s...[cut]\n", padding(100)));
}

Test(split, json_keeps_a_message_whole)
{
    open_log("format=json multiline=split");
    CROSSLOG_INFO("a\nb");
    assert_contains(whole_log(), "\"msg\":\"a\\nb\"}\n");
}

Test(split, past_its_limits_the_rest_is_escaped_and_nothing_is_lost)
{
    enum { PARTS = 30000, MESSAGES = 40 };
    char *const text = lasting(2 * PARTS);
    for (size_t i = 0; i < PARTS; i++)
        memcpy(text + 2 * i, (char[]){'x', '\n'}, 2);
    for (size_t context = 0; context <= 400; context += 400) {
        write_file(log_path(), "");
        open_log(SPLIT "mode=loop");
        crosslog_push(crosslog_str("c", memset(lasting(context + 1), '\001', context)));
        for (int i = 0; i < MESSAGES; i++)
            crosslog_write(CROSSLOG_LEVEL_INFO, text, 2 * PARTS);
        crosslog_pop();
        size_t found = 0;
        for (const char *at = whole_log(); *at; at++)
            found += at[0] == 'x' && at[1] != '0';
        cr_assert_eq(found, (size_t)PARTS * MESSAGES);
        cr_assert(context ? logged_lines().count < 200 * MESSAGES
                          : logged_lines().count == 1024 * MESSAGES);
        assert_counts_are_lines();
        assert_ok(crosslog_close());
    }
}
