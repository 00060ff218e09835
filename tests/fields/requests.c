/* Contexts that follow a request, and the traceparent header. */
#include "fields/expect.h"

#include <errno.h>

static struct crosslog_context *context_of(int request)
{
    struct crosslog_context *const context = crosslog_context_new();
    struct crosslog_context *const previous = crosslog_context_swap(context);
    MUST(context && crosslog_push(crosslog_int("request", request)) == 0);
    MUST(crosslog_context_swap(previous) == context);
    return context;
}

Test(requests, each_keeps_its_fields_while_others_run)
{
    open_log(STEADY "mode=loop");
    assert_ok(crosslog_push(crosslog_int("own", 1)));
    struct crosslog_context *const first = context_of(1);
    struct crosslog_context *const second = context_of(2);
    cr_assert_null(crosslog_context_swap(first));
    assert_ok(crosslog_push(crosslog_str("user", "alice")));
    CROSSLOG_INFO("a");
    cr_assert_eq(crosslog_context_swap(second), first);
    CROSSLOG_INFO("b");
    assert_ok(crosslog_pop());
    cr_assert_eq(crosslog_pop(), -ENOENT);
    crosslog_context_swap(first);
    crosslog_emergency(CROSSLOG_LEVEL_INFO, "c");
    assert_ok(crosslog_flush(-1));
    crosslog_context_swap(second);
    CROSSLOG_INFO("d");
    crosslog_context_free(first);
    cr_assert_eq(crosslog_context_current(), second);
    crosslog_context_free(second);
    cr_assert_null(crosslog_context_current());
    CROSSLOG_INFO("e");
    assert_log("INFO  a request=1 user=alice\nINFO  b request=2\nINFO  c request=1 user=alice\n"
               "INFO  d\nINFO  e own=1\n");
}

static void work_on(int number, void *context)
{
    (void)number;
    crosslog_context_swap(context);
    CROSSLOG_INFO("worker");
}

static void work_on_nothing(int number, void *unused)
{
    (void)number, (void)unused;
    CROSSLOG_INFO("next");
}

Test(requests, a_copy_goes_to_other_threads_and_not_to_their_successors)
{
    open_log(STEADY);
    assert_ok(crosslog_push(crosslog_int("request", 1)));
    struct crosslog_context *const copy = crosslog_context_copy();
    assert_ok(crosslog_pop());
    run_team(2, work_on, copy);
    crosslog_context_free(copy);
    run_team(1, work_on_nothing, NULL);
    assert_log("INFO  worker request=1\nINFO  worker request=1\nINFO  next\n");
}

static void free_and_reuse(int number, void *context)
{
    (void)number;
    crosslog_context_free(context);
    crosslog_context_free(context_of(2));
}

Test(requests, a_thread_can_still_log_when_another_has_freed_its_context)
{
    open_log(STEADY);
    crosslog_context_swap(context_of(1));
    run_team(1, free_and_reuse, crosslog_context_current());
    CROSSLOG_INFO("late");
    crosslog_context_swap(NULL);
    assert_log("INFO  late request=1\n");
}

#define TRACE_ID "4bf92f3577b34da6a3ce929d0e0e4736"
#define SPAN_ID "00f067aa0ba902b7"

static int log_under(const char *header)
{
    const int result = crosslog_push_traceparent(header, header ? strlen(header) : 55);
    CROSSLOG_INFO("in");
    MUST(crosslog_pop() == 0);
    return result;
}

Test(traceparent, gives_both_ids_for_one_pop)
{
    static const char *const headers[] = {
        "00-" TRACE_ID "-" SPAN_ID "-01",
        " \t00-" TRACE_ID "-" SPAN_ID "-00\r\n",
        "cc-" TRACE_ID "-" SPAN_ID "-ff-what-a-later-version-adds",
    };
    open_log(STEADY);
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        assert_ok(log_under(headers[i]));
        cr_assert_str_eq(logged_lines().at[i], "INFO  in trace_id=" TRACE_ID " span_id=" SPAN_ID);
        cr_assert_eq(crosslog_pop(), -ENOENT);
    }
}

Test(traceparent, a_malformed_one_is_refused_with_the_reason_and_still_popped)
{
    static const struct {
        const char *header, *reason;
    } cases[] = {
        {NULL, "shorter"},
        {"00-" TRACE_ID "-" SPAN_ID "-0", "shorter"},
        {"ff-" TRACE_ID "-" SPAN_ID "-01", "version"},
        {"0x-" TRACE_ID "-" SPAN_ID "-01", "version"},
        {"00-4BF92F3577B34DA6A3CE929D0E0E4736-" SPAN_ID "-01", "trace id"},
        {"00-00000000000000000000000000000000-" SPAN_ID "-01", "trace id"},
        {"00_" TRACE_ID "-" SPAN_ID "-01", "trace id"},
        {"00-" TRACE_ID "-0000000000000000-01", "parent id"},
        {"00-" TRACE_ID "0" SPAN_ID "-01", "parent id"},
        {"00-" TRACE_ID "-" SPAN_ID "001", "flags"},
        {"00-" TRACE_ID "-" SPAN_ID "-0g", "flags"},
        {"00-" TRACE_ID "-" SPAN_ID "-01-more", "goes on"},
        {"01-" TRACE_ID "-" SPAN_ID "-01more", "goes on"},
    };
    open_log(STEADY);
    assert_ok(crosslog_push(crosslog_int("outer", 1)));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_eq(log_under(cases[i].header), -EINVAL, "%s", cases[i].header);
        assert_contains(crosslog_error(), cases[i].reason);
        cr_assert_str_eq(logged_lines().at[i], "INFO  in outer=1");
    }
}

Test(traceparent, without_room_for_both_ids_it_gives_neither)
{
    open_log(STEADY);
    assert_ok(crosslog_push(crosslog_str("c", padding(450))));
    cr_assert_eq(log_under("00-" TRACE_ID "-" SPAN_ID "-01"), -ENOSPC);
    assert_log(text_of("INFO  in c=%s\n", padding(450)));
}
