/* config=: a file of settings, saved in each of the ways that editors and Kubernetes do. */
#include <errno.h>
#include <glob.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "defaults/state.h"
#include "sinks/helpers.h"

static const char *config_path(void)
{
    return temp_path("log.conf");
}

static void open_with_config(const char *text, const char *settings)
{
    if (text)
        write_file(config_path(), text);
    open_log("mode=auto config=%s %s", config_path(), settings);
}

static bool level_is(enum crosslog_level level)
{
    return crosslog_enabled(NULL, level) &&
           (level == CROSSLOG_LEVEL_TRACE || !crosslog_enabled(NULL, level - 1));
}

static size_t times_said(const char *part)
{
    return count_containing(read_lines(log_path()), part);
}

#define assert_said(part)                                                                          \
    cr_assert(EVENTUALLY(times_said(part) > 0), "%s", read_file(log_path(), NULL))

static void rename_over(const char *text)
{
    write_file(temp_path("next"), text);
    MUST(rename(temp_path("next"), config_path()) == 0);
}

Test(config, it_lies_between_the_program_and_the_environment)
{
    setenv("CROSSLOG", text_of("format=raw config=%s", config_path()), 1);
    write_file(config_path(), "\xef\xbb\xbf# Logging\r\nlevel = debug\r\nformat = json");
    open_log("level=error");
    CROSSLOG_DEBUG("plain");
    cr_assert_str_eq(logged_lines().at[0], "plain");
    write_file(config_path(), "level=warn format=text");
    assert_said("level=warn (was debug)");
    cr_assert_eq(times_said("WARN"), 0);
}

Test(config, an_edit_in_place_takes_effect_and_a_removed_key_goes_back)
{
    assert_ok(crosslog_set("level", "warn"));
    open_with_config("level=error", "");
    write_file(config_path(), "level=debug level.net=off rotate=10M field.zone=a flush=2s");
    assert_said("level=debug (was error), level.net=off (was inherit), rotate=10M (was none), "
                "flush=2s (was 50ms), field.zone=a (was unset)");
    cr_assert(level_is(CROSSLOG_LEVEL_DEBUG));
    write_file(config_path(), "# nothing\n");
    assert_said("field.zone unset (was a)");
    cr_assert(level_is(CROSSLOG_LEVEL_WARN));
}

Test(config, a_rename_over_it_moves_the_log)
{
    open_with_config("level=info", "");
    rename_over("level=warn");
    cr_assert(EVENTUALLY(level_is(CROSSLOG_LEVEL_WARN)));
    const char *const other = temp_path("new/other.log");
    rename_over(text_of("file=%s format=json", other));
    cr_assert(EVENTUALLY(count_lines(other) == 1));
    assert_contains(read_file(other, NULL), "format=json (was text)\"}");
}

static void publish_as_kubernetes(int version, const char *text)
{
    const char *const directory = text_of("..%d", version);
    MUST(mkdir(temp_path(directory), 0700) == 0);
    write_file(temp_path(text_of("%s/log.conf", directory)), text);
    MUST(symlink(directory, temp_path("..data_tmp")) == 0);
    MUST(rename(temp_path("..data_tmp"), temp_path("..data")) == 0);
}

Test(config, a_link_on_the_way_to_it_is_swapped)
{
    publish_as_kubernetes(1, "level=warn");
    cr_assert_eq(symlink("..data/log.conf", config_path()), 0);
    open_with_config(NULL, "");
    publish_as_kubernetes(2, "level=debug");
    cr_assert(EVENTUALLY(level_is(CROSSLOG_LEVEL_DEBUG)));
    publish_as_kubernetes(3, "level=error");
    remove_tree(temp_path("..2"));
    cr_assert(EVENTUALLY(level_is(CROSSLOG_LEVEL_ERROR)));
    cr_assert_eq(times_said("ignoring"), 0);
}

Test(config, it_and_its_directory_may_come_late_and_be_replaced)
{
    const char *const complaints = capture_stderr();
    const char *const path = temp_path("etc/app/log.conf");
    open_log("config=%s", path);
    assert_contains(read_file(complaints, NULL), "No such file");
    cr_assert(mkdir(temp_path("etc"), 0700) == 0 && mkdir(temp_path("etc/app"), 0700) == 0);
    write_file(path, "level=debug");
    cr_assert(EVENTUALLY(level_is(CROSSLOG_LEVEL_DEBUG)));
    cr_assert_eq(times_said("No such file"), 1);

    cr_assert_eq(rename(temp_path("etc"), temp_path("old")), 0);
    cr_assert(EVENTUALLY(times_said("No such file") == 2));
    cr_assert(level_is(CROSSLOG_LEVEL_DEBUG));
}

static void write_bytes(const char *bytes, size_t size)
{
    FILE *const file = fopen(config_path(), "we");
    MUST(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

Test(config, a_file_that_cannot_be_used_changes_nothing_and_the_log_says_why)
{
    const char *const cases[][2] = {
        {"level=error\r\n\r\nformat=jsno", "Line 3: The setting \"format\" cannot be \"jsno\""},
        {"level=error file=/dev/null/a.log", "Not a directory"},
        {"level=error config=other", "cannot give"},
        {"", "It is empty"},
        {text_of("level=error #%s", padding(65536)), "more than the 64 KB"},
    };
    open_with_config("level=debug", "");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file(config_path(), cases[i][0]);
        assert_said(cases[i][1]);
    }
    write_bytes("\xff\xfel\0e\0v\0", 8);
    assert_said("not UTF-8");
    cr_assert(mkfifo(temp_path("fifo"), 0600) == 0 &&
              rename(temp_path("fifo"), config_path()) == 0);
    assert_said("not a regular file");
    cr_assert(level_is(CROSSLOG_LEVEL_DEBUG));
    rename_over("level=debug");
    assert_said("no setting changed");
}

Test(config, open_does_without_a_file_that_is_broken)
{
    capture_stderr();
    open_with_config("level=error file=/dev/null/a.log", "level=debug");
    cr_assert(level_is(CROSSLOG_LEVEL_DEBUG));
    cr_assert_eq(times_said("Not a directory"), 1);
}

Test(config, half_a_file_waits_for_its_writer)
{
    open_with_config("level=debug", "");
    for (size_t is_new = 0; is_new < 2; is_new++) {
        if (is_new)
            unlink(config_path());
        FILE *const file = fopen(config_path(), "we");
        cr_assert(fputs("level=error", file) >= 0 && fflush(file) == 0);
        cr_assert(EVENTUALLY(times_said("still being written") > is_new));
        cr_assert(level_is(CROSSLOG_LEVEL_DEBUG));
        cr_assert(fputs(text_of(" level=debug field.n=%zu", is_new), file) >= 0 &&
                  fclose(file) == 0);
        assert_said(text_of("field.n=%zu", is_new));
    }
}

static int watch_for_half(void *progress)
{
    sleep_ms(700);
    MUST(level_is(CROSSLOG_LEVEL_DEBUG));
    ++*(atomic_long *)progress;
    return !EVENTUALLY(level_is(CROSSLOG_LEVEL_WARN));
}

Test(config, so_does_a_worker_that_is_forked_meanwhile)
{
    atomic_long *const progress = shared_counter();
    open_with_config("level=debug", "");
    const char *const script = "exec >$0; echo level=error; "
                               "while [ ! -e $1 ] && kill -0 $PPID; do sleep 0.01; done; "
                               "echo level=warn";
    const struct child writer =
        start_program(ARGV("sh", "-c", script, config_path(), temp_path("go")));
    assert_said("still being written");
    const struct child worker = start_child(watch_for_half, progress);
    cr_assert(EVENTUALLY(*progress == 1));
    write_file(temp_path("go"), "");
    assert_exited(finish_child(worker), 0);
    assert_exited(finish_child(writer), 0);
}

static pthread_mutex_t callers_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_in_callback;

static void take_callers_lock(void *unused, enum crosslog_level level, const char *line,
                              size_t length)
{
    (void)unused, (void)level, (void)line, (void)length;
    is_in_callback = true;
    pthread_mutex_lock(&callers_lock);
    pthread_mutex_unlock(&callers_lock);
}

static int end_at_once(void *unused)
{
    _exit(unused != NULL);
}

static int fork_while_a_callback_waits(void *unused)
{
    MUST(crosslog_add_callback(NULL, take_callers_lock, NULL) == 0);
    open_with_config("level=info", "mode=background overflow=drop");
    pthread_mutex_lock(&callers_lock);
    write_file(config_path(), "level=debug");
    MUST(EVENTUALLY(is_in_callback));
    write_file(config_path(), "level=trace");
    MUST(EVENTUALLY(level_is(CROSSLOG_LEVEL_TRACE)));
    MUST(run_child(end_at_once, unused).code == 0);
    pthread_mutex_unlock(&callers_lock);
    return !EVENTUALLY(times_said("level=trace") == 1);
}

Test(config, a_callback_that_waits_for_a_caller_holds_up_no_fork)
{
    assert_exited(run_child(fork_while_a_callback_waits, NULL), 0);
}

Test(config, a_key_that_needs_a_restart_does_not_hold_up_the_others)
{
    open_with_config("memory=2M", "");
    write_file(config_path(), "memory=8M level=debug");
    assert_said("a restart is needed to change memory");
    cr_assert(level_is(CROSSLOG_LEVEL_DEBUG));
    assert_ok(crosslog_reconfigure("format=json"));
}

Test(config, the_later_of_a_call_and_an_edit_counts)
{
    open_with_config("level=warn", "");
    assert_ok(crosslog_reconfigure("level=debug format=raw"));
    cr_assert(level_is(CROSSLOG_LEVEL_DEBUG));
    write_file(config_path(), "level=error");
    assert_said("log.conf: level=error (was debug)");
    cr_assert_eq(times_said("WARN"), 0);
}

static int follow_two_edits(void *progress)
{
    MUST(EVENTUALLY(level_is(CROSSLOG_LEVEL_DEBUG)));
    ++*(atomic_long *)progress;
    for (int fd = 3; fd < 128; fd++)
        close(fd);
    ++*(atomic_long *)progress;
    MUST(EVENTUALLY(level_is(CROSSLOG_LEVEL_ERROR)));
    return crosslog_close();
}

Test(config, a_worker_that_logs_nothing_follows_it_even_without_its_descriptors)
{
    atomic_long *const progress = shared_counter();
    open_with_config("level=warn", "");
    const struct child worker = start_child(follow_two_edits, progress);
    rename_over("level=debug");
    cr_assert(EVENTUALLY(*progress == 2));
    rename_over("level=error");
    assert_exited(finish_child(worker), 0);
    cr_assert(EVENTUALLY(level_is(CROSSLOG_LEVEL_ERROR)));
}

static bool loop_until_level(enum crosslog_level level)
{
    const int fd = crosslog_loop_fd();
    while (!level_is(level) || crosslog_loop_timeout() >= 0) {
        const int timeout = crosslog_loop_timeout();
        if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, timeout < 0 ? PATIENCE_MS : timeout) == 0 &&
            timeout < 0)
            return false;
        crosslog_loop_drain();
    }
    return true;
}

static int edit_in_a_loop(void *parents_fd)
{
    MUST(crosslog_loop_fd() == *(const int *)parents_fd && loop_until_level(CROSSLOG_LEVEL_DEBUG));
    rename_over("level=error");
    MUST(loop_until_level(CROSSLOG_LEVEL_ERROR) && count_threads() == 1);
    return 0;
}

Test(config, an_event_loop_follows_it_with_no_thread)
{
    const int threads = count_threads();
    open_with_config("level=warn", "mode=loop");
    int fd = crosslog_loop_fd();
    write_file(config_path(), "level=debug");
    cr_assert(loop_until_level(CROSSLOG_LEVEL_DEBUG));
    assert_exited(run_child(edit_in_a_loop, &fd), 0);
    cr_assert(loop_until_level(CROSSLOG_LEVEL_ERROR));
    cr_assert_eq(count_threads(), threads);
}

static const char *watchers_file(const char *name)
{
    glob_t found = {0};
    const char *text = "";
    glob("/proc/self/task/*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (strcmp(read_file(text_of("%s/comm", found.gl_pathv[i]), NULL), "crosslog-config\n") ==
            0)
            text = read_file(text_of("%s/%s", found.gl_pathv[i], name), NULL);
    globfree(&found);
    return text;
}

/* A read, unlike a poll or a futex, has no timeout. */
static bool watcher_is_reading(void)
{
    const char *const start = text_of("%d 0x", SYS_read);
    return strncmp(watchers_file("syscall"), start, strlen(start)) == 0;
}

static const char *watchers_wakeups(void)
{
    return strstr(watchers_file("status"), "voluntary_ctxt_switches");
}

Test(config, the_thread_sleeps_while_the_log_beside_it_is_written_and_ends_at_close)
{
    const int threads = count_threads();
    const size_t descriptors = count_descriptors(getpid());
    open_with_config("level=info", "mode=unbuffered");
    cr_assert(EVENTUALLY(watcher_is_reading()));
    const char *const before = watchers_wakeups();
    log_range(0, 0, 1000, 10);
    cr_assert_str_eq(watchers_wakeups(), before);
    assert_ok(crosslog_close());
    cr_assert(EVENTUALLY(count_threads() == threads));
    cr_assert_eq(count_descriptors(getpid()), descriptors);
}

Test(config, it_is_polled_where_it_cannot_be_watched)
{
    fail_calls("inotify_init1", EMFILE);
    open_with_config("level=warn", "");
    write_file(config_path(), "level=debug");
    cr_assert(EVENTUALLY(level_is(CROSSLOG_LEVEL_DEBUG)));
}

static void open_and_end(int number, void *unused)
{
    (void)number, (void)unused;
    open_with_config("level=warn", "");
}

static int open_elsewhere_and_end_the_main_thread(void *unused)
{
    run_team(1, open_and_end, NULL);
    rename_over("level=debug");
    MUST(EVENTUALLY(level_is(CROSSLOG_LEVEL_DEBUG)));
    pthread_exit(unused);
}

Test(config, the_thread_outlives_the_opener_but_not_the_program)
{
    assert_exited(run_child(open_elsewhere_and_end_the_main_thread, NULL), 0);
}
