/* A mistake in the variable costs its own pair, and nothing else. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "defaults/state.h"

static int log_at_debug(void *settings)
{
    open_quiet(settings);
    CROSSLOG_DEBUG("detail");
    return 0;
}

Test(environment, a_mistake_is_left_out_and_named_in_the_log_and_on_stderr)
{
    static const struct {
        const char *mistake, *complaint;
        size_t count;
    } cases[] = {
        {"format=jsno", "Did you mean json?", 1},
        {"colour_scheme=dark", "colour_scheme", 1},
        {"verbose", "\"verbose\" is not one", 1},
        {"env=OTHER", "Only the program", 1},
        {"name='unclosed", "no closing quote", 1},
        {"keep=3", "works only with rotation", 1},
        {"pattern={mesage}", "mesage", 1},
        {"file=/dev/null/directory/a.log", "/dev/null/directory/a.log", 1},
        {"spool=/dev/null/directory", "/dev/null/directory", 1},
        {"flush=fast memory=lots", "cannot be", 2},
        {"file=/dev/null/a.log spool=/dev/null/b keep=1", "ignoring the setting", 3},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        unlink(log_path());
        setenv("CROSSLOG", text_of("pid=on %s level=debug", cases[i].mistake), 1);
        const struct child child = run_child(log_at_debug, text_of("%s", file_setting()));
        assert_exited(child, 0);
        const struct lines lines = read_lines(log_path());
        cr_assert(lines.count == cases[i].count + 1, "%s: %s", cases[i].mistake, child.err);
        assert_contains(lines.at[cases[i].count], "detail");
        assert_contains(lines.at[cases[i].count], text_of("%d", child.pid));
        cr_assert_eq(count_containing(lines, "variable CROSSLOG"), cases[i].count);
        cr_assert_eq(count_containing(lines, cases[i].complaint), cases[i].count, "%s", child.err);
        cr_assert_eq(count_containing(split_lines(child.err), cases[i].complaint), cases[i].count);
    }
}

Test(environment, a_log_on_stderr_has_the_complaint_once_under_the_variables_own_name)
{
    setenv("SHOP_LOG", "level=loud", 1);
    const struct lines lines = split_lines(run_child(log_at_debug, text_of("env=SHOP_LOG")).err);
    cr_assert_eq(lines.count, 1);
    assert_contains(lines.at[0], "variable SHOP_LOG");
}

Test(environment, a_mistake_of_the_programs_still_fails_open)
{
    setenv("CROSSLOG", "level=loud rotate=1M", 1);
    cr_assert_eq(crosslog_open("format=jsno"), -EINVAL);
    assert_contains(crosslog_error(), "jsno");
    cr_assert_eq(crosslog_open("file=/dev/null/a.log"), -ENOTDIR);
    assert_contains(crosslog_error(), "/dev/null/a.log");
}
