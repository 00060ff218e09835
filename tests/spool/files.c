/* A process's own spool file, and the files that are not its to take. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/hooks.h"
#include "spool/victims.h"
#include "support/support.h"

TestSuite(spool_files, .init = reset_fixture);

static bool is_locked(const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    MUST(fd >= 0);
    const bool locked = flock(fd, LOCK_SH | LOCK_NB) < 0;
    close(fd);
    return locked;
}

Test(spool_files, it_is_private_small_locked_and_gone_after_close)
{
    umask(0277);
    open_spooled("file=none mode=buffered");
    const struct lines files = files_in(spool_dir());
    cr_assert_eq(files.count, 1);
    assert_contains(files.at[0], text_of(".%d.spool", getpid()));
    struct stat status;
    cr_assert_eq(stat(files.at[0], &status), 0);
    cr_assert_eq(status.st_mode & 07777, 0600);
    cr_assert_lt(status.st_blocks * 512, 512 << 10);
    cr_assert(is_locked(files.at[0]));
    assert_ok(crosslog_close());
    cr_assert_eq(files_in(spool_dir()).count, 0);
}

static int log_and_end(void *crash)
{
    open_undrained("");
    log_series(0, 0, 100);
    if (*(bool *)crash && crosslog_catch_crashes() == 0)
        abort();
    return 0;
}

Test(spool_files, it_is_gone_after_exit_and_after_a_caught_crash)
{
    for (int crash = 0; crash < 2; crash++) {
        reset_fixture();
        const struct child child = run_child(log_and_end, &(bool){crash});
        cr_assert(crash ? child.signal == SIGABRT : child.code == 0, "%s", describe_child(child));
        cr_assert_eq(files_in(spool_dir()).count, 0);
        assert_complete(tally_file(main_log(), 1, 100));
    }
}

Test(spool_files, a_missing_directory_is_made)
{
    open_spooled(text_of("spool='%s/'", temp_path("new")));
    cr_assert_eq(files_in(temp_path("new")).count, 1);
}

Test(spool_files, an_unusable_directory_fails_open_and_says_why)
{
    write_file(temp_path("file"), "");
    cr_assert_eq(symlink(spool_dir(), temp_path("link")), 0);
    static const struct {
        const char *name, *why;
        int error;
    } cases[] = {
        {"file", "Not a directory", ENOTDIR},
        {"no/parent", "No such file or directory", ENOENT},
        {"link", "symbolic link", ELOOP},
        {"link/", "symbolic link", ELOOP},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const path = temp_path(cases[i].name);
        cr_assert_eq(crosslog_open(text_of("spool='%s'", path)), -cases[i].error, "%s", path);
        assert_contains(crosslog_error(), path);
        assert_contains(crosslog_error(), cases[i].why);
    }
    cr_assert_eq(files_in(spool_dir()).count, 0);
}

Test(spool_files, a_file_size_limit_fails_open_and_kills_nobody)
{
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}), 0);
    cr_assert_eq(crosslog_open(text_of("spool='%s'", spool_dir())), -EFBIG);
    assert_contains(crosslog_error(), "File too large");
    cr_assert_eq(files_in(spool_dir()).count, 0);
}

Test(spool_files, under_a_file_size_limit_the_pool_comes_before_the_catalog)
{
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){20 << 20, 20 << 20}), 0);
    open_spooled("mode=background memory=16M");
    cr_assert_eq(files_in(spool_dir()).count, 1);
}

enum { CANNOT_MOUNT = 77 };

/* Over the spool directory, and for this process and its children alone. */
static bool mount_privately(const char *type, const char *options)
{
    return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount(type, spool_dir(), type, 0, options) == 0;
}

static void run_with_a_mount(int (*body)(void *unused))
{
    const struct child child = run_child(body, NULL);
    if (child.code == CANNOT_MOUNT)
        cr_skip_test("needs the right to mount in a namespace of its own");
    assert_exited(child, 0);
}

#define TEN_TIMES(text) text text text text text text text text text text
#define LONG_LITERAL TEN_TIMES(TEN_TIMES(" and more"))

static void fill_disk(const char *path)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    while (write(fd, padding(PADDING_MAX), PADDING_MAX) > 0)
        continue;
    MUST(errno == ENOSPC);
    close(fd);
}

static void log_one_line(int number, void *unused)
{
    (void)unused;
    CROSSLOG_INFO("thread %d", number);
}

static int use_a_small_disk(void *unused)
{
    (void)unused;
    if (!mount_privately("tmpfs", "size=10M"))
        return CANNOT_MOUNT;
    const char *const filler = text_of("%s/filler", spool_dir());
    fill_disk(filler);
    MUST(crosslog_open(text_of("spool='%s'", spool_dir())) == -ENOSPC);
    MUST(strstr(crosslog_error(), "No space left"));
    MUST(unlink(filler) == 0 && files_in(spool_dir()).count == 0);

    open_undrained("");
    fill_disk(filler);
    /* The pool, the slots, the catalog and the lanes each have to do without more room. */
    for (long n = 0; n < 20; n++)
        crosslog_emergency(CROSSLOG_LEVEL_WARN, "slot %ld", n);
    CROSSLOG_INFO("a long format" LONG_LITERAL LONG_LITERAL LONG_LITERAL LONG_LITERAL " %d", 1);
    CROSSLOG_INFO("and another" LONG_LITERAL LONG_LITERAL LONG_LITERAL LONG_LITERAL " %d", 2);
    run_team(8, log_one_line, NULL);
    log_series(0, 0, 50000);
    crosslog_emergency(CROSSLOG_LEVEL_WARN, NUMBERED(1, 0, 10));
    return 0;
}

Test(spool_files, a_full_disk_fails_open_and_cannot_hurt_later)
{
    run_with_a_mount(use_a_small_disk);
    cr_assert_eq(tally_file(main_log(), 2, 0).seen, 50001);
}

static int close_everything_and_wait(void *unused)
{
    (void)unused;
    open_spooled("mode=buffered");
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    log_series(0, 0, 20);
    write_file(temp_path("ready"), "\n");
    sleep_ms(PATIENCE_MS);
    return 1;
}

static void spare_the_living(void)
{
    const struct child child = start_child(close_everything_and_wait, NULL);
    MUST(EVENTUALLY(count_lines(temp_path("ready")) == 1));
    const uint64_t taken_alive = recover_here("");
    kill(child.pid, SIGKILL);
    MUST(finish_child(child).signal == SIGKILL);
    MUST(taken_alive == 0);
    MUST(recover_here("") == 20);
}

Test(spool_files, a_live_process_keeps_its_spool_though_it_closed_every_descriptor)
{
    spare_the_living();
}

static int use_an_overlay(void *unused)
{
    (void)unused;
    const char *const layers[] = {temp_path("lower"), temp_path("upper"), temp_path("work")};
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        MUST(mkdir(layers[i], 0700) == 0);
    if (!mount_privately("overlay", text_of("lowerdir=%s,upperdir=%s,workdir=%s", layers[0],
                                            layers[1], layers[2])))
        return CANNOT_MOUNT;
    spare_the_living();
    open_spooled("mode=buffered");
    MUST(is_locked(files_in(spool_dir()).at[0]));
    return 0;
}

Test(spool_files, also_on_overlayfs_where_a_mapping_keeps_no_lock)
{
    run_with_a_mount(use_an_overlay);
}

static int fork_a_child_that_outlives_us(void *release)
{
    const int *const ends = release;
    open_spooled("mode=buffered");
    if (fork() == 0) {
        close(ends[1]);
        write_file(temp_path("forked"), "\n");
        _exit((int)read(ends[0], &(char){0}, 1));
    }
    log_series(0, 0, 20);
    kill_self();
}

Test(spool_files, a_child_does_not_keep_its_dead_parents_spool_locked)
{
    int release[2];
    cr_assert_eq(pipe(release), 0);
    run_victim(fork_a_child_that_outlives_us, release);
    cr_assert(EVENTUALLY(count_lines(temp_path("forked")) == 1));
    cr_assert_eq(recover_here(""), 20);
}

static int log_elsewhere_and_die(void *writer)
{
    MUST(chdir("/") == 0);
    log_series(*(int *)writer, 0, 20);
    kill_self();
}

static int fork_two_victims(void *unused)
{
    (void)unused;
    MUST(chdir(temp_dir()) == 0);
    open_spooled("spool=spool mode=buffered");
    log_series(0, 0, 10);
    run_victim(log_elsewhere_and_die, &(int){1});
    run_victim(log_elsewhere_and_die, &(int){2});
    log_series(0, 10, 20);
    kill_self();
}

Test(spool_files, each_forked_child_gets_its_own)
{
    run_victim(fork_two_victims, NULL);
    cr_assert_eq(files_in(spool_dir()).count, 3);
    cr_assert_eq(recover_here(""), 50);
    assert_complete(tally_file(main_log(), 3, 20));
    cr_assert_eq(count_in_logs("main", RECOVERED), 3);
}

static int log_and_exit(void *unused)
{
    (void)unused;
    log_series(1, 0, 20);
    return 0;
}

Test(spool_files, a_child_that_exits_removes_only_its_own)
{
    open_spooled("mode=buffered");
    const char *const ours = files_in(spool_dir()).at[0];
    assert_exited(run_child(log_and_exit, NULL), 0);
    cr_assert_eq(files_in(spool_dir()).count, 1);
    cr_assert(is_locked(ours));
}

Test(spool_files, services_that_share_a_directory_keep_apart)
{
    leave_spool("name=web.1", 5);
    cr_assert_eq(recover_here("name=web"), 0);
    cr_assert_eq(recover_here("name=web.1.2"), 0);
    cr_assert_eq(recover_here("name=web.1"), 5);
}

Test(spool_files, links_and_pipes_under_a_spools_name_are_left_alone)
{
    const char *const path = leave_spool("", 5);
    cr_assert_eq(rename(path, temp_path("elsewhere")), 0);
    cr_assert_eq(symlink(temp_path("elsewhere"), path), 0);
    cr_assert_eq(mkfifo(text_of("%s/test.1.1.spool", spool_dir()), 0600), 0);
    cr_assert_eq(recover_here(""), 0);
    cr_assert_eq(files_in(spool_dir()).count, 2);
}

Test(spool_files, another_users_file_is_left_alone)
{
    const char *const path = leave_spool("", 5);
    if (chown(path, geteuid() + 1, (gid_t)-1) < 0)
        cr_skip_test("needs the right to give a file away");
    cr_assert_eq(recover_here(""), 0);
    cr_assert_eq(chown(path, geteuid(), (gid_t)-1), 0);
    cr_assert_eq(recover_here(""), 5);
}

static void sweep_first_draft(const char *step)
{
    static bool swept;
    if (swept || strcmp(step, "spool: draft made") != 0)
        return;
    swept = true;
    MUST(unlink(files_in(spool_dir()).at[0]) == 0);
}

Test(spool_files, a_draft_that_another_open_clears_away_is_made_again)
{
    xl_hooks.step = sweep_first_draft;
    open_spooled("");
    cr_assert_eq(files_in(spool_dir()).count, 1);
    cr_assert(is_locked(files_in(spool_dir()).at[0]));
}

static int exit_with_a_stalled_sink(void *path)
{
    open_undrained(text_of("file='%s' overflow=drop", (char *)path));
    log_series(0, 0, 10000);
    return 0;
}

Test(spool_files, an_exit_that_gives_up_on_the_only_sink_leaves_the_lines_in_it)
{
    assert_exited(run_child(exit_with_a_stalled_sink, text_of("%s", make_full_pipe()->path)), 0);
    cr_assert_eq(recover_here(""), 10000);
    assert_complete(tally_file(main_log(), 1, 10000));
}

static int give_up_and_live_on(void *path)
{
    open_undrained(text_of("file='%s'", (char *)path));
    log_series(0, 0, 10);
    crosslog_emergency_flush();
    log_series(1, 0, 10);
    kill_self();
}

Test(spool_files, a_process_that_lives_on_after_giving_up_still_has_it)
{
    run_victim(give_up_and_live_on, text_of("%s", make_full_pipe()->path));
    recover_here("");
    cr_assert_eq(count_in_logs("main", "numbered 1/"), 10);
}
