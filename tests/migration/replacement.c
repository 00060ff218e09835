/* libcrosslog-syslog.so, beside the C library that it replaces. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "migration/namespace.h"

#define PROGRAMS BUILD_ROOT "/tests/migration/"

static struct child start_preloaded(const char *program, const char *argument)
{
    return start_program(ARGV("env", text_of("LD_PRELOAD=%s", REPLACEMENT), program, argument));
}

static struct child run_preloaded(const char *program, const char *argument)
{
    const struct child child = finish_child(start_preloaded(program, argument));
    assert_exited(child, 0);
    return child;
}

TestSuite(replacement, .init = require_preload);

Test(replacement, with_no_settings_it_sends_what_glibc_does)
{
    static const char *const programs[] = {PROGRAMS "plain", PROGRAMS "fortified"};
    const int collector = enter_private_namespace();
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const struct child original = run_program(ARGV(programs[i]));
        assert_exited(original, 0);
        const char *const expected = received(collector);
        cr_assert_eq(split_lines(expected).count, 6, "%s", expected);

        const struct child replaced = run_preloaded(programs[i], NULL);
        cr_assert_str_eq(received(collector), expected);
        cr_assert_str_eq(replaced.err, original.err);
    }
}

Test(replacement, it_takes_its_settings_from_the_environment)
{
    const int collector = enter_private_namespace();
    setenv("CROSSLOG",
           text_of("file=%s pattern='{level} {logger}: {message}' info second=off", log_path()), 1);
    run_preloaded(PROGRAMS "fortified", NULL);
    cr_assert_str_eq(read_file(log_path(), NULL),
                     "INFO  first d\u00e6mon: notice has 5\nFATAL First d\u00e6mon: own facility\n"
                     "INFO  First d\u00e6mon: a mask is a set\nERROR after closelog\n");
    cr_assert_str_eq(received(collector), "");
}

Test(replacement, settings_with_no_usable_destination_leave_it_as_it_was)
{
    const int collector = enter_private_namespace();
    setenv("CROSSLOG", "fatal file=/dev/null/directory/a.log name=other", 1);
    assert_contains(run_preloaded(PROGRAMS "plain", NULL).err, "/dev/null/directory");
    assert_contains(received(collector), "<16>other[]: own facility\n");
}

Test(replacement, lines_that_an_immediate_exit_leaves_come_back)
{
    enter_private_namespace();
    setenv("CROSSLOG", text_of("file=%s format=raw mode=background flush=1h", log_path()), 1);
    run_preloaded(PROGRAMS "fortified", "burst");
    run_preloaded(PROGRAMS "fortified", NULL);
    const struct lines lines = read_lines(log_path());
    cr_assert_eq(lines.count, 20000 + 1 + 6);
    assert_contains(lines.at[20000], "recovered");
    for (size_t i = 0; i < 20000; i++)
        MUST(strcmp(lines.at[i], text_of("line %zu", i)) == 0);
}

Test(replacement, with_no_settings_an_immediate_exit_leaves_no_line)
{
    struct pollfd collector = {enter_private_namespace(), POLLIN, 0};
    const struct child child = start_preloaded(PROGRAMS "fortified", "burst");
    for (size_t count = 0; count < 20000;) {
        cr_assert_eq(poll(&collector, 1, PATIENCE_MS), 1, "only %zu lines came", count);
        char text[100] = "";
        MUST(read(collector.fd, text, sizeof text - 1) > 0);
        MUST(strcmp(strstr(text, "line"), text_of("line %zu", count++)) == 0);
    }
    assert_exited(finish_child(child), 0);
}

Test(replacement, with_no_settings_and_no_daemon_it_is_as_silent_as_glibc)
{
    enter_private_namespace();
    cr_assert_eq(unlink("/dev/log"), 0);
    cr_assert_str_eq(run_preloaded(PROGRAMS "fortified", NULL).err,
                     run_program(ARGV(PROGRAMS "fortified")).err);
}

Test(replacement, no_line_is_lost_while_the_program_opens_the_log)
{
    enter_private_namespace();
    setenv("CROSSLOG", text_of("file=%s format=raw", log_path()), 1);
    for (int i = 0; i < 10; i++) {
        write_file(log_path(), "");
        const struct child child = run_program(ARGV(PROGRAMS "reopening"));
        assert_exited(child, 0);
        cr_assert_str_eq(child.err, "");
        cr_assert_eq(count_lines(log_path()), strtoul(child.out, NULL, 10));
    }
}

Test(replacement, a_program_that_links_it_can_still_open_the_log)
{
    const int collector = enter_private_namespace();
    const char *const settings =
        text_of("file=%s pattern='{level} {logger}: {message} {fields}'", log_path());
    assert_exited(run_program(ARGV(PROGRAMS "linked", settings)), 0);
    cr_assert_str_eq(received(collector), "<15>linked: early\n");
    cr_assert_str_eq(read_file(log_path(), NULL),
                     "INFO  by a macro set=yes\nWARN  library: by syslog set=yes\n");
}
