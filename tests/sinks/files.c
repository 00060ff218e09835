/* A file sink, and all that the host and others do to its file. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/hooks.h"
#include "sinks/helpers.h"

Test(files, unbuffered_lines_that_follow_closely_share_a_check)
{
    enum { LINES = 20000, CALLS_PER_CHECK = 3, GAPS_PER_MS = 100 };
    open_log("mode=unbuffered");
    log_range(0, 0, 1, 10);
    const int64_t start = now_ms();
    const struct crosslog_stats before = log_stats();
    log_range(0, 1, 1 + LINES, 10);
    const struct crosslog_stats after = log_stats();
    const uint64_t checks = (uint64_t)(now_ms() - start + 1) * GAPS_PER_MS;
    cr_assert_eq(after.writes - before.writes, LINES);
    cr_assert_leq(after.syscalls - before.syscalls, LINES + checks * CALLS_PER_CHECK);
    cr_assert_eq(after.bytes, size_of(log_path()));
}

struct load {
    atomic_bool stop;
    long logged[2];
};

static void log_until_stopped(int writer, void *context)
{
    struct load *const load = context;
    for (long *const next = &load->logged[writer]; !load->stop; *next += 50) {
        log_range(writer, *next, *next + 50, 20);
        sleep_ms(1);
    }
}

Test(files, chdir_rename_and_reopen_under_load_keep_every_line_once)
{
    enum { ROUNDS = 20 };
    static struct load load;
    cr_assert_eq(chdir(temp_dir()), 0);
    open_log("file=test.log flush=1ms");
    reopen_on_sighup();
    struct team *const team = start_team(2, log_until_stopped, &load);
    for (int round = 0; round < ROUNDS; round++) {
        cr_assert_eq(chdir(round % 2 ? temp_dir() : "/"), 0);
        cr_assert(EVENTUALLY(size_of(log_path()) > 0));
        cr_assert_eq(rename(log_path(), text_of("%s.T%02d", log_path(), round)), 0);
        raise(SIGHUP);
    }
    load.stop = true;
    join_team(team);
    assert_ok(crosslog_close());
    const struct tally tally = tally_log_files(2, 0);
    assert_complete(tally);
    cr_assert_eq(tally.seen, load.logged[0] + load.logged[1]);
}

Test(files, reopen_takes_effect_before_the_next_write)
{
    open_log("mode=unbuffered format=raw");
    CROSSLOG_INFO("old");
    cr_assert_eq(rename(log_path(), temp_path("old")), 0);
    crosslog_reopen();
    CROSSLOG_INFO("new");
    cr_assert_str_eq(read_file(temp_path("old"), NULL), "old\n");
    cr_assert_str_eq(read_file(log_path(), NULL), "new\n");
}

Test(files, a_reopen_that_fails_keeps_the_old_file)
{
    const char *const complaints = capture_stderr();
    open_log("format=raw");
    cr_assert_eq(rename(log_path(), temp_path("old")), 0);
    cr_assert_eq(mkdir(log_path(), 0700), 0);
    crosslog_reopen();
    CROSSLOG_INFO("kept");
    cr_assert_eq(crosslog_flush(-1), -EISDIR);
    cr_assert_str_eq(read_file(temp_path("old"), NULL),
                     text_of("kept\ncannot reopen %s: Is a directory\n", log_path()));
    assert_contains(read_file(complaints, NULL), "cannot reopen");

    cr_assert_eq(rmdir(log_path()), 0);
    CROSSLOG_INFO("back");
    cr_assert(EVENTUALLY((crosslog_write(CROSSLOG_LEVEL_INFO, "", 0), size_of(log_path()) > 0)));
}

Test(files, a_deleted_file_comes_back_without_being_asked)
{
    open_log("mode=unbuffered");
    CROSSLOG_INFO("gone");
    cr_assert_eq(unlink(log_path()), 0);
    cr_assert(EVENTUALLY((log_range(0, 0, 1, 1), count_lines(log_path()) > 0)));
}

Test(files, lines_for_a_file_that_cannot_come_back_are_lost_and_counted)
{
    capture_stderr();
    const char *const directory = temp_path("logs");
    const char *const path = temp_path("logs/app.log");
    cr_assert_eq(mkdir(directory, 0700), 0);
    open_log("file=%s mode=buffered", path);
    assert_ok(crosslog_add_sink(text_of("file=%s level=error", log_path())));
    remove_tree(directory);
    write_file(directory, "");
    log_range(0, 0, 3, 10);
    cr_assert_eq(crosslog_flush(-1), -ENOTDIR);
    assert_contains(read_file(log_path(), NULL),
                    text_of("cannot reopen %s: Not a directory", path));
    cr_assert_eq(unlink(directory), 0);
    log_range(0, 3, 5, 10);
    assert_ok(crosslog_close());
    const struct tally tally = tally_file(path, 1, 5);
    assert_accounted(tally);
    cr_assert_eq(tally.lost, 3);
}

Test(files, a_line_that_an_earlier_run_tore_is_ended)
{
    write_file(log_path(), "whole\ntor");
    open_log("format=raw");
    CROSSLOG_INFO("fresh");
    assert_ok(crosslog_close());
    cr_assert_str_eq(read_file(log_path(), NULL), "whole\ntor\nfresh\n");
}

static void append(const char *text)
{
    const int fd = open(log_path(), O_WRONLY | O_APPEND | O_CLOEXEC);
    MUST(write(fd, text, strlen(text)) == (ssize_t)strlen(text));
    close(fd);
}

/* All that the file held once the other writer had written. */
static const char *earlier_bytes;

/* As stdio does when its buffer is full, and as a kill does to a write. */
static void stop_in_mid_line_at_the_page(void)
{
    append(padding(4096 - size_of(log_path())));
    earlier_bytes = read_file(log_path(), NULL);
}

static void interfere_before_the_write(const char *step)
{
    if (strcmp(step, "sink: before write") != 0)
        return;
    remove_hooks();
    stop_in_mid_line_at_the_page();
}

static void open_shared_file(void)
{
    open_log("format=raw mode=unbuffered");
    append("another process\n");
    CROSSLOG_INFO("first");
}

/* Returns what follows the earlier bytes. */
static const char *assert_earlier_bytes_unchanged(void)
{
    const char *const text = read_file(log_path(), NULL);
    size_t same = 0;
    while (earlier_bytes[same] && text[same] == earlier_bytes[same])
        same++;
    cr_assert(!earlier_bytes[same], "byte %zu has changed", same);
    return text + same;
}

Test(files, a_line_runs_on_from_one_that_another_writer_has_just_left_unfinished)
{
    open_shared_file();
    xl_hooks.step = interfere_before_the_write;
    CROSSLOG_INFO("second");
    assert_ok(crosslog_close());
    cr_assert_str_eq(assert_earlier_bytes_unchanged(), "second\n");
}

Test(files, the_unfinished_line_of_another_writer_is_never_changed)
{
    open_shared_file();
    stop_in_mid_line_at_the_page();
    CROSSLOG_INFO("second");
    assert_ok(crosslog_close());
    /* A newline comes first if the sink happened to check its file in between. */
    const char *const rest = assert_earlier_bytes_unchanged();
    cr_assert_str_eq(rest + (rest[0] == '\n'), "second\n");
}

/* A standard descriptor without O_APPEND, as a shell's `>` and `<>` give. */
struct redirection {
    int fd;
    const char *settings; /* NULL leaves the log closed */
    bool has_old_line;    /* else another writer appends one between the lines */
};

static int log_through_a_redirection(void *context)
{
    const struct redirection *const redirection = context;
    const int fd = open(log_path(), (redirection->has_old_line ? O_RDWR : O_WRONLY) | O_CLOEXEC);
    MUST(dup2(fd, redirection->fd) == redirection->fd);
    if (redirection->settings)
        open_log("%s", redirection->settings);
    CROSSLOG_INFO(NUMBERED(0, 0, 10));
    MUST(crosslog_flush(-1) == 0);
    if (!redirection->has_old_line)
        append("numbered 1/0 0:;\n");
    CROSSLOG_INFO(NUMBERED(0, 1, 10));
    MUST(crosslog_flush(-1) == 0);
    append("numbered 1/1 0:;\n");
    crosslog_emergency(CROSSLOG_LEVEL_INFO, NUMBERED(0, 2, 10));
    return 0;
}

static void check_redirection(struct redirection redirection)
{
    write_file(log_path(), redirection.has_old_line ? "numbered 1/0 0:;\n" : "");
    assert_exited(run_child(log_through_a_redirection, &redirection), 0);
    const struct tally tally = tally_file(log_path(), 2, 2);
    cr_assert(is_complete(tally) && tally.seen == 5 && !tally.other, "%s, with %s:\n%s",
              describe_tally(tally), redirection.settings ? redirection.settings : "a closed log",
              read_file(log_path(), NULL));
}

static void check_redirected_sinks(bool has_old_line)
{
    static const char *const modes[] = {"background", "buffered", "unbuffered", "loop"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        check_redirection((struct redirection){
            STDOUT_FILENO, text_of("file=stdout mode=%s", modes[i]), has_old_line});
        check_redirection((struct redirection){
            STDERR_FILENO, text_of("file=stderr mode=%s", modes[i]), has_old_line});
    }
}

Test(files, a_redirected_sink_keeps_what_the_file_had)
{
    check_redirected_sinks(true);
}

Test(files, a_redirected_sink_keeps_what_another_writer_appends)
{
    check_redirected_sinks(false);
}

Test(files, stderr_of_a_closed_log_keeps_what_the_file_had)
{
    check_redirection((struct redirection){.fd = STDERR_FILENO, .has_old_line = true});
}

Test(files, stderr_of_a_closed_log_keeps_what_another_writer_appends)
{
    check_redirection((struct redirection){.fd = STDERR_FILENO, .has_old_line = false});
}

Test(files, file_mode_is_exact_whatever_the_umask)
{
    umask(077);
    open_log("file_mode=0640 rotate=128");
    log_range(0, 0, 3, 40);
    assert_ok(crosslog_close());
    const struct lines files = log_files();
    cr_assert_eq(files.count, 3);
    for (size_t i = 0; i < files.count; i++) {
        struct stat status;
        cr_assert_eq(stat(files.at[i], &status), 0);
        cr_assert_eq(status.st_mode & 0777, 0640);
    }
}

static int take_over_every_descriptor(void *context)
{
    enum { NUMBERS = 128 };
    open_log("mode=%s", (const char *)context);
    log_range(0, 0, 5, 10);
    MUST(crosslog_flush(-1) == 0);
    for (int fd = 3; fd < NUMBERS; fd++)
        close(fd);
    const int own = open(temp_path("own"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    for (int fd = own + 1; fd < NUMBERS; fd++)
        MUST(dup2(own, fd) == fd);
    log_range(0, 5, 10, 10);
    MUST(crosslog_close() == 0);
    for (int fd = 3; fd < NUMBERS; fd++)
        MUST(fcntl(fd, F_GETFD) >= 0);
    return 0;
}

Test(files, a_descriptor_that_has_become_the_hosts_is_neither_written_nor_closed)
{
    assert_exited(run_child(take_over_every_descriptor, text_of("unbuffered")), 0);
    assert_complete(tally_file(log_path(), 1, 10));
    cr_assert_eq(size_of(temp_path("own")), 0);
}

static int close_every_descriptor(void *context)
{
    (void)context;
    open_log("mode=unbuffered");
    log_range(0, 0, 5, 10);
    for (int fd = 3; fd < 128; fd++)
        close(fd);
    log_range(0, 5, 10, 10);
    return crosslog_close();
}

Test(files, a_descriptor_that_the_host_closed_is_opened_again)
{
    assert_exited(run_child(close_every_descriptor, NULL), 0);
    assert_complete(tally_file(log_path(), 1, 10));
}

Test(files, stderr_follows_dup2)
{
    const char *const first = capture_stderr();
    open_log("file=stderr mode=unbuffered format=raw");
    CROSSLOG_INFO("to a file");
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    dup2(ends[1], STDERR_FILENO);
    close(ends[1]);
    CROSSLOG_INFO("to a pipe");
    capture_stderr();
    CROSSLOG_INFO("to a file again");
    cr_assert_str_eq(read_fd(ends[0], NULL), "to a pipe\n");
    cr_assert_str_eq(read_file(first, NULL), "to a file\nto a file again\n");
}
