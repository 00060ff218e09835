/* crosslog_reconfigure(), beside threads that log and sinks that take nothing. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "defaults/state.h"
#include "os/hooks.h"
#include "sinks/helpers.h"

static struct crosslog_logger net = CROSSLOG_LOGGER("net");

static const char *flushed(const char *path)
{
    assert_ok(crosslog_flush(-1));
    return read_file(path, NULL);
}

/* With no limit, writers that outrun a slow drain would make millions of lines to check. */
enum { FILES = 30, LINES_A_CHANGE = 500 };

static atomic_bool is_over;
static atomic_long logged[WRITERS];
static atomic_long allowed;

static void log_until_over(int writer, void *unused)
{
    (void)unused;
    for (; !is_over; sleep_ms(1))
        for (int i = 0; i < 100 && logged[writer] < allowed; i++, logged[writer]++)
            log_range(writer, logged[writer], logged[writer] + 1, 20);
}

static const char *numbered_file(int number)
{
    return temp_path(text_of("%d.log", number));
}

static void change_files_under_load(const char *mode)
{
    const char *const stray = capture_stderr();
    open_log("file=%s mode=%s", numbered_file(0), mode);
    struct team *const team = start_team(WRITERS, log_until_over, NULL);
    for (int i = 1; i < FILES; i++) {
        const long before = logged[i % WRITERS];
        allowed += LINES_A_CHANGE;
        cr_assert(EVENTUALLY(logged[i % WRITERS] > before + 1));
        assert_ok(crosslog_reconfigure(
            text_of("file=%s format=%s", numbered_file(i), i % 2 ? "json" : "text")));
    }
    is_over = true;
    join_team(team);
    assert_ok(crosslog_close());

    struct tally_builder *const builder = start_tally(WRITERS);
    for (int writer = 0; writer < WRITERS; writer++)
        tally_expect(builder, writer, logged[writer]);
    for (int i = 0; i < FILES; i++) {
        const struct lines lines = read_lines(numbered_file(i));
        cr_assert(lines.count > 0 || i == FILES - 1);
        cr_assert_eq(count_containing(lines, "{\"time\""), i % 2 ? lines.count : 0);
        tally_add_file(builder, numbered_file(i));
    }
    assert_complete(finish_tally(builder));
    assert_balanced(log_stats());
    cr_assert_eq(size_of(stray), 0);
}

Test(reconfigure, each_line_goes_once_with_the_defaults)
{
    change_files_under_load("auto");
}

Test(reconfigure, each_line_goes_once_in_the_background)
{
    change_files_under_load("background");
}

Test(reconfigure, each_line_goes_once_when_callers_write)
{
    change_files_under_load("buffered");
}

Test(reconfigure, earlier_lines_keep_the_old_format_and_other_keys_stay)
{
    open_log("pattern='{level}{message} {fields}' flush=1h level.net=debug");
    CROSSLOG_INFO("a");
    assert_ok(crosslog_reconfigure("format=raw"));
    CROSSLOG_LOG(&net, DEBUG, "b");
    assert_ok(crosslog_reconfigure("format=text field.app=shop level=warn"));
    CROSSLOG_INFO("hidden");
    CROSSLOG_WARN("c");
    cr_assert_str_eq(flushed(log_path()), "INFOa\nb\nWARNc app=shop\n");
}

Test(reconfigure, a_failure_changes_nothing)
{
    static const struct {
        const char *settings;
        int error;
        const char *cause;
    } cases[] = {
        {"rotate=lots", -EINVAL, "lots"},
        {"banana=1", -EINVAL, "banana"},
        {"format=json pattern={message}", -EINVAL, "format=text"},
        {"format=text pattern={mesage}", -EINVAL, "mesage"},
        {"mode=loop memory=8M", -EBUSY, "mode, memory"},
        {"file=/dev/null/a.log", -ENOTDIR, "/dev/null/a.log"},
        {"file=stderr keep=3", -EINVAL, "rotation"},
    };
    cr_assert_eq(crosslog_reconfigure("level=debug"), -EINVAL);
    open_log("format=raw");
    const size_t descriptors = count_descriptors(getpid());
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_eq(crosslog_reconfigure(text_of("level=debug %s", cases[i].settings)),
                     cases[i].error, "%s", cases[i].settings);
        assert_contains(crosslog_error(), cases[i].cause);
    }
    cr_assert_lt(
        crosslog_reconfigure(text_of("file=%s format=text pattern={x}", temp_path("new/a"))), 0);
    cr_assert_eq(crosslog_reconfigure(text_of("file=%s", temp_path("~/a"))), -ENOENT);
    cr_assert(access(temp_path("new"), F_OK) < 0 && access(temp_path("~"), F_OK) < 0);
    assert_ok(crosslog_reconfigure("mode=background source=off"));
    cr_assert_eq(count_descriptors(getpid()), descriptors);
    CROSSLOG_DEBUG("hidden");
    CROSSLOG_INFO("as before");
    cr_assert_str_eq(flushed(log_path()), "as before\n");
}

static long calls_left;

static int fail_one_call(const char *call)
{
    return calls_left-- != 0 ? 0 : strstr(call, "alloc") || strstr(call, "mmap") ? ENOMEM : EIO;
}

Test(reconfigure, it_is_all_or_nothing_whichever_call_fails)
{
    capture_stderr();
    const char *const other = temp_path("other.log");
    const size_t descriptors = count_descriptors(getpid());
    for (long failing = 0; calls_left <= 0; failing++) {
        assert_ok(crosslog_add_sink(text_of("file=%s", temp_path("added.log"))));
        open_log("mode=unbuffered format=raw spool=none");
        calls_left = failing;
        xl_hooks.fault = fail_one_call;
        const int error =
            crosslog_reconfigure(text_of("file=%s rotate=1M level=debug field.a=1", other));
        remove_hooks();
        CROSSLOG_DEBUG("debug");
        CROSSLOG_INFO("info");
        crosslog_close();
        assert_contains(read_file(error ? log_path() : other, NULL),
                        error ? "info" : "debug\ninfo");
        cr_assert_str_eq(read_file(log_path(), NULL), error ? "info\n" : "");
        cr_assert_eq(count_descriptors(getpid()), descriptors);
        unlink(log_path());
        unlink(other);
    }
}

Test(reconfigure, a_level_from_crosslog_set_stays_unless_the_call_names_it)
{
    open_log("level=warn");
    assert_ok(crosslog_set("level", "debug"));
    assert_ok(crosslog_reconfigure("format=json"));
    cr_assert(crosslog_enabled(NULL, CROSSLOG_LEVEL_DEBUG));
    assert_ok(crosslog_reconfigure("level=warn"));
    cr_assert_not(crosslog_enabled(NULL, CROSSLOG_LEVEL_INFO));
}

Test(reconfigure, the_environment_still_overrides_it)
{
    setenv("CROSSLOG", "format=raw", 1);
    open_log("level=info");
    unsetenv("CROSSLOG");
    assert_ok(crosslog_reconfigure("format=json level=debug"));
    CROSSLOG_DEBUG("plain");
    cr_assert_str_eq(flushed(log_path()), "plain\n");
}

Test(reconfigure, rotation_starts_lapses_with_its_file_and_comes_back)
{
    capture_stderr();
    open_log("format=raw");
    assert_ok(crosslog_reconfigure("rotate=1K keep=1"));
    assert_ok(crosslog_reconfigure("file=stderr"));
    assert_ok(crosslog_reconfigure(file_setting()));
    log_range(0, 0, 100, 40);
    assert_ok(crosslog_close());
    cr_assert_eq(log_files().count, 2);
    cr_assert_leq(size_of(log_path()), 1024);
}

Test(reconfigure, a_shorter_flush_applies_to_lines_that_wait)
{
    open_log("flush=1h");
    CROSSLOG_INFO("first");
    assert_ok(crosslog_flush(-1));
    assert_ok(crosslog_reconfigure("flush=1ms"));
    CROSSLOG_INFO("second");
    cr_assert(EVENTUALLY(count_lines(log_path()) == 2));
}

Test(reconfigure, a_relative_path_starts_where_open_was_called)
{
    cr_assert_eq(chdir(temp_dir()), 0);
    open_log("file=test.log");
    cr_assert(mkdir("elsewhere", 0700) == 0 && chdir("elsewhere") == 0);
    assert_ok(crosslog_reconfigure("format=raw"));
    CROSSLOG_INFO("here");
    cr_assert_str_eq(flushed(log_path()), "here\n");
}

static int change_format_without_privileges(void *unused)
{
    (void)unused;
    open_log("file_mode=0600");
    MUST(setuid(65534) == 0 && crosslog_reconfigure("format=raw") == 0);
    CROSSLOG_INFO("still open");
    return crosslog_close();
}

Test(reconfigure, a_file_that_cannot_be_opened_again_is_kept)
{
    require_root();
    assert_exited(run_child(change_format_without_privileges, NULL), 0);
    cr_assert_str_eq(read_file(log_path(), NULL), "still open\n");
}

Test(reconfigure, a_stream_that_is_no_longer_a_sink_is_let_go)
{
    capture_stderr();
    open_log("file=stderr flush=1h");
    const size_t descriptors = count_descriptors(getpid());
    CROSSLOG_INFO("held");
    assert_ok(crosslog_reconfigure("file=none"));
    CROSSLOG_INFO("nowhere");
    cr_assert_eq(count_descriptors(getpid()), descriptors);
}

Test(reconfigure, a_stalled_pipe_hands_its_lines_to_the_new_file)
{
    struct test_pipe *const pipe = make_pipe();
    open_log("file=%s", pipe->path);
    log_range(0, 0, 5000, 40);
    assert_ok(crosslog_reconfigure(file_setting()));
    log_range(0, 5000, 6000, 40);
    assert_ok(crosslog_close());
    start_reading(pipe, 0);
    struct tally_builder *const builder = start_tally(1);
    tally_expect(builder, 0, 6000);
    tally_add_file(builder, finish_reading(pipe));
    tally_add_file(builder, log_path());
    assert_complete(finish_tally(builder));
    assert_balanced(log_stats());
}

Test(reconfigure, a_line_that_is_half_in_a_pipe_is_finished_there)
{
    struct test_pipe *const pipe = make_pipe();
    open_log("file=%s", pipe->path);
    log_range(0, 0, 3, 10000);
    assert_ok(crosslog_reconfigure("format=json"));
    log_range(0, 3, 5, 10000);
    start_reading(pipe, 0);
    assert_ok(crosslog_close());
    assert_complete(tally_file(finish_reading(pipe), 1, 5));
}

static void log_to_a_collector_that_is_down(void)
{
    capture_stderr();
    open_log("syslog=unix:%s", temp_path("nobody"));
    log_range(0, 0, 5, 40);
    cr_assert_eq(crosslog_flush(-1), -ENOENT);
    cr_assert_eq(count_containing(left_in_shared_memory(false), ".backlog"), 1);
}

Test(reconfigure, a_collector_that_is_down_hands_its_lines_to_the_next)
{
    log_to_a_collector_that_is_down();
    const int listener = listen_at_path(temp_path("socket"));
    assert_ok(crosslog_reconfigure(text_of("syslog=unix:%s", temp_path("socket"))));
    cr_assert_eq(count_containing(left_in_shared_memory(false), ".backlog"), 0);
    crosslog_close();
    copy_connections(listener, log_path());
    assert_complete(tally_file(log_path(), 1, 5));
    cr_assert_eq(count_containing(read_lines(log_path()), "crosslog:"), 0);
}

Test(reconfigure, a_collector_that_stays_keeps_its_connection)
{
    const int listener = listen_at_path(temp_path("socket"));
    open_log("syslog=unix:%s", temp_path("socket"));
    log_range(0, 0, 2, 40);
    cr_assert_eq(unlink(temp_path("socket")), 0);
    assert_ok(crosslog_reconfigure("format=json"));
    log_range(0, 2, 4, 40);
    assert_ok(crosslog_close());
    copy_connections(listener, log_path());
    assert_complete(tally_file(log_path(), 1, 4));
}

Test(reconfigure, lines_that_were_encoded_for_another_format_become_messages)
{
    log_to_a_collector_that_is_down();
    assert_ok(crosslog_reconfigure(text_of("syslog=none %s format=json", file_setting())));
    crosslog_close();
    assert_complete(tally_file(log_path(), 1, 5));
    cr_assert_eq(count_containing(read_lines(log_path()), "\"level\":\"info\""), 5);
    assert_balanced(log_stats());
}

Test(reconfigure, a_journal_that_is_down_hands_over_its_messages)
{
    capture_stderr();
    open_log("file=none journal=%s", temp_path("nobody"));
    CROSSLOG_ERROR("two\nlines");
    assert_ok(crosslog_reconfigure(
        text_of("journal=off %s pattern='{level} {message}'", file_setting())));
    cr_assert_eq(count_lines(log_path()), 1);
    assert_contains(read_file(log_path(), NULL), "ERROR two\\nlines PRIORITY=3 ");
    assert_contains(read_file(log_path(), NULL), " CROSSLOG_TIME=2");
}

static int move_and_get_killed(void *drops_privileges)
{
    open_log("file=%s flush=1h", temp_path("first.log"));
    if (drops_privileges) {
        write_file(log_path(), "");
        MUST(chmod(temp_dir(), 0755) == 0 && chmod(log_path(), 0666) == 0);
        const pid_t worker = fork();
        if (worker > 0)
            return waitpid(worker, NULL, 0) == worker ? raise(SIGKILL) : 1;
        MUST(setuid(65534) == 0);
    }
    MUST(crosslog_reconfigure(file_setting()) == 0);
    log_range(0, 0, 1, 40);
    MUST(crosslog_flush(-1) == 0);
    stop_the_flusher();
    log_range(0, 1, 10, 40);
    return raise(SIGKILL);
}

Test(reconfigure, the_spool_follows_the_destination)
{
    assert_killed(run_child(move_and_get_killed, NULL), SIGKILL);
    open_log("file=%s", temp_path("first.log"));
    cr_assert_eq(count_lines(log_path()), 1);
    assert_ok(crosslog_reconfigure(file_setting()));
    assert_complete(tally_file(log_path(), 1, 10));
    cr_assert_eq(size_of(temp_path("first.log")), 0);
}

Test(reconfigure, so_does_that_of_a_worker_without_privileges)
{
    require_root();
    assert_killed(run_child(move_and_get_killed, &(bool){true}), SIGKILL);
    restart(file_setting());
    assert_complete(tally_file(log_path(), 1, 10));
}

static const char *fatal_step;

static void signal_at_step(const char *step)
{
    if (strcmp(step, fatal_step) != 0)
        return;
    log_range(1, 0, 1, 1);
    kill(getpid(), SIGTERM);
}

static int die_while_changing(void *unused)
{
    (void)unused;
    open_log("flush=1h");
    log_range(0, 0, 10, 40);
    xl_hooks.step = signal_at_step;
    crosslog_reconfigure("format=json");
    return 1;
}

Test(reconfigure, a_signal_meanwhile_loses_nothing)
{
    static const char *const steps[] = {"replace: opened", "replace: exchanged"};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        fatal_step = steps[i];
        assert_killed(run_child(die_while_changing, NULL), SIGTERM);
        const struct tally tally = tally_file(log_path(), 2, 1);
        assert_complete(tally);
        cr_assert_eq(tally.seen, 11);
        unlink(log_path());
    }
}
