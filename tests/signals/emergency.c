/* crosslog_emergency() and crosslog_emergency_flush(), in real handlers. */
#include "signals/checks.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

enum { SLOTS = 1024 };

static struct fixture *current;

static void on_signal_log(int signal)
{
    (void)signal;
    errno = EDOM;
    log_next_emergency(current, 1);
    MUST(errno == EDOM);
}

static void open_with_handler(struct fixture *fixture, int signal, void (*handler)(int))
{
    current = fixture;
    open_fixture(fixture, "");
    handle(signal, handler, SA_RESTART);
}

static void log_each_conversion(int signal)
{
    crosslog_emergency(CROSSLOG_LEVEL_WARN, "signal %d %5lu %#x %c %s %p %.2f%%\a\n", signal, 7UL,
                       255U, 'c', "text", (void *)BAD_ADDRESS, 2.5);
    crosslog_emergency(CROSSLOG_LEVEL_DEBUG, "below the level");
    crosslog_emergency(CROSSLOG_LEVEL_INFO, "long %s", padding(5000));
}

static int log_layouts(void *fixture)
{
    open_with_handler(fixture, SIGUSR1, log_each_conversion);
    crosslog_name_thread("named");
    CROSSLOG_WARN("signal %d %5lu %#x %c %s %p %.2f%%\a\n", SIGUSR1, 7UL, 255U, 'c', "text",
                  (void *)BAD_ADDRESS, 2.5);
    raise(SIGUSR1);
    return 0;
}

Test(signals, emergency_lines_look_like_any_other)
{
    const size_t stamp = strlen("2026-12-25T04:07:59.782456Z");
    for (EACH_MODE(fixture)) {
        expect_exit(log_layouts, fixture, 0);
        const struct lines lines = read_lines(fixture->path);
        cr_assert(lines.count == 3, "%s", describe_fixture(fixture));
        assert_contains(lines.at[1], "Z WARN  [named] signal 10     7 0xff c text 0x1230 2.50%");
        cr_assert_str_eq(lines.at[1] + stamp, lines.at[0] + stamp);
        cr_assert(strlen(lines.at[2]) > 800 && strlen(lines.at[2]) < 1200);
    }
}

static int take_turns(void *fixture)
{
    open_with_handler(fixture, SIGUSR1, on_signal_log);
    const struct timespec gap = {.tv_nsec = 2000};
    for (int i = 0; i < 50; i++) {
        log_next(fixture, 1, 1);
        nanosleep(&gap, NULL);
        raise(SIGUSR1);
        nanosleep(&gap, NULL);
    }
    return 0;
}

Test(signals, emergency_lines_take_their_place_in_time)
{
    expect_complete_in_each_mode(take_turns);
}

static void raise_usr1(int number, void *context)
{
    (void)number;
    (void)context;
    raise(SIGUSR1);
}

static int signal_a_new_thread(void *context)
{
    const struct fixture *const fixture = context;
    open_with_handler(context, SIGUSR1, on_signal_log);
    run_team(1, raise_usr1, NULL);
    /* Nobody flushes, and the interval is a minute: only the loop has to be asked. */
    if (fixture->mode == LOOP)
        MUST(crosslog_loop_drain() == 0);
    MUST(EVENTUALLY(count_lines(fixture->path) == 1));
    _exit(0);
}

Test(signals, emergency_line_of_a_thread_that_never_logged_is_written_unaided)
{
    expect_complete_in_each_mode(signal_a_new_thread);
}

static int signal_a_fresh_child(void *fixture)
{
    open_with_handler(fixture, SIGUSR1, on_signal_log);
    raise(SIGUSR1);
    const pid_t child = fork();
    if (child == 0) {
        raise(SIGUSR1);
        return 0;
    }
    int status;
    MUST(waitpid(child, &status, 0) == child && status == 0);
    raise(SIGUSR1);
    return 0;
}

Test(signals, emergency_works_in_a_fresh_forked_child)
{
    expect_complete_in_each_mode(signal_a_fresh_child);
}

static int signal_around_an_open_log(void *fixture)
{
    current = fixture;
    handle(SIGUSR1, on_signal_log, 0);
    raise(SIGUSR1);
    open_fixture(fixture, "");
    MUST(crosslog_close() == 0);
    raise(SIGUSR1);
    _exit(0);
}

Test(signals, emergency_goes_to_stderr_before_open_and_after_close)
{
    const struct child child = run_child(signal_around_an_open_log, make_fixture(BACKGROUND));
    assert_exited(child, 0);
    const struct lines lines = split_lines(child.err);
    cr_assert(lines.count == 2, "%s", child.err);
    assert_contains(lines.at[0], "Z INFO  [main] numbered 1/0 ");
    assert_contains(lines.at[1], "Z INFO  [main] numbered 1/1 ");
}

/* Reading this page faults, which runs a handler in the very middle of a call. */
static char *trapped_text;

static void spring_trap(int signal)
{
    (void)signal;
    MUST(mprotect(trapped_text, 1, PROT_READ) == 0);
    if (current->variant & 1)
        log_next(current, 1, 3);
    else
        log_next_emergency(current, 1);
}

static int interrupt_a_call(void *context)
{
    struct fixture *const fixture = context;
    open_with_handler(fixture, SIGSEGV, spring_trap);
    trapped_text = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(trapped_text, "trapped", sizeof "trapped");
    for (int i = 0; i < 3; i++) {
        log_next(fixture, 0, 5);
        MUST(mprotect(trapped_text, 1, PROT_NONE) == 0);
        if (fixture->variant & 2)
            crosslog_emergency(CROSSLOG_LEVEL_INFO, "outer %d %s %d", 1, trapped_text, 2);
        else
            CROSSLOG_INFO("outer %d %s %d", 1, trapped_text, 2);
    }
    return fixture->returned[1] < 3;
}

Test(signals, emergency_nests_in_any_call_and_a_nested_macro_is_diverted)
{
    for (int variant = 0; variant < 4; variant++) {
        for (EACH_MODE(fixture)) {
            fixture->variant = variant;
            expect_exit(interrupt_a_call, fixture, 0);
            expect_complete(fixture);
            expect_logged(fixture, "] outer 1 trapped 2", 3);
        }
    }
}

/* A callback runs inside the drain, so no slot can be freed meanwhile. */
static void flood(void *fixture, enum crosslog_level level, const char *line, size_t length)
{
    (void)level;
    if (memmem(line, length, "flood", 5))
        for (int i = 0; i < SLOTS + 100; i++)
            log_next_emergency(fixture, 1);
}

static int overflow_the_slots(void *fixture)
{
    open_fixture(fixture, "");
    MUST(crosslog_add_callback("level=warn", flood, fixture) == 0);
    CROSSLOG_WARN("flood");
    MUST(crosslog_flush(-1) == 0 && crosslog_flush(-1) == 0);
    const struct crosslog_stats stats = log_stats();
    MUST(stats.lost_emergency == 100 && stats.accepted == stats.written + stats.lost);
    log_next_emergency(fixture, 1);
    return 0;
}

Test(signals, emergency_overflow_is_counted_and_reported)
{
    for (EACH_MODE(fixture)) {
        expect_exit(overflow_the_slots, fixture, 0);
        const struct tally tally = tally_fixture(fixture);
        assert_accounted(tally);
        cr_assert_eq(tally.lost, 100);
    }
}

enum { TICKS = 3 * SLOTS, LEEWAY = SLOTS - 100 };

/*
 * A machine that stalls the drain for 200 ms does fill the slots. So a tick is skipped while the
 * line from LEEWAY ticks ago is unwritten. A library that left it so would hang the test.
 */
static void tick(int signal)
{
    static uint64_t lines_before[TICKS];
    const long now = current->returned[1];
    if (now == TICKS || (now >= LEEWAY && log_stats().written <= lines_before[now - LEEWAY]))
        return;
    lines_before[now] = (uint64_t)(current->returned[0] + now);
    on_signal_log(signal);
}

static int log_under_a_timer(void *context)
{
    struct fixture *const fixture = context;
    open_with_handler(fixture, SIGALRM, tick);
    const struct timeval period = {.tv_usec = 200};
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) == 0);
    /* Later the thread rests, and the ticks alone have to keep the drain going. */
    while (fixture->returned[1] < TICKS) {
        if (fixture->returned[1] < TICKS / 3 && fixture->returned[0] < 100000)
            log_next(fixture, 0, 20);
        else
            pause();
        if (fixture->mode == LOOP)
            crosslog_loop_drain();
    }
    handle(SIGALRM, SIG_IGN, 0);
    return 0;
}

Test(signals, a_5_khz_timer_that_logs_tears_and_loses_nothing)
{
    struct fixture *fixtures[MODES];
    struct child children[MODES];
    for (enum mode mode = 0; mode < MODES; mode++)
        children[mode] = start_child(log_under_a_timer, fixtures[mode] = make_fixture(mode));
    for (enum mode mode = 0; mode < MODES; mode++) {
        assert_exited(finish_child(children[mode]), 0);
        expect_complete(fixtures[mode]);
    }
}

static void flush_and_exit(int signal)
{
    on_signal_log(signal);
    snapshot_returned(current);
    crosslog_emergency_flush();
    MUST(errno == EDOM);
    _exit(0);
}

static void log_some(int number, void *fixture)
{
    log_next(fixture, number + 2, 20);
}

static int end_in_own_handler(void *fixture)
{
    open_with_handler(fixture, SIGTERM, flush_and_exit);
    run_team(4, log_some, fixture);
    log_next(fixture, 0, 20);
    raise(SIGTERM);
    return 1;
}

Test(signals, emergency_flush_saves_every_threads_lines_before_exit)
{
    for (EACH_MODE(fixture)) {
        expect_exit(end_in_own_handler, fixture, 0);
        expect_kept(fixture);
    }
}
