/* Several sinks: who takes which line, and callbacks. */
#include <errno.h>

#include "sink/sink.h"
#include "sinks/helpers.h"

static struct crosslog_logger access_log = CROSSLOG_LOGGER("access");

static const char *add_file(const char *name, const char *settings)
{
    const char *const path = temp_path(name);
    assert_ok(crosslog_add_sink(text_of("file=%s %s", path, settings)));
    return path;
}

Test(routing, each_sink_has_its_own_level_format_and_loggers)
{
    open_log("format=raw loggers=-access");
    const char *const requests = add_file("requests", "format=raw loggers=access");
    const char *const errors = add_file("errors", "format=json level=error");
    const char *const details = add_file("details", "format=raw level=debug");
    CROSSLOG_TRACE("nowhere");
    CROSSLOG_DEBUG("detail");
    CROSSLOG_LOG(&access_log, INFO, "GET /");
    CROSSLOG_ERROR("broken");
    assert_ok(crosslog_flush(-1));

    cr_assert_str_eq(read_file(log_path(), NULL), "broken\n");
    cr_assert_str_eq(read_file(requests, NULL), "GET /\n");
    cr_assert_str_eq(read_file(details, NULL), "detail\nGET /\nbroken\n");
    cr_assert_eq(count_lines(errors), 1);
    assert_contains(read_file(errors, NULL), "\"msg\":\"broken\"");
    cr_assert_eq(log_stats().accepted, 6);
    cr_assert_eq(log_stats().written, 6);
}

/* The first sink takes a run of records in one step, and must stop at a line that is not just its.
 */
Test(routing, lines_among_many_of_the_first_sinks_go_where_they_belong)
{
    open_log("mode=loop format=raw");
    const char *const warnings = add_file("warnings", "format=raw level=warn");
    for (int i = 0; i < 40; i++) {
        if (i == 20)
            assert_ok(crosslog_set("level", "error"));
        CROSSLOG_INFO("info");
        CROSSLOG_WARN("warn");
    }
    cr_assert_eq(logged_lines().count, 40);
    cr_assert_eq(count_lines(warnings), 40);
}

Test(routing, the_longest_name_in_a_list_of_loggers_decides)
{
    static const struct {
        const char *list, *logger;
        bool taken;
    } cases[] = {
        {"net", "net", true},
        {"net", "net.tls", true},
        {"net", "network", false},
        {"net", "", false},
        {"db net", "net", true},
        {"-net", "", true},
        {"-net", "net.tls", false},
        {"-net -db", "db", false},
        {"net -net.tls", "net.tls.alert", false},
        {"-net.tls net", "net.dns", true},
        {"-net net.tls", "net.tls", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_eq(xl_loggers_take(cases[i].list, xl_span_of(cases[i].logger)), cases[i].taken,
                     "loggers=%s, logger %s", cases[i].list, cases[i].logger);
}

/* Each line is the name of its logger. */
static void log_to_loggers_in_mixed_case(void)
{
    static struct crosslog_logger loggers[] = {
        CROSSLOG_LOGGER("Audit"),   CROSSLOG_LOGGER("AUDIT.Login"), CROSSLOG_LOGGER("audit.files"),
        CROSSLOG_LOGGER("Auditor"), CROSSLOG_LOGGER("net"),         CROSSLOG_LOGGER("net.TLS"),
    };
    for (size_t i = 0; i < COUNT_OF(loggers); i++)
        CROSSLOG_LOG(&loggers[i], INFO, "%s", loggers[i].name);
    assert_ok(crosslog_close());
}

static const struct {
    const char *list, *taken;
} lists_in_mixed_case[] = {
    {"Audit", "Audit\nAUDIT.Login\naudit.files\n"},
    {"audit", "Audit\nAUDIT.Login\naudit.files\n"},
    {"aUDIT.LOGIN", "AUDIT.Login\n"},
    {"NET", "net\nnet.TLS\n"},
    {"-Audit", "Auditor\nnet\nnet.TLS\n"},
    {"-audit,-NET.tls", "Auditor\nnet\n"},
    {"AUDIT,-audit.login", "Audit\naudit.files\n"},
    {"-Net,net.tls,auditor", "Auditor\nnet.TLS\n"},
};

static void assert_taken(const char *path, size_t row)
{
    const char *const taken = read_file(path, NULL);
    cr_assert_str_eq(taken, lists_in_mixed_case[row].taken, "loggers=%s took:\n%s",
                     lists_in_mixed_case[row].list, taken);
}

Test(routing, the_first_sink_matches_loggers_in_any_letter_case)
{
    for (size_t row = 0; row < COUNT_OF(lists_in_mixed_case); row++) {
        write_file(log_path(), "");
        open_log("format=raw loggers='%s'", lists_in_mixed_case[row].list);
        log_to_loggers_in_mixed_case();
        assert_taken(log_path(), row);
    }
}

Test(routing, added_sinks_match_loggers_in_any_letter_case)
{
    const char *paths[COUNT_OF(lists_in_mixed_case)];
    open_log("file=none");
    for (size_t row = 0; row < COUNT_OF(paths); row++)
        paths[row] = add_file(text_of("sink-%zu", row),
                              text_of("format=raw loggers='%s'", lists_in_mixed_case[row].list));
    log_to_loggers_in_mixed_case();
    for (size_t row = 0; row < COUNT_OF(paths); row++)
        assert_taken(paths[row], row);
}

Test(routing, a_line_that_no_sink_takes_is_not_accepted)
{
    open_log("loggers=access");
    CROSSLOG_INFO("for nobody");
    cr_assert_eq(logged_lines().count, 0);
    cr_assert_eq(log_stats().accepted, 0);
}

Test(routing, a_sink_that_cannot_be_added_leaves_the_others_alone)
{
    open_log("format=raw");
    cr_assert_eq(crosslog_add_sink("file=/dev/null/no/such"), -ENOTDIR);
    assert_contains(crosslog_error(), "no/such");
    for (int i = 1; i < XL_SINKS; i++)
        assert_ok(crosslog_add_sink("file=/dev/null"));
    cr_assert_lt(crosslog_add_sink("file=/dev/null"), 0);
    assert_contains(crosslog_error(), "16 sinks");
    CROSSLOG_INFO("still here");
    cr_assert_eq(logged_lines().count, 1);
    cr_assert_eq(log_stats().written, XL_SINKS);
}

struct heard {
    char text[256];
    int flush_result;
};

static void hear(void *context, enum crosslog_level level, const char *line, size_t length)
{
    struct heard *const heard = context;
    const size_t used = strlen(heard->text);
    snprintf(heard->text + used, sizeof heard->text - used, "%d:%.*s", level, (int)length, line);
}

Test(callback, gets_whole_lines_with_their_levels)
{
    static struct heard heard;
    open_log("format=raw");
    assert_ok(crosslog_add_callback("format=raw level=warn", hear, &heard));
    CROSSLOG_INFO("one");
    CROSSLOG_WARN("two\nlines");
    CROSSLOG_ERROR("three");
    assert_ok(crosslog_flush(-1));
    cr_assert_str_eq(heard.text, "3:two\\nlines\n4:three\n");
}

static void hear_and_log(void *context, enum crosslog_level level, const char *line, size_t length)
{
    hear(context, level, line, length);
    CROSSLOG_INFO("echo");
    ((struct heard *)context)->flush_result = crosslog_flush(-1);
}

Test(callback, what_it_logs_goes_to_the_other_sinks)
{
    static struct heard heard;
    open_log("format=raw");
    assert_ok(crosslog_add_callback("format=raw", hear_and_log, &heard));
    CROSSLOG_INFO("call");
    assert_ok(crosslog_flush(-1));
    assert_ok(crosslog_close());
    cr_assert_str_eq(heard.text, "2:call\n");
    cr_assert_eq(heard.flush_result, -EDEADLK);
    cr_assert_str_eq(read_file(log_path(), NULL), "call\necho\n");
}

Test(callback, keeps_its_lines_through_an_emergency_flush)
{
    static struct heard heard;
    open_log("format=raw mode=buffered");
    assert_ok(crosslog_add_callback("format=raw", hear, &heard));
    CROSSLOG_INFO("before");
    crosslog_emergency_flush();
    cr_assert_eq(count_lines(log_path()), 1);
    cr_assert_str_empty(heard.text);
    CROSSLOG_INFO("after");
    assert_ok(crosslog_flush(-1));
    cr_assert_str_eq(heard.text, "2:before\n2:after\n");
}
