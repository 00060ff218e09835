/* Changing and removing added sinks and callbacks. */
#include <errno.h>
#include <unistd.h>

#include "sinks/helpers.h"

static void count_line(void *count, enum crosslog_level level, const char *line, size_t length)
{
    (void)level, (void)line, (void)length;
    ++*(atomic_long *)count;
}

Test(added, a_sink_changes_and_goes_and_the_others_stay)
{
    const char *const first = temp_path("first.log");
    const char *const last = temp_path("last.log");
    assert_ok(crosslog_add_sink(text_of("id=errors file=%s level=error format=raw", first)));
    assert_ok(crosslog_add_sink(text_of("file=%s format=raw", last)));
    open_log("format=raw flush=1h");
    const size_t descriptors = count_descriptors(getpid());
    CROSSLOG_INFO("a");
    assert_ok(crosslog_reconfigure_sink("errors", "level=debug"));
    CROSSLOG_DEBUG("b");
    assert_ok(crosslog_remove_sink("Errors"));
    cr_assert_not(crosslog_enabled(NULL, CROSSLOG_LEVEL_DEBUG));
    cr_assert_eq(count_descriptors(getpid()), descriptors - 1);
    CROSSLOG_ERROR("c");
    assert_ok(crosslog_close());
    cr_assert_str_eq(read_file(first, NULL), "b\n");
    cr_assert_str_eq(read_file(log_path(), NULL), "a\nc\n");
    cr_assert_str_eq(read_file(last, NULL), "a\nc\n");
    assert_balanced(log_stats());
}

Test(added, mistakes_are_named_and_change_nothing)
{
    atomic_long count = 0;
    assert_ok(crosslog_add_callback("id=ui level=warn", count_line, &count));
    assert_ok(crosslog_add_sink("file=none"));
    cr_assert_eq(crosslog_open("id=main"), -EINVAL);
    open_log("level=info");
    cr_assert_eq(crosslog_add_sink("id=ui"), -EEXIST);
    cr_assert_eq(crosslog_remove_sink("gui"), -ENOENT);
    assert_contains(crosslog_error(), "\"gui\"");
    cr_assert_eq(crosslog_remove_sink(NULL), -ENOENT);
    cr_assert_eq(crosslog_reconfigure_sink("ui", "level=info file=stderr"), -EINVAL);
    cr_assert_eq(crosslog_reconfigure_sink("ui", "level=info mode=loop"), -EINVAL);
    CROSSLOG_INFO("below");
    CROSSLOG_WARN("taken");
    assert_ok(crosslog_close());
    cr_assert_eq(count, 1);
}

Test(added, they_can_be_changed_before_open_and_get_new_fields)
{
    const char *const other = temp_path("other.log");
    assert_ok(crosslog_add_sink("id=gone file=/dev/null/a.log"));
    assert_ok(crosslog_add_sink("id=other pattern='{message} {fields}'"));
    assert_ok(crosslog_remove_sink("gone"));
    assert_ok(crosslog_reconfigure_sink("other", text_of("file=%s", other)));
    open_log("field.a=1");
    assert_ok(crosslog_reconfigure("field.b=2"));
    CROSSLOG_INFO("line");
    assert_ok(crosslog_close());
    cr_assert_str_eq(read_file(other, NULL), "line a=1 b=2\n");
}

static atomic_bool is_over;

static void log_until_over(int writer, void *unused)
{
    (void)unused;
    for (long number = 0; !is_over; number++) {
        log_range(writer, number, number + 1, 10);
        if (number % 100 == 0)
            sleep_ms(1);
    }
}

Test(added, a_callback_is_not_called_after_its_removal)
{
    enum { ROUNDS = 40 };
    static atomic_long counts[ROUNDS];
    long at_removal[ROUNDS];
    open_log("mode=auto flush=1ms");
    struct team *const team = start_team(2, log_until_over, NULL);
    for (int i = 0; i < ROUNDS; i++) {
        assert_ok(crosslog_add_callback("id=ui", count_line, &counts[i]));
        cr_assert(EVENTUALLY(counts[i] > 0));
        assert_ok(crosslog_remove_sink("ui"));
        at_removal[i] = counts[i];
    }
    is_over = true;
    join_team(team);
    assert_ok(crosslog_close());
    for (int i = 0; i < ROUNDS; i++)
        cr_assert_eq(counts[i], at_removal[i]);
    assert_complete(tally_file(log_path(), 2, 1));
}

Test(added, what_a_removed_sink_never_took_is_counted_and_said)
{
    capture_stderr();
    open_log("level=info");
    assert_ok(crosslog_add_sink(text_of("id=remote syslog=unix:%s", temp_path("nobody"))));
    log_range(0, 0, 3, 10);
    assert_ok(crosslog_remove_sink("remote"));
    assert_contains(read_file(log_path(), NULL), "lost 3 lines for the collector at");
    cr_assert_eq(log_stats().lost_stalled, 3);
    assert_balanced(log_stats());
}
