/* A line's stamp lies between two readings of the wall clock, taken around its call. */
#include "core/core.h"

#include "os/hooks.h"
#include "os/time.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define DAY (86400 * XL_SECOND)

/* For a machine that stalls while the library samples its clocks. Real mistakes are larger. */
#define SLACK (250 * XL_MS)

static int64_t wall_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * XL_SECOND + now.tv_nsec + atomic_load(&xl_hooks.wall_offset_ns);
}

static int64_t stamp_of(const char *line)
{
    struct tm fields = {0};
    const char *const fraction = strptime(line, "%Y-%m-%dT%H:%M:%S.", &fields);
    cr_assert(fraction, "no stamp in \"%s\"", line);
    return timegm(&fields) * XL_SECOND + strtol(fraction, NULL, 10) * XL_US;
}

struct window {
    int64_t start, end;
};

static struct window log_timed(long number)
{
    const int64_t start = wall_now();
    log_numbered(0, number, number + 1);
    return (struct window){start, wall_now()};
}

static void assert_within(const char *line, struct window window)
{
    const int64_t stamp = stamp_of(line);
    cr_assert(stamp >= window.start - SLACK && stamp <= window.end + SLACK, "%f s off: %s",
              (double)(stamp - window.start) / 1e9, line);
}

static void assert_stamped(const struct window *windows, size_t count)
{
    const struct lines lines = logged_lines();
    cr_assert_eq(lines.count, count, "%zu of %zu lines are written", lines.count, count);
    for (size_t i = 0; i < count; i++)
        assert_within(lines.at[i], windows[i]);
    assert_complete(tally_log(1, (long)count));
}

static void check_steps(const char *mode, const char *clock)
{
    static const int64_t offsets[] = {0, DAY, -DAY, 0};
    open_log("mode=%s clock=%s flush=5ms", mode, clock);
    struct window windows[COUNT_OF(offsets)];
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        atomic_store(&xl_hooks.wall_offset_ns, offsets[i]);
        windows[i] = log_timed((long)i);
        if (strcmp(mode, "background") == 0)
            cr_assert(EVENTUALLY(count_lines(log_path()) == i + 1), "the step delays the flush");
        assert_ok(crosslog_flush(-1));
    }
    assert_stamped(windows, COUNT_OF(windows));
}

TEST_MODES(clock, stamps_follow_a_step_of_the_wall_clock)
{
    check_steps(mode, "auto");
}

Test(clock, the_system_clock_follows_steps_too)
{
    check_steps("background", "system");
}

static void step_and_log(int number, void *next)
{
    const long n = (*(long *)next)++;
    atomic_store(&xl_hooks.wall_offset_ns, n % 2 ? -DAY : DAY);
    log_numbered(number, n, n + 1);
}

TEST_MODES(clock, steps_do_not_reorder_pending_lines)
{
    open_log("mode=%s flush=1h", mode);
    for (long next = 0; next < 20;) {
        step_and_log(0, &next);
        run_team(1, step_and_log, &next);
    }
    assert_complete(tally_log(1, 20));
}

/* A record keeps 32 bits of its time, so a longer pause within a page needs a new origin. */
Test(clock, a_line_after_a_long_pause_has_its_own_time)
{
    open_log("mode=buffered");
    struct window windows[4] = {log_timed(0), log_timed(1)};
    const uint64_t cycles = xl_cycles();
    const int64_t start = now_ms();
    /* Where the ticks are nanoseconds, 2^32 of them take 4.3 s. */
    while (now_ms() - start < 4400 && !(xl_cycles_are_steady() && (xl_cycles() - cycles) >> 32))
        sleep_ms(20);
    windows[2] = log_timed(2);
    windows[3] = log_timed(3);
    assert_stamped(windows, COUNT_OF(windows));
}

Test(clock, a_stamp_is_the_time_of_the_call_not_of_the_drain)
{
    open_log("mode=buffered");
    const struct window window = log_timed(0);
    sleep_ms(2 * SLACK / XL_MS);
    assert_stamped(&window, 1);
}

/* Jumps of the cycle counter, as after a suspend or a restore, while the other clocks go on. */

enum jump { FORWARD, BACK, RESET, JUMPS };

static const char *const jump_names[JUMPS] = {"a jump forward", "a jump back", "a reset"};

static int64_t ticks_per_hour;

/* Closes and removes the log, and gives the counter room to go back. */
static void prepare_for_jumps(void)
{
    if (!xl_cycles_are_steady())
        cr_skip_test("the library does not use the cycle counter here");
    assert_ok(crosslog_close());
    unlink(log_path());
    if (!ticks_per_hour) {
        const int64_t start = xl_monotonic();
        const uint64_t cycles = xl_cycles();
        sleep_ms(10);
        const double ticks = (double)(xl_cycles() - cycles);
        ticks_per_hour = (int64_t)(ticks / (double)(xl_monotonic() - start) * 3600e9);
    }
    atomic_store(&xl_hooks.cycles_offset, 10 * ticks_per_hour);
}

static void jump_counter(enum jump jump)
{
    enum { NEAR_ZERO = 100000 };
    const int64_t distances[JUMPS] = {
        [FORWARD] = ticks_per_hour,
        [BACK] = -ticks_per_hour,
        [RESET] = NEAR_ZERO - (int64_t)xl_cycles(),
    };
    atomic_fetch_add(&xl_hooks.cycles_offset, distances[jump]);
}

/* The numbered lines so far, of whichever thread. */
struct series {
    long count;
    struct window windows[64];
};

static void log_next(int number, void *context)
{
    (void)number;
    struct series *const series = context;
    MUST(series->count < (long)COUNT_OF(series->windows));
    series->windows[series->count] = log_timed(series->count);
    series->count++;
}

static void log_from_two_threads(struct series *series)
{
    for (int round = 0; round < 2; round++) {
        log_next(0, series);
        run_team(1, log_next, series);
    }
}

static void assert_series(const struct series *series)
{
    assert_stamped(series->windows, (size_t)series->count);
}

/* Leaves the log with one line written, and so with a measured rate. */
static void open_and_drain(struct series *series, const char *mode, const char *settings)
{
    open_log("mode=%s %s", mode, settings);
    log_next(0, series);
    sleep_ms(10);
    MUST(crosslog_flush(PATIENCE_MS) == 0);
}

static void log_and_flush(struct series *series)
{
    log_next(0, series);
    assert_ok(crosslog_flush(PATIENCE_MS));
}

static void log_and_sync(struct series *series)
{
    log_next(0, series);
    assert_ok(crosslog_sync(PATIENCE_MS));
}

static void log_fatal(struct series *series)
{
    const int64_t start = wall_now();
    CROSSLOG_FATAL(NUMBERED(0, series->count, 40));
    series->windows[series->count++] = (struct window){start, wall_now()};
}

static void log_only(struct series *series)
{
    log_next(0, series);
}

static void check_written_on_return(const char *mode, void (*call)(struct series *))
{
    for (enum jump jump = 0; jump < JUMPS; jump++) {
        prepare_for_jumps();
        struct series series = {0};
        open_and_drain(&series, mode, "flush=1h");
        log_next(0, &series);
        jump_counter(jump);
        call(&series);
        const size_t written = count_lines(log_path());
        cr_assert_eq(written, 3, "%zu of 3 lines are written after %s", written, jump_names[jump]);
        assert_series(&series);
    }
}

TEST_MODES(counter, flush_writes_after_a_jump)
{
    check_written_on_return(mode, log_and_flush);
}

TEST_MODES(counter, sync_writes_after_a_jump)
{
    check_written_on_return(mode, log_and_sync);
}

TEST_MODES(counter, fatal_writes_after_a_jump)
{
    check_written_on_return(mode, log_fatal);
}

Test(counter, an_unbuffered_call_writes_after_a_jump)
{
    check_written_on_return("unbuffered", log_only);
}

static size_t count_after_a_turn_of_the_loop(void)
{
    struct pollfd wake_up = {.fd = crosslog_loop_fd(), .events = POLLIN};
    if (wake_up.fd >= 0 && (poll(&wake_up, 1, 0) == 1 || crosslog_loop_timeout() == 0))
        assert_ok(crosslog_loop_drain());
    return count_lines(log_path());
}

static void check_written_unasked(const char *mode)
{
    for (enum jump jump = 0; jump < JUMPS; jump++) {
        prepare_for_jumps();
        struct series series = {0};
        open_and_drain(&series, mode, "flush=5ms");
        log_from_two_threads(&series);
        jump_counter(jump);
        log_from_two_threads(&series);
        cr_assert(EVENTUALLY(count_after_a_turn_of_the_loop() == (size_t)series.count),
                  "lines stay pending after %s", jump_names[jump]);
        assert_series(&series);
    }
}

Test(counter, the_flusher_writes_unasked_after_a_jump)
{
    check_written_unasked("background");
}

Test(counter, the_loop_writes_unasked_after_a_jump)
{
    check_written_unasked("loop");
}

TEST_MODES(counter, lines_keep_their_order_and_time_across_a_jump)
{
    for (enum jump jump = 0; jump < JUMPS; jump++) {
        prepare_for_jumps();
        struct series series = {0};
        open_and_drain(&series, mode, "flush=1h");
        log_from_two_threads(&series);
        jump_counter(jump);
        log_from_two_threads(&series);
        assert_series(&series);
        log_from_two_threads(&series);
        assert_series(&series);
    }
}

/* Long enough that the time of the last drain, of the jump or of the next drain would be wrong. */
static void pause_beyond_the_slack(void)
{
    sleep_ms((int)(SLACK / XL_MS) + 50);
}

static void check_times_with_pauses(enum jump jump)
{
    prepare_for_jumps();
    struct series series = {0};
    open_and_drain(&series, "buffered", "");
    pause_beyond_the_slack();
    log_from_two_threads(&series);
    pause_beyond_the_slack();
    jump_counter(jump);
    log_from_two_threads(&series);
    pause_beyond_the_slack();
    assert_series(&series);
}

Test(counter, a_stamp_is_the_time_of_the_call_across_a_jump_forward)
{
    check_times_with_pauses(FORWARD);
}

Test(counter, a_stamp_is_the_time_of_the_call_across_a_jump_back)
{
    check_times_with_pauses(BACK);
}

Test(counter, a_stamp_is_the_time_of_the_call_across_a_reset)
{
    check_times_with_pauses(RESET);
}

/* No drain has measured the counter's rate yet. */
TEST_MODES(counter, a_jump_may_come_right_after_open)
{
    for (enum jump jump = 0; jump < JUMPS; jump++) {
        for (int lines_before = 0; lines_before < 2; lines_before++) {
            prepare_for_jumps();
            struct series series = {0};
            open_log("mode=%s flush=1h", mode);
            if (lines_before)
                log_next(0, &series);
            jump_counter(jump);
            log_from_two_threads(&series);
            assert_series(&series);
            log_from_two_threads(&series);
            assert_series(&series);
        }
    }
}

TEST_MODES(counter, jumps_may_follow_each_other_with_lines_between)
{
    static const enum jump jumps[] = {BACK, BACK, FORWARD, RESET, FORWARD, FORWARD, BACK, RESET};
    prepare_for_jumps();
    struct series series = {0};
    open_and_drain(&series, mode, "flush=1h");
    for (size_t i = 0; i < COUNT_OF(jumps); i++) {
        log_from_two_threads(&series);
        jump_counter(jumps[i]);
    }
    log_from_two_threads(&series);
    assert_series(&series);
}

/* More than one batch, so that some are still in their pages when the pipe is read again. */
enum { STALLED_LINES = 4000 };

struct stalled_flush {
    atomic_bool begun, returned;
    uint64_t written; /* on return */
};

static void log_and_flush_into_the_pipe(int writer, void *context)
{
    struct stalled_flush *const flush = context;
    log_numbered(writer, 0, STALLED_LINES);
    flush->begun = true;
    MUST(crosslog_flush(-1) == 0);
    flush->written = log_stats().written;
    flush->returned = true;
}

TEST_MODES(counter, a_jump_may_come_while_a_flush_waits_for_a_pipe)
{
    const bool calls_wait = strcmp(mode, "unbuffered") == 0;
    for (enum jump jump = 0; jump < JUMPS; jump++) {
        prepare_for_jumps();
        struct test_pipe *const pipe = make_full_pipe();
        open_log("mode=%s flush=1h file='%s'", mode, pipe->path);
        const int64_t start = wall_now();
        struct stalled_flush *const flush = lasting(sizeof *flush);
        struct team *const team = start_team(1, log_and_flush_into_the_pipe, flush);
        cr_assert(EVENTUALLY((calls_wait || flush->begun) && log_stats().writes > 0));
        /* Nothing shows that the flush has read the clock. If it has not, the test still passes. */
        sleep_ms(20);
        jump_counter(jump);
        start_reading(pipe, 0);
        cr_assert(EVENTUALLY(flush->returned), "the flush hangs after %s", jump_names[jump]);
        join_team(team);
        cr_assert_eq(flush->written, STALLED_LINES, "%ld lines are written after %s",
                     (long)flush->written, jump_names[jump]);

        const char *const copy = finish_reading(pipe);
        assert_complete(tally_file(copy, 1, STALLED_LINES));
        const struct window window = {start, wall_now()};
        const struct lines lines = read_lines(copy);
        for (size_t i = 0; i < lines.count; i++)
            if (lines.at[i][0])
                assert_within(lines.at[i], window);
    }
}

struct victim {
    const char *mode, *settings;
    enum jump jump;
    struct series series;
};

static int log_across_a_jump_and_die(void *context)
{
    struct victim *const victim = context;
    open_and_drain(&victim->series, victim->mode, victim->settings);
    log_from_two_threads(&victim->series);
    jump_counter(victim->jump);
    log_from_two_threads(&victim->series);
    return raise(SIGKILL);
}

TEST_MODES(counter, a_spool_keeps_order_and_time_across_a_jump)
{
    struct victim *const victim =
        mmap(NULL, sizeof *victim, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cr_assert(victim != MAP_FAILED);
    const char *const settings = text_of("flush=1h spool='%s'", temp_path("spool"));
    for (enum jump jump = 0; jump < JUMPS; jump++) {
        prepare_for_jumps();
        *victim = (struct victim){.mode = mode, .settings = settings, .jump = jump};
        assert_killed(run_child(log_across_a_jump_and_die, victim), SIGKILL);
        pause_beyond_the_slack();

        open_log("mode=buffered %s", settings);
        assert_complete(tally_log(1, victim->series.count));
        const struct lines lines = read_lines(log_path());
        for (long i = 0; i < victim->series.count; i++)
            assert_within(lines.at[i], victim->series.windows[i]);
    }
}
