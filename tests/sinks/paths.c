/* Paths that are missing, or that stand for a stream or a device. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sinks/helpers.h"

Test(paths, missing_directories_are_made_at_open_and_again_later)
{
    umask(0);
    const char *const path = temp_path("var/log/app.log");
    open_log("file=%s format=raw", path);
    struct stat status;
    cr_assert(stat(temp_path("var"), &status) == 0 && (status.st_mode & 0777) == 0755);
    remove_tree(temp_path("var"));
    CROSSLOG_INFO("deleted");
    assert_ok(crosslog_flush(-1));
    cr_assert_eq(rename(temp_path("var"), temp_path("old")), 0);
    CROSSLOG_INFO("renamed");
    assert_ok(crosslog_flush(-1));
    cr_assert_str_eq(read_file(temp_path("old/log/app.log"), NULL), "deleted\n");
    cr_assert_str_eq(read_file(path, NULL), "renamed\n");
}

/* Stdout is a socket, which no path can open. */
static int log_through(void *settings)
{
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && dup2(ends[1], STDOUT_FILENO) > 0);
    setenv("CROSSLOG", settings, 1);
    open_log("format=raw rotate=1M every=daily keep=7d max_total=1G file_mode=0600");
    CROSSLOG_INFO("line");
    MUST(crosslog_close() == 0);
    char text[100] = "";
    recv(ends[0], text, sizeof text - 1, MSG_DONTWAIT);
    fputs(text, stderr);
    return 0;
}

Test(paths, other_names_for_stdout_and_devices_override_a_rotating_file)
{
    cr_assert_eq(symlink("/dev/null", temp_path("null")), 0);
    const char *const cases[][2] = {
        {"stdout", "line\n"},          {"/dev/stdout", "line\n"}, {"/dev/fd/1", "line\n"},
        {"/proc/self/fd/1", "line\n"}, {"/dev/stderr", "line\n"}, {"/dev/null", ""},
        {temp_path("null"), ""},       {make_pipe()->path, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct child child = run_child(log_through, text_of("file=%s", cases[i][0]));
        assert_exited(child, 0);
        cr_assert_str_eq(child.err, cases[i][1], "%s: %s", cases[i][0], child.err);
        cr_assert_neq(access(log_path(), F_OK), 0, "%s", cases[i][0]);
    }
}

Test(paths, a_log_that_is_linked_to_stdout_is_not_rotated)
{
    cr_assert_eq(symlink("/dev/stdout", log_path()), 0);
    const struct child child = run_child(log_through, text_of("level=info"));
    assert_exited(child, 0);
    cr_assert_str_eq(child.err, "line\n");
}
