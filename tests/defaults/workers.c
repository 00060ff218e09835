/* Forking servers: short children, killed workers, and workers that drop their privileges. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "defaults/state.h"
#include "log/log.h"

enum { LINES = 100, CHILDREN = 20, WORKER_USER = 65534, STRANGER = 12345 };

static int log_and_leave(void *number)
{
    const long n = *(long *)number;
    if (n % 2)
        CROSSLOG_ERROR(NUMBERED(0, n, 10));
    else
        CROSSLOG_INFO(NUMBERED(0, n, 10));
    if (n % 3 == 0)
        execlp("true", "true", (char *)NULL);
    _exit(0);
}

Test(workers, short_children_keep_their_line_and_leave_no_file)
{
    for (int i = 0; i < 2 * STATES; i++) {
        const bool is_named = i >= STATES;
        unlink(log_path());
        open_in((enum state)(i % STATES),
                text_of("%s spool='%s'", file_setting(), is_named ? spool_dir() : "auto"));
        for (long n = 0; n < CHILDREN; n++)
            assert_exited(run_child(log_and_leave, &n), 0);
        assert_complete(tally_file(log_path(), 1, CHILDREN));
        cr_assert_eq(left_in_shared_memory(false).count + files_in(spool_dir()).count,
                     (size_t)(i % STATES));
        assert_ok(crosslog_close());
        cr_assert_eq(left_in_shared_memory(true).count + files_in(spool_dir()).count, 0);
    }
}

static void become(uid_t user)
{
    MUST(setgroups(0, NULL) == 0 && setgid(user) == 0 && setuid(user) == 0);
}

static _Noreturn void die_busy(int writer)
{
    turn_busy();
    stop_the_flusher();
    log_series(writer, 0, LINES);
    kill_self();
}

static int work_and_die(void *drops_privileges)
{
    if (drops_privileges)
        become(WORKER_USER);
    die_busy(0);
}

static bool log_on_and_see_if_collected(void)
{
    CROSSLOG_INFO("still serving");
    sleep_ms(20);
    return log_stats().recovered == LINES;
}

static void expect_master_to_collect(bool drops_privileges)
{
    for (enum state state = 0; state < STATES; state++) {
        unlink(log_path());
        open_quiet_file();
        if (state == BUSY)
            turn_busy();
        run_victim(work_and_die, drops_privileges ? &state : NULL);
        /* No flush asks for it: a master just logs on. */
        cr_assert(EVENTUALLY(log_on_and_see_if_collected()));
        assert_ok(crosslog_close());
        assert_complete(tally_file(log_path(), 1, LINES));
        cr_assert_eq(left_in_shared_memory(true).count, 0);
    }
}

Test(workers, a_master_collects_a_killed_workers_lines_without_a_restart)
{
    expect_master_to_collect(false);
}

Test(workers, and_those_of_a_worker_that_dropped_its_privileges)
{
    require_root();
    expect_master_to_collect(true);
}

static int be_a_master_and_die(void *settings)
{
    open_quiet(settings);
    run_victim(work_and_die, settings);
    kill_self();
}

Test(workers, the_next_start_as_root_recovers_such_a_workers_lines)
{
    require_root();
    cr_assert(mkdir(temp_path("theirs"), 0700) == 0 &&
              chown(temp_path("theirs"), WORKER_USER, 0) == 0);
    const char *const spools[] = {"auto", spool_dir(), temp_path("theirs")};
    for (size_t i = 0; i < COUNT_OF(spools); i++) {
        char *const settings = text_of("%s spool='%s'", file_setting(), spools[i]);
        unlink(log_path());
        run_victim(be_a_master_and_die, settings);
        cr_assert_eq(tally_file(log_path(), 1, LINES).seen, 0);
        restart(settings);
        assert_complete(tally_file(log_path(), 1, LINES));
        cr_assert_eq(left_in_shared_memory(false).count, 0);
    }
}

static struct planting {
    uid_t user;
    const char *spool;
    size_t size;
    const char *name;
} planting;

static void plant_in(const char *directory)
{
    mkdir(directory, 0777);
    const int fd =
        open(text_of("%s/%s", directory, planting.name), O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (fd >= 0)
        MUST(write(fd, planting.spool, planting.size) == (ssize_t)planting.size && close(fd) == 0);
}

/* It has a true spool of this very log, and puts it wherever it can. */
static int plant(void *unused)
{
    (void)unused;
    become(planting.user);
    const char *const boxes = text_of("%s/crosslog-0-workers", shared_memory());
    const char *const key = text_of("%.16s", planting.name);
    plant_in(text_of("%s/crosslog-%u", shared_memory(), planting.user));
    plant_in(text_of("%s/crosslog-0", shared_memory()));
    plant_in(boxes);
    plant_in(text_of("%s/%s.%032d", boxes, key, 0));
    const struct lines visible = left_in_shared_memory(true);
    for (size_t i = 0; i < visible.count; i++)
        plant_in(visible.at[i]);
    return 0;
}

Test(workers, no_other_process_can_plant_lines_not_even_one_of_the_workers_user)
{
    require_root();
    run_victim(be_a_master_and_die, text_of("%s", file_setting()));
    const char *const path = left_in_shared_memory(false).at[0];
    planting.name = strrchr(path, '/') + 1;
    planting.spool = read_file(path, &planting.size);
    cr_assert_eq(unlink(path), 0);

    /* First beside root's own drop box, and then in the place of root's directories. */
    for (int i = 0; i < 4; i++) {
        planting.user = i % 2 ? STRANGER : WORKER_USER;
        if (i >= 2)
            remove_tree(text_of("%s/crosslog-0-workers", shared_memory()));
        assert_exited(run_child(plant, NULL), 0);
        cr_assert_gt(left_in_shared_memory(false).count, 0);
        /* Squatting sends root elsewhere, which is no test of the drop box. */
        if (i != 3)
            remove_tree(text_of("%s/crosslog-0", shared_memory()));
        restart(file_setting());
        cr_assert_eq(log_stats().recovered, 0);
    }
}

static int drop_privileges_without_a_fork(void *settings)
{
    open_quiet(settings);
    become(WORKER_USER);
    spend_budget();
    log_series(0, 0, LINES);
    kill_self();
}

Test(workers, a_process_that_changes_its_own_user_loses_nothing_either)
{
    require_root();
    for (int is_named = 0; is_named < 2; is_named++) {
        char *const settings =
            text_of("%s spool='%s'", file_setting(), is_named ? spool_dir() : "auto");
        unlink(log_path());
        run_victim(drop_privileges_without_a_fork, settings);
        restart(settings);
        assert_complete(tally_file(log_path(), 1, LINES));
        cr_assert_eq(count_containing(read_lines(log_path()), "spool=DIR brings the speed back"),
                     !is_named);
    }
}

static struct test_pipe *stalled;
static atomic_long *has_room, *is_done;

static int become_a_daemon(void *unused)
{
    (void)unused;
    open_quiet(text_of("file='%s'", stalled->path));
    log_series(0, 0, LINES);
    MUST(daemon(1, 1) == 0);
    /* So that it stays quiet. */
    MUST(EVENTUALLY(*has_room));
    MUST(EVENTUALLY(log_on_and_see_if_collected()));
    MUST(crosslog_close() == 0);
    *is_done = true;
    _exit(0);
}

Test(workers, a_daemon_collects_what_its_parent_could_not_write)
{
    stalled = make_full_pipe();
    has_room = shared_counter();
    is_done = shared_counter();
    assert_exited(run_child(become_a_daemon, NULL), 0);
    start_reading(stalled, 0);
    cr_assert(EVENTUALLY(count_lines(stalled->copy_path) > 0));
    *has_room = true;
    cr_assert(EVENTUALLY(*is_done));
    assert_complete(tally_file(finish_reading(stalled), 1, LINES));
}

static int detach(void *drops_privileges)
{
    open_quiet_file();
    const pid_t parent = getpid();
    if (fork() > 0)
        return 0;
    MUST(EVENTUALLY(getppid() != parent));
    if (drops_privileges) {
        become(WORKER_USER);
        die_busy(0);
    }
    return 0;
}

/* The pipe ends when the last process has. */
static void run_detaching(bool drops_privileges)
{
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    assert_exited(run_child(detach, drops_privileges ? ends : NULL), 0);
    close(ends[1]);
    read_fd(ends[0], NULL);
    close(ends[0]);
}

Test(workers, the_drop_box_lasts_as_long_as_a_process_knows_it_and_no_longer)
{
    require_root();
    log_path();
    run_detaching(false);
    cr_assert_eq(left_in_shared_memory(true).count, 0);

    run_detaching(true);
    cr_assert(EVENTUALLY((restart(file_setting()), left_in_shared_memory(true).count == 0)));
    assert_complete(tally_file(log_path(), 1, LINES));
}

static atomic_bool is_recovering, has_forked;

static void pause_the_recovery(const char *step)
{
    if (strcmp(step, "recover: claimed") == 0 && !atomic_exchange(&is_recovering, true))
        MUST(EVENTUALLY(has_forked));
}

static void collect(int number, void *unused)
{
    (void)number, (void)unused;
    crosslog_flush(-1);
}

static int look_for_leaks(void *unused)
{
    (void)unused;
    for (int fd = 3; fd < 128; fd++) {
        char target[PATH_MAX] = {0};
        if (readlink(text_of("/proc/self/fd/%d", fd), target, sizeof target - 1) > 0)
            MUST(!strstr(target, shared_memory()));
    }
    _exit(0);
}

Test(workers, a_child_that_is_forked_during_a_recovery_gets_none_of_its_descriptors)
{
    open_quiet_file();
    run_victim(work_and_die, NULL);
    xl_hooks.step = pause_the_recovery;
    struct team *const team = start_team(1, collect, NULL);
    cr_assert(EVENTUALLY(is_recovering));
    const struct child child = run_child(look_for_leaks, NULL);
    has_forked = true;
    join_team(team);
    assert_exited(child, 0);
}
