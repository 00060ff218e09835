/* The tests that need a program of their own: see programs/, and the examples. */
#include "signals/checks.h"

#include <stdio.h>

#define PROGRAMS BUILD_ROOT "/tests/signals/"

Test(signals, the_portable_deaths_pass)
{
    assert_exited(run_program(ARGV(PROGRAMS "deaths")), 0);
}

static long measure_footprint(const char *what)
{
    if (is_sanitized())
        cr_skip_test("a sanitizer adds memory of its own");
    const struct child program = run_program(ARGV(PROGRAMS "footprint", what));
    assert_exited(program, 0);
    return strtol(program.out, NULL, 10);
}

/* mlockall() locks all of it, and an ordinary user may lock 8 MB. */
Test(signals, the_shared_library_has_under_256_kb_of_writable_segments)
{
    const long size = measure_footprint("segments");
    cr_assert(size > 0 && size < 256 << 10, "it has %ld KB", size >> 10);
}

Test(signals, an_open_log_adds_under_16_mb_of_accessible_address_space)
{
    const long size = measure_footprint("open");
    cr_assert(size > 0 && size < 16 << 20, "it adds %ld KB", size >> 10);
}

static struct child run_poisoned(const char *settings, const char *ending)
{
    enum { TRAPPED = 99 };
    struct child child = run_program(ARGV(PROGRAMS "poisoned", settings, ending));
    if (child.code == TRAPPED) {
        const char *const library = BUILD_ROOT "/lib/libcrosslog.so";
        child.err = text_of("an unsafe call from %s",
                            run_program(ARGV("addr2line", "-fpie", library, child.out)).out);
    }
    return child;
}

static void expect_only_safe_calls(const char *settings)
{
    assert_killed(run_poisoned(settings, "crash"), SIGSEGV);
    assert_killed(run_poisoned(settings, "term"), SIGTERM);
    assert_killed(run_poisoned(settings, "nested"), SIGTERM);
}

Test(signals, signal_paths_call_nothing_unsafe)
{
    expect_only_safe_calls("");
    for (EACH_MODE(fixture)) {
        static const char *const extras[MODES] = {
            "format=json time=local",
            "rotate=16K keep=2 time=local",
            "format=raw every=hourly",
            "clock=system",
        };
        expect_only_safe_calls(fixture_settings(fixture, extras[fixture->mode]));
        expect_only_safe_calls(
            fixture_settings(fixture, text_of("spool='%s.spool'", fixture->path)));
    }
}

Test(signals, an_unsafe_call_on_a_signal_path_would_be_caught)
{
    const char *const settings = fixture_settings(make_fixture(BUFFERED), "");
    assert_contains(run_poisoned(settings, "planted-malloc").err, "an unsafe call");
    assert_contains(run_poisoned(settings, "planted-snprintf").err, "an unsafe call");
}

Test(signals, an_emergency_call_takes_at_most_5_kb_of_stack)
{
#ifndef __OPTIMIZE__
    cr_skip_test("the limit is for optimized builds");
#endif
    if (is_sanitized())
        cr_skip_test("a sanitizer enlarges stack frames");
    const struct child program = run_program(ARGV(PROGRAMS "stack"));
    cr_assert(program.code == 0, "%s\n%s", describe_child(program), program.out);
}

static struct child run_host(const struct fixture *fixture, const char *plugin, const char *ending)
{
    const char *const program = PROGRAMS "host";
    const struct child host = run_program(
        ARGV(program, text_of(PROGRAMS "%s.so", plugin), fixture_settings(fixture, ""), ending));
    cr_assert(count_logged(fixture, "plugin: working on a literal of the plugin's") >= 2, "%s\n%s",
              describe_child(host), describe_fixture(fixture));
    return host;
}

Test(signals, a_plugin_is_unloaded_before_its_lines_are_written)
{
    for (EACH_MODE(fixture)) {
        const struct child host = run_host(fixture, "plugin-shared", "exit");
        assert_exited(host, 0);
        cr_assert_str_eq(host.out, "unloaded\n");
        expect_logged(fixture, "unloading", 1);
    }
    for (EACH_MODE(fixture)) {
        assert_killed(run_host(fixture, "plugin-shared", "abort"), SIGABRT);
        expect_logged(fixture, "SIGABRT", 1);
    }
}

Test(signals, a_plugin_with_the_static_library_inside_may_be_closed)
{
    for (EACH_MODE(fixture)) {
        assert_exited(run_host(fixture, "plugin-static", "exit"), 0);
        expect_logged(fixture, "unloading", 1);
    }
    for (EACH_MODE(fixture)) {
        assert_killed(run_host(fixture, "plugin-static", "abort"), SIGABRT);
        expect_logged(fixture, "SIGABRT", 1);
    }
}

Test(signals, frames_resolve_in_a_plugin_and_in_a_program_at_a_fixed_address)
{
    const struct fixture *const fixture = make_fixture(BACKGROUND);
    assert_killed(run_host(fixture, "plugin-shared", "crash-in-plugin"), SIGSEGV);
    const char *const log = read_file(fixture->path, NULL);
    assert_contains(resolve_frame(log, 0), "plugin_crash at ");
    assert_contains(resolve_frame(log, 1), "main at ");
}

Test(signals, constructors_and_destructors_of_every_kind_log)
{
    static const char *const messages[] = {
        "first constructor",
        "construct global",
        "construct local static",
        "construct thread_local of main",
        "construct thread_local of a worker",
        "destroy thread_local of a worker",
        "key destructor one",
        "key destructor two",
        "destroy thread_local of main",
        "atexit",
        "destroy local static",
        "destroy global",
        "atexit from before open",
        "destructor",
        "last destructor",
    };
    const char *const programs[] = {PROGRAMS "lifespan-shared", PROGRAMS "lifespan-static"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        for (EACH_MODE(fixture)) {
            setenv("CROSSLOG", fixture_settings(fixture, "format=raw"), 1);
            const struct child child = run_program(ARGV(programs[i]));
            assert_exited(child, 0);
            assert_contains(child.err, "] before open\n");
            const struct lines lines = read_lines(fixture->path);
            cr_assert(lines.count == COUNT_OF(messages), "%s", describe_fixture(fixture));
            for (size_t line = 0; line < lines.count; line++)
                cr_assert_str_eq(lines.at[line], messages[line]);
        }
    }
}

static void check_fork_in_exit(const char *moment, const char *action)
{
    static const char *const kinds[] = {"shared", "static"};
    /* The child lacks the threads that hold some of its pointers. */
    setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *const program = text_of(PROGRAMS "exiting-%s", kinds[i]);
        for (EACH_MODE(fixture)) {
            setenv("CROSSLOG", fixture_settings(fixture, ""), 1);
            const struct child parent = run_program(ARGV(program, moment, action));
            cr_assert(parent.code == 0, "%s library: %s\n%s", kinds[i], describe_child(parent),
                      describe_fixture(fixture));
            cr_assert_str_eq(parent.out, "checked\n");
            expect_logged(fixture, "line of the parent", 1);
            expect_logged(fixture, "line of the child", 1);
            expect_logged(fixture, "(SIGSEGV)", strcmp(action, "crash") == 0);
        }
    }
}

Test(signals, a_child_forked_during_the_exit_drain_logs_and_exits)
{
    check_fork_in_exit("during", "log");
}

Test(signals, a_child_forked_during_the_exit_drain_reports_its_crash)
{
    check_fork_in_exit("during", "crash");
}

Test(signals, a_child_forked_during_the_exit_drain_has_its_own_signal_pipe)
{
    check_fork_in_exit("during", "signal");
}

Test(signals, a_child_forked_after_the_exit_drain_logs_and_exits)
{
    check_fork_in_exit("after", "log");
}

Test(signals, a_child_forked_after_the_exit_drain_reports_its_crash)
{
    check_fork_in_exit("after", "crash");
}

Test(signals, a_child_forked_after_the_exit_drain_has_its_own_signal_pipe)
{
    check_fork_in_exit("after", "signal");
}

static int run_crash_example(void *unused)
{
    (void)unused;
    /* A sanitizer's handler would be the previous one, and would have the last word. */
    setenv("ASAN_OPTIONS", "handle_segv=0", 1);
    setenv("UBSAN_OPTIONS", "handle_segv=0", 1);
    return execl(BUILD_ROOT "/examples/crash", "crash", log_path(), NULL);
}

Test(signals, example_crash_keeps_its_last_lines)
{
    const char *const path = log_path();
    assert_killed(run_child(run_crash_example, NULL), SIGSEGV);
    const char *const log = read_file(path, NULL);
    cr_assert_eq(count_containing(split_lines(log), "] order "), 3);
    assert_contains(log, "signal 11 (SIGSEGV)");
    assert_contains(resolve_frame(log, 0), "ship");
}

static bool has_logged(const char *path, const char *part)
{
    return strstr(read_file(path, NULL), part);
}

Test(signals, example_shutdown_reopens_on_sighup_and_ends_on_sigterm)
{
    const struct child server = start_program(ARGV(BUILD_ROOT "/examples/shutdown", log_path()));
    cr_assert(EVENTUALLY(has_logged(log_path(), "serving as process")));
    cr_assert(rename(log_path(), temp_path("old.log")) == 0);
    kill(server.pid, SIGHUP);
    cr_assert(EVENTUALLY(has_logged(log_path(), "reopened")));
    kill(server.pid, SIGTERM);
    assert_exited(finish_child(server), 0);
    cr_assert(has_logged(log_path(), "stopping on signal 15"));
    cr_assert(has_logged(log_path(), "[worker] finished "));
}
