/* The real logrotate, with the snippet of docs/operations.md. */
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "defaults/state.h"
#include "sinks/helpers.h"

static void run_logrotate(const char *more)
{
    const char *const text =
        replace(snippet("operations.md", "logrotate"), "/var/log/app/app.log", log_path());
    const char *const path = temp_path("logrotate.conf");
    write_file(path, replace(text, "}", text_of("%s\n}", more)));
    chmod(path, 0600);
    assert_exited(run_program(ARGV("logrotate", "--force", "--state", temp_path("state"), path)),
                  0);
}

Test(logrotate, the_documented_snippet_needs_no_signal)
{
    require_daemon("logrotate");
    open_log("flush=1ms");
    long logged = 0;
    for (int round = 0; round < 3; round++) {
        for (; size_of(log_path()) == 0; logged++) {
            log_range(0, logged, logged + 1, 40);
            assert_ok(crosslog_flush(-1));
        }
        if (round < 2)
            run_logrotate("");
    }
    assert_ok(crosslog_close());
    assert_exited(run_program(ARGV("gunzip", temp_path("test.log.2.gz"))), 0);
    struct tally_builder *const builder = start_tally(1);
    tally_expect(builder, 0, logged);
    tally_add_file(builder, temp_path("test.log.2"));
    tally_add_file(builder, temp_path("test.log.1"));
    tally_add_file(builder, log_path());
    assert_complete(finish_tally(builder));
}

Test(logrotate, sighup_switches_at_once)
{
    require_daemon("logrotate");
    reopen_on_sighup();
    open_log("mode=unbuffered format=raw");
    CROSSLOG_INFO("old");
    run_logrotate(text_of("postrotate\nkill -HUP %d\nendscript", getpid()));
    cr_assert(EVENTUALLY(got_sighup()));
    CROSSLOG_INFO("new");
    cr_assert_str_eq(read_file(temp_path("test.log.1"), NULL), "old\n");
    cr_assert_str_eq(read_file(log_path(), NULL), "new\n");
}

Test(logrotate, copytruncate_leaves_no_nul_bytes)
{
    require_daemon("logrotate");
    open_log("mode=unbuffered format=raw");
    CROSSLOG_INFO("old");
    run_logrotate("copytruncate");
    CROSSLOG_INFO("new");
    cr_assert_str_eq(read_file(temp_path("test.log.1"), NULL), "old\n");
    cr_assert_str_eq(read_file(log_path(), NULL), "new\n");
}

Test(logrotate, nor_on_a_stderr_that_the_shell_redirected)
{
    require_daemon("logrotate");
    cr_assert_eq(rename(capture_stderr(), log_path()), 0);
    open_log("file=stderr mode=unbuffered format=raw");
    CROSSLOG_INFO("old");
    run_logrotate("copytruncate");
    CROSSLOG_INFO("new");
    cr_assert_eq(size_of(log_path()), strlen("new\n"));
}

static int log_as_a_service(void *progress)
{
    open_log("mode=unbuffered format=raw");
    MUST(setuid(65534) == 0);
    for (long round = 0; round < 3; round++) {
        MUST(EVENTUALLY(*(atomic_long *)progress == round));
        CROSSLOG_INFO("%ld", round);
    }
    return 0;
}

Test(logrotate, the_snippet_works_where_the_service_cannot_write_the_directory)
{
    require_daemon("logrotate");
    require_root();
    write_file(log_path(), "");
    cr_assert(chown(log_path(), 65534, 65534) == 0 && chmod(temp_dir(), 0755) == 0);
    atomic_long *const progress = shared_counter();
    const struct child service = start_child(log_as_a_service, progress);
    for (; *progress < 2; ++*progress) {
        cr_assert(EVENTUALLY(size_of(log_path()) > 0));
        run_logrotate("");
    }
    assert_exited(finish_child(service), 0);
    cr_assert_str_eq(read_file(temp_path("test.log.1"), NULL), "1\n");
    cr_assert_str_eq(read_file(log_path(), NULL), "2\n");
}
