/* When lines reach the file, and how many crossings that takes. */
#include "core/core.h"

#include "buffer/format.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void log_and_flush(int writer, void *unused)
{
    (void)unused;
    for (long n = 0; n < 50; n++) {
        log_numbered(writer, n, n + 1);
        MUST(crosslog_flush(-1) == 0);
        MUST(strstr(read_file(log_path(), NULL), text_of("numbered %d/%ld ", writer, n)));
    }
}

TEST_MODES(flushing, flush_returns_once_the_callers_line_is_written)
{
    open_log("mode=%s flush=1h format=raw", mode);
    run_team(4, log_and_flush, NULL);
    assert_complete(tally_file(log_path(), 4, 50));
}

static void log_two_and_park(int writer, void *barrier)
{
    log_numbered(writer, 0, 2);
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
}

/* Checks the file while a thread that logged two lines does nothing more. */
static void with_a_parked_thread(void (*check)(void))
{
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    struct team *const team = start_team(1, log_two_and_park, &barrier);
    pthread_barrier_wait(&barrier);
    check();
    pthread_barrier_wait(&barrier);
    join_team(team);
}

static void flush_finds_both(void)
{
    assert_complete(tally_log(1, 2));
}

TEST_MODES(flushing, flush_takes_other_threads_unfilled_pages)
{
    open_log("mode=%s flush=1h", mode);
    with_a_parked_thread(flush_finds_both);
}

static void both_arrive_unasked(void)
{
    cr_assert(EVENTUALLY(count_lines(log_path()) == 2));
}

Test(flushing, a_sleeping_threads_lines_arrive_unasked)
{
    open_log("mode=auto");
    with_a_parked_thread(both_arrive_unasked);
}

static void fatal_has_written_both(void)
{
    CROSSLOG_FATAL("the end");
    const struct lines lines = read_lines(log_path());
    cr_assert_eq(lines.count, 3);
    assert_contains(lines.at[2], "FATAL [main] the end");
}

TEST_MODES(flushing, fatal_waits_for_the_drain_and_returns)
{
    open_log("mode=%s flush=1h", mode);
    with_a_parked_thread(fatal_has_written_both);
}

Test(flushing, error_starts_a_drain_at_once)
{
    static const char *const modes[] = {"background", "buffered"};
    size_t lines = 0;
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        open_log("mode=%s flush=1h", modes[i]);
        for (int round = 0; round < 5; round++) {
            CROSSLOG_INFO("waiting");
            CROSSLOG_ERROR("urgent %d", round);
            lines += 2;
            cr_assert(EVENTUALLY(count_lines(log_path()) == lines), "in %s mode", modes[i]);
            crosslog_write(CROSSLOG_LEVEL_ERROR, "urgent", 6);
            lines++;
            cr_assert(EVENTUALLY(count_lines(log_path()) == lines), "in %s mode", modes[i]);
        }
        assert_ok(crosslog_close());
    }
}

/* The pauses straddle the moments when the flusher announces sleep and falls asleep. */
Test(flushing, no_line_misses_its_wake_up)
{
    open_log("mode=background flush=1ms");
    uint64_t seed = 2;
    for (long n = 0; n < 150; n++) {
        log_numbered(0, n, n + 1);
        cr_assert(EVENTUALLY(log_stats().written == (uint64_t)n + 1), "line %ld is stuck", n);
        usleep((useconds_t)random_below(&seed, 3000));
    }
}

Test(flushing, flush_times_out_on_a_stalled_sink_and_loses_nothing)
{
    static const char *const modes[] = {"background", "buffered", "loop"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        struct test_pipe *const pipe = make_full_pipe();
        open_log("mode=%s file='%s'", modes[i], pipe->path);
        log_numbered(0, 0, 3);
        cr_assert_eq(crosslog_flush(0), -ETIMEDOUT);
        const int64_t start = now_ms();
        cr_assert_eq(crosslog_flush(30), -ETIMEDOUT);
        cr_assert_geq(now_ms() - start, 29);

        start_reading(pipe, 0);
        assert_ok(crosslog_flush(-1));
        assert_ok(crosslog_close());
        assert_complete(tally_file(finish_reading(pipe), 1, 3));
    }
}

/* The kernel's count of this process's write and writev calls, to check the library's own. */
static long writes_seen_by_kernel(void)
{
    const char *const found = strstr(read_file("/proc/self/io", NULL), "syscw: ");
    return found ? strtol(found + strlen("syscw: "), NULL, 10) : 0;
}

enum { LINES = 2000 };

/* Runs in a child, because Criterion's own threads write too. Prints the number of writes. */
static int count_writes(void *mode)
{
    open_log("mode=%s flush=1h", (const char *)mode);
    const long before = writes_seen_by_kernel();
    for (long n = 0; n < LINES; n++)
        CROSSLOG_INFO("request %ld took %f", n, 0.5);
    MUST(crosslog_flush(-1) == 0);
    const long writes = writes_seen_by_kernel() - before;
    MUST(count_lines(log_path()) == LINES);
    const long counted = (long)log_stats().writes;
    printf("%ld", writes > counted ? writes : counted);
    return 0;
}

static long writes_in(const char *mode)
{
    const struct child child = run_child(count_writes, text_of("%s", mode));
    assert_exited(child, 0);
    return strtol(child.out, NULL, 10);
}

/* A line of count_writes() takes a header, a long and a double. */
enum { PAGES = LINES * (sizeof(struct xl_record) + 16) / (XL_PAGE_ROOM - 100) + 1 };

Test(flushing, unbuffered_makes_one_write_a_line)
{
    cr_assert_eq(writes_in("unbuffered"), LINES);
}

Test(flushing, buffered_makes_one_write_a_page)
{
    const long writes = writes_in("buffered");
    cr_assert(writes >= PAGES - 1 && writes <= PAGES + 1, "%ld for %d pages", writes, PAGES);
}

Test(flushing, background_gathers_pages_into_few_writes)
{
    const long writes = writes_in("background");
    cr_assert_lt(writes, PAGES, "%ld for %d pages", writes, PAGES);
}

Test(flushing, unbuffered_has_written_when_the_call_returns)
{
    open_log("mode=unbuffered");
    for (long n = 0; n < 100; n++) {
        log_numbered(0, n, n + 1);
        cr_assert_eq(count_lines(log_path()), (size_t)n + 1);
    }
}

Test(flushing, auto_is_unbuffered_on_a_terminal)
{
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    require(terminal >= 0 && unlockpt(terminal) == 0, "a pseudo-terminal");
    open_log("mode=auto flush=1h format=raw file=%s", ptsname(terminal));
    for (uint64_t n = 1; n <= 10; n++) {
        CROSSLOG_INFO("a line");
        cr_assert_eq(log_stats().written, n);
    }
}

/* How often the kernel has seen this process's other threads go to sleep. */
static long sleeps_of_other_threads(void)
{
    static const char key[] = "\nvoluntary_ctxt_switches:";
    long sum = 0;
    DIR *const tasks = opendir("/proc/self/task");
    MUST(tasks);
    for (const struct dirent *task; (task = readdir(tasks));) {
        const long id = strtol(task->d_name, NULL, 10);
        const char *const status = read_file(text_of("/proc/self/task/%ld/status", id), NULL);
        const char *const found = strstr(status, key);
        if (found && id != getpid())
            sum += strtol(found + strlen(key), NULL, 10);
    }
    closedir(tasks);
    return sum;
}

static bool stays_asleep(void)
{
    const struct crosslog_stats before = log_stats();
    const long sleeps = sleeps_of_other_threads();
    sleep_ms(1100);
    return sleeps > 0 && sleeps_of_other_threads() == sleeps &&
           log_stats().wakeups == before.wakeups && log_stats().syscalls == before.syscalls;
}

static int fall_idle(void *unused)
{
    (void)unused;
    open_log("mode=background flush=2ms");
    log_numbered(0, 0, 100);
    MUST(EVENTUALLY(count_lines(log_path()) == 100));
    sleep_ms(50);
    MUST(EVENTUALLY(stays_asleep()));

    const uint64_t wakeups = log_stats().wakeups;
    log_numbered(0, 100, 101);
    MUST(EVENTUALLY(count_lines(log_path()) == 101));
    MUST(log_stats().wakeups > wakeups);
    return 0;
}

Test(flushing, an_idle_process_has_no_wake_ups)
{
    assert_exited(run_child(fall_idle, NULL), 0);
}

static int count_threads_and_calls(void *mode)
{
    open_log("mode=%s", (const char *)mode);
    CROSSLOG_INFO("the first line sets the thread up");
    uint64_t syscalls = 0;
    for (int n = 0; n < 50; n++) {
        CROSSLOG_INFO("line %d", n);
        if (n == 0)
            syscalls = log_stats().syscalls;
    }
    MUST(log_stats().syscalls == syscalls);
    MUST(strstr(read_file("/proc/self/status", NULL), "\nThreads:\t1\n"));
    return 0;
}

Test(flushing, within_a_page_there_is_no_system_call_and_no_thread)
{
    assert_exited(run_child(count_threads_and_calls, text_of("buffered")), 0);
    assert_exited(run_child(count_threads_and_calls, text_of("loop")), 0);
}
