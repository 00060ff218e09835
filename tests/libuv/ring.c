/* io=uring where libuv and the kernel allow it. */
#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "drain/schedule.h"
#include "os/hooks.h"
#include "os/uring.h"
#include "process.h"

enum { LINES = 3000 };

#define FIRST_PID_NAMESPACE 0xeffffffcU

TestSuite(uring, .init = require_ring);

static void open_on_the_ring(const char *settings)
{
    open_log("io=uring %s", settings);
    MUST(writes_take_the_ring());
}

static void log_and_flush(int writer, long from, long to)
{
    log_assorted(writer, from, to);
    MUST(crosslog_flush(-1) == 0);
}

static int watch_from_the_kernel(void *unused)
{
    (void)unused;
    open_on_the_ring("");
    long before = 0;
    MUST(EVENTUALLY((before = ring_submissions()) >= 0));
    for (long n = 0; n < LINES; n += LINES / 10)
        log_and_flush(0, n, n + LINES / 10);
    const long writes = (long)log_stats().writes;
    MUST(writes >= 10 && EVENTUALLY(ring_submissions() == before + writes));
    MUST(EVENTUALLY(count_threads_of(getpid()).polling == 1));
    MUST(EVENTUALLY(count_threads_of(getpid()).ordinary ==
                    2)); /* this one and the flusher: no pool */
    MUST(crosslog_close() == 0);
    MUST(EVENTUALLY(count_threads_of(getpid()).polling == 0));
    return 0;
}

Test(uring, the_kernel_sees_every_write_on_the_ring)
{
    assert_exited(run_child(watch_from_the_kernel, NULL), 0);
    assert_complete(tally_file(log_path(), 1, LINES));
}

static size_t at_most_a_few_lines(size_t size)
{
    return size < 777 ? size : 777;
}

Test(uring, short_writes_are_finished)
{
    open_on_the_ring("");
    xl_hooks.shorten = at_most_a_few_lines;
    log_and_flush(0, 0, 200);
    cr_assert(writes_take_the_ring() && log_stats().writes >= log_stats().bytes / 777);
    assert_complete(tally_file(log_path(), 1, 200));
}

static int outgrow_the_size_limit(void *unused)
{
    (void)unused;
    open_on_the_ring("");
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, limit.rlim_max}) == 0);
    log_assorted(0, 0, 200);
    MUST(crosslog_flush(-1) == -EFBIG);
    MUST(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    const struct crosslog_stats stats = log_stats();
    MUST(stats.written > 0 && stats.lost_error > 0 && stats.written + stats.lost == 200);
    return 0;
}

Test(uring, a_write_error_is_counted_and_raises_no_signal)
{
    assert_exited(run_child(outgrow_the_size_limit, NULL), 0);
}

static int log_as_a_forked_child(void *unused)
{
    (void)unused;
    log_assorted(1, 0, LINES);
    MUST(!writes_take_the_ring());
    return 0;
}

Test(uring, a_forked_child_logs_and_exits_and_the_parent_goes_on)
{
    open_on_the_ring("");
    log_and_flush(0, 0, LINES / 2);
    assert_exited(run_child(log_as_a_forked_child, NULL), 0);
    log_and_flush(0, LINES / 2, LINES);
    cr_assert(writes_take_the_ring());
    assert_complete(tally_file(log_path(), 2, LINES));
}

static atomic_bool flusher_held;
static atomic_bool go_on;

static void wait_at_submission(const char *step)
{
    if (strcmp(step, "uring.submitted") != 0)
        return;
    flusher_held = true;
    MUST(EVENTUALLY(go_on));
}

static void fault_at_submission(const char *step)
{
    wait_at_submission(step);
    if (strcmp(step, "uring.submitted") == 0)
        abort();
}

static void stick_at_submission(const char *step)
{
    if (strcmp(step, "uring.submitted") != 0)
        return;
    flusher_held = true;
    sleep_ms(PATIENCE_MS);
}

/* Leaves the flusher inside a request, with more lines waiting behind it. */
static void log_around_a_request(void (*step)(const char *), long lines)
{
    xl_hooks.step = step;
    log_assorted(0, 0, lines / 2);
    MUST(EVENTUALLY(flusher_held));
    log_assorted(0, lines / 2, lines);
}

static int crash_in_flight(void *in_the_flusher)
{
    open_on_the_ring("flush=1ms");
    MUST(crosslog_catch_crashes() == 0);
    log_around_a_request(in_the_flusher ? fault_at_submission : stick_at_submission, 200);
    go_on = true;
    if (!in_the_flusher)
        abort();
    sleep_ms(PATIENCE_MS);
    return 0;
}

static void assert_nothing_missing(long lines)
{
    const struct tally tally = tally_file(log_path(), 1, lines);
    cr_assert(tally.missing == 0 && tally.torn == 0, "%s", describe_tally(tally));
}

Test(uring, a_crash_with_a_request_in_flight_loses_nothing)
{
    assert_killed(run_child(crash_in_flight, NULL), SIGABRT);
    assert_nothing_missing(200);
}

Test(uring, a_crash_of_the_flusher_with_a_request_in_flight_loses_nothing)
{
    assert_killed(run_child(crash_in_flight, &(bool){true}), SIGABRT);
    assert_nothing_missing(200);
}

static void wait_after_the_last_write(const char *step)
{
    if (strcmp(step, "sink: marked sent") != 0 || log_stats().written < 200)
        return;
    flusher_held = true;
    MUST(EVENTUALLY(go_on));
}

/* As a daemon does, and then it uses the same numbers for a file of its own. */
static int take_every_descriptor(void *mid_request)
{
    enum { TAKEN = 100 };
    open_on_the_ring("flush=1ms");
    if (mid_request) {
        log_around_a_request(wait_at_submission, 200);
        MUST(EVENTUALLY(count_lines(log_path()) > 0));
    } else {
        xl_hooks.step = wait_after_the_last_write;
        log_assorted(0, 0, 200);
        MUST(EVENTUALLY(flusher_held));
    }
    const int own = open(temp_path("own"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    for (int fd = 3; fd < TAKEN; fd++)
        MUST(dup2(own, fd) == fd);
    go_on = true;
    MUST(crosslog_flush(-1) == 0);
    /* Only a flusher tries the ring. One that lost its pipe leaves, perhaps with a line. */
    MUST(EVENTUALLY(!xl_flusher_is_running()));
    for (long line = 200; line < 400; line++)
        log_and_flush(0, line, line + 1);
    MUST(!writes_take_the_ring());
    MUST(crosslog_close() == 0);
    for (int fd = 3; fd < TAKEN; fd++)
        MUST(lseek(fd, 0, SEEK_END) == 0);
    return 0;
}

Test(uring, a_host_may_close_every_descriptor)
{
    assert_exited(run_child(take_every_descriptor, NULL), 0);
    assert_complete(tally_file(log_path(), 1, 400));
}

Test(uring, a_host_may_close_every_descriptor_during_a_request)
{
    assert_exited(run_child(take_every_descriptor, &(bool){true}), 0);
    assert_nothing_missing(400);
}

static int run_without_standard_descriptors(void *unused)
{
    (void)unused;
    for (int fd = 0; fd < 3; fd++)
        close(fd);
    open_on_the_ring("");
    log_and_flush(0, 0, LINES);
    for (int fd = 0; fd < 3; fd++)
        MUST(fcntl(fd, F_GETFD) < 0);
    return crosslog_close();
}

Test(uring, closed_standard_descriptors_stay_closed)
{
    assert_exited(run_child(run_without_standard_descriptors, NULL), 0);
    assert_complete(tally_file(log_path(), 1, LINES));
}

static int filter_after_open(void *unused)
{
    (void)unused;
    open_on_the_ring("");
    filter_system_call(SYS_io_uring_enter, SECCOMP_RET_ERRNO | EPERM);
    /* Only a polling thread that has gone to sleep needs the call. */
    const int64_t deadline = now_ms() + PATIENCE_MS / 2;
    for (long n = 0; writes_take_the_ring(); n++) {
        MUST(now_ms() < deadline);
        sleep_ms(30);
        log_and_flush(0, n, n + 1);
    }
    return 0;
}

Test(uring, a_filter_that_comes_after_open_ends_in_plain_writes)
{
    assert_exited(run_child(filter_after_open, NULL), 0);
    assert_nothing_missing(1);
}

/* Exits with 0 on the ring, 1 without it, and 2 if it may not change its user. */
static int open_with_few_tasks(void *tasks)
{
    /* The limit counts a user's tasks, so this takes a user of its own. */
    const rlim_t limit = *(const rlim_t *)tasks;
    if (setuid(2000000000U + (uid_t)getpid()) != 0)
        _exit(2);
    MUST(setrlimit(RLIMIT_NPROC, &(struct rlimit){limit, limit}) == 0);
    xl_uring_open();
    const bool opened = xl_uring_in_use;
    MUST(EVENTUALLY(count_threads_of(getpid()).ordinary == 1));
    _exit(opened ? 0 : 1);
}

Test(uring, a_limit_on_tasks_never_starts_the_thread_pool)
{
    struct stat pids;
    if (stat("/proc/self/ns/pid", &pids) != 0 || pids.st_ino != FIRST_PID_NAMESPACE)
        cr_skip_test("in a container, the kernel may not name a ring's thread");
    for (rlim_t tasks = 1; tasks <= 4; tasks++) {
        const struct child child = run_child(open_with_few_tasks, &tasks);
        if (child.code == 2)
            cr_skip_test("changing the user takes root");
        cr_assert(child.code == 0 || child.code == 1, "%s", describe_child(child));
    }
}
