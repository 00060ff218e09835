/* A thread's context and name. */
#include "fields/expect.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

Test(context, each_line_has_the_context_of_its_moment)
{
    char trace[] = "abc";
    assert_ok(crosslog_push(crosslog_str("trace", trace)));
    trace[0] = '?';
    open_log(STEADY "mode=buffered");
    for (int i = 0; i < 2; i++) {
        assert_ok(crosslog_push(crosslog_int("request", i)));
        CROSSLOG_INFO("inner");
        assert_ok(crosslog_pop());
        crosslog_printf(CROSSLOG_LEVEL_INFO, "outer");
    }
    assert_ok(crosslog_pop());
    CROSSLOG_INFO("none");
    cr_assert_eq(crosslog_pop(), -ENOENT);
    assert_log("INFO  inner trace=abc request=0\nINFO  outer trace=abc\n"
               "INFO  inner trace=abc request=1\nINFO  outer trace=abc\nINFO  none\n");
}

Test(context, a_field_that_does_not_fit_is_left_out_and_still_popped)
{
    open_log(STEADY);
    assert_ok(crosslog_push(crosslog_int("a", 1)));
    cr_assert_eq(crosslog_push(crosslog_str("big", padding(600))), -ENOSPC);
    CROSSLOG_INFO("one");
    assert_ok(crosslog_pop());
    CROSSLOG_INFO("two");
    assert_ok(crosslog_pop());
    CROSSLOG_INFO("three");
    assert_log("INFO  one a=1\nINFO  two a=1\nINFO  three\n");
}

Test(context, holds_32_fields)
{
    open_log(STEADY);
    const char *expected = "INFO  full";
    for (int i = 0; i < 100; i++) {
        cr_assert_eq(crosslog_push(crosslog_int("n", i)), i < 32 ? 0 : -ENOSPC);
        if (i < 32)
            expected = text_of("%s n=%d", expected, i);
    }
    CROSSLOG_INFO("full");
    for (int i = 0; i < 99; i++)
        assert_ok(crosslog_pop());
    CROSSLOG_INFO("last");
    assert_log(text_of("%s\nINFO  last n=0\n", expected));
}

Test(context, a_full_one_goes_with_lines_of_any_size)
{
    open_log(STEADY);
    assert_ok(crosslog_push(crosslog_str("c", padding(500))));
    for (size_t size = 0; size < 10000; size += 97)
        CROSSLOG_INFO("%s.", padding(size));
    const struct lines lines = logged_lines();
    cr_assert_eq(lines.count, 104);
    for (size_t i = 0; i < lines.count; i++)
        MUST(!strcmp(lines.at[i], text_of("INFO  %s. c=%s", padding(i * 97), padding(500))));
}

enum { THREADS = 4, REQUESTS = 1000 };

static void serve_requests(int number, void *context)
{
    (void)context;
    MUST(crosslog_name_thread(text_of("%d", number)) == 0);
    for (int i = 0; i < REQUESTS; i++) {
        MUST(crosslog_push(crosslog_int("id", number * REQUESTS + i)) == 0);
        CROSSLOG_INFO("%d", number * REQUESTS + i);
        MUST(crosslog_pop() == 0);
    }
}

Test(context, threads_do_not_share_it)
{
    open_log("pattern='{message} {thread} {fields}'");
    assert_ok(crosslog_push(crosslog_int("main", 1)));
    run_team(THREADS, serve_requests, NULL);
    const struct lines lines = logged_lines();
    cr_assert_eq(lines.count, THREADS * REQUESTS);
    for (size_t i = 0; i < lines.count; i++) {
        const long id = strtol(lines.at[i], NULL, 10);
        MUST(!strcmp(lines.at[i], text_of("%ld %ld id=%ld", id, id / REQUESTS, id)));
    }
}

static void leave_a_context(int number, void *context)
{
    (void)number;
    (void)context;
    CROSSLOG_INFO("%d", gettid());
    MUST(crosslog_push(crosslog_int("left", 1)) == 0 && crosslog_name_thread("left") == 0);
}

Test(context, a_new_thread_starts_with_no_context_and_its_id_for_a_name)
{
    open_log("pattern='{message} {thread} {fields}'");
    for (size_t i = 0; i < 5; i++) {
        run_team(1, leave_a_context, NULL);
        const char *const line = logged_lines().at[i];
        const long id = strtol(line, NULL, 10);
        cr_assert_str_eq(line, text_of("%ld %ld", id, id));
    }
}

static void log_under_the_kernels_name(int number, void *context)
{
    (void)number;
    (void)context;
    MUST(pthread_setname_np(pthread_self(), "from-pthread") == 0);
    CROSSLOG_INFO("four");
}

Test(context, thread_names)
{
    open_log("pattern='[{thread}] {message}'");
    CROSSLOG_INFO("one");
    assert_ok(crosslog_name_thread(text_of("a\n%s日本", padding(27))));
    CROSSLOG_INFO("two");
    assert_ok(crosslog_name_thread(NULL));
    CROSSLOG_INFO("three");
    assert_ok(crosslog_flush(PATIENCE_MS));
    run_team(1, log_under_the_kernels_name, NULL);
    assert_log(
        text_of("[main] one\n[a\\n%s] two\n[main] three\n[from-pthread] four\n", padding(27)));
}

static void log_the_id(int number, void *context)
{
    (void)number;
    (void)context;
    CROSSLOG_INFO("%d", gettid());
}

static void accept_and_wait(int number, void *context)
{
    MUST(pthread_setname_np(pthread_self(), "acceptor") == 0);
    run_team(1, log_the_id, NULL);
    log_the_id(number, context);
}

static atomic_bool creator_has_ended;

static void log_when_orphaned(int number, void *context)
{
    MUST(EVENTUALLY(creator_has_ended));
    log_the_id(number, context);
}

static void start_and_end(int number, void *team)
{
    MUST(pthread_setname_np(pthread_self(), "starter") == 0);
    log_the_id(number, NULL);
    *(struct team **)team = start_team(1, log_when_orphaned, NULL);
}

Test(context, a_thread_does_not_pass_for_its_creator)
{
    open_log("pattern='{message} {tid} {thread}' mode=unbuffered");
    run_team(1, accept_and_wait, NULL);
    struct team *orphan = NULL;
    run_team(1, start_and_end, &orphan);
    creator_has_ended = true;
    join_team(orphan);

    const struct lines lines = logged_lines();
    cr_assert_eq(lines.count, 4);
    for (size_t i = 0; i < lines.count; i++) {
        const long id = strtol(lines.at[i], NULL, 10);
        cr_assert_str_eq(lines.at[i],
                         text_of("%ld %ld %s%s", id, id, i < 2 ? "acceptor" : "starter",
                                 i == 0 || i == 3 ? text_of(":%ld", id) : ""));
    }
}

/* The encoder caches a context that stays, and treats one that changes as fields. */
static void check_changing_context(const char *settings, const char *before, const char *between,
                                   const char *after)
{
    static const char *expected[600];
    open_log("%s", settings);
    for (int i = 0; i < (int)COUNT_OF(expected); i++) {
        const int request = i / 3 % 7;
        crosslog_push(crosslog_int("id", request));
        CROSSLOG_LOG_WITH(NULL, INFO, (crosslog_int("id", i)), "line");
        crosslog_pop();
        expected[i] = text_of("%s%d%s%d%s", before, request, between, i, after);
    }
    const struct lines lines = logged_lines();
    cr_assert_eq(lines.count, COUNT_OF(expected));
    for (size_t i = 0; i < lines.count; i++)
        assert_contains(text_of("^%s$", lines.at[i]), expected[i]);
}

Test(context, one_that_keeps_changing_in_text)
{
    check_changing_context("mode=loop pattern='<{fields}> {message}'", "^<id=", " id=", "> line$");
}

Test(context, one_that_keeps_changing_in_json)
{
    check_changing_context("mode=loop format=json field.id=0",
                           "\"msg\":\"line\",\"id\":\"0\",\"id_2\":", ",\"id_3\":", "}$");
}

Test(context, one_that_keeps_changing_with_no_buffer)
{
    check_changing_context("mode=unbuffered pattern='<{fields}>{message}'",
                           "^<id=", " id=", ">line$");
}
