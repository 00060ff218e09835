/* Lines accepted are lines written plus lines reported lost, in the counters and in the log. */
#include "core/core.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* With memory=16K, a hundred times the pool. */
enum { WRITERS = 4, BURST = 7000, SENT = WRITERS * BURST };

static void assert_counters_agree(struct tally tally, uint64_t sent)
{
    const struct crosslog_stats stats = log_stats();
    cr_assert_eq(stats.accepted, sent);
    cr_assert_eq(stats.written, (uint64_t)tally.seen);
    cr_assert_eq(stats.lost, (uint64_t)tally.lost);
    cr_assert_eq(stats.lost_overflow, stats.lost);
}

TEST_MODES(accounting, block_delivers_a_burst_of_a_hundred_pools)
{
    struct test_pipe *const pipe = make_pipe();
    start_reading(pipe, 0);
    open_log("mode=%s memory=16K overflow=block format=raw file='%s'", mode, pipe->path);
    run_team(WRITERS, log_share, &(long){BURST});
    assert_ok(crosslog_flush(-1));
    const struct tally tally = tally_file(finish_reading(pipe), WRITERS, BURST);
    assert_complete(tally);
    assert_counters_agree(tally, SENT);
}

enum { SHORT_WRITERS = 3, LONG_LINES = 2, LONG_SIZE = 65500 };

struct contention {
    size_t field_size; /* of each long line */
    atomic_long short_lines[SHORT_WRITERS];
    atomic_int long_lines;
    atomic_bool stop;
};

static void log_short_lines(int writer, void *context)
{
    struct contention *const contention = context;
    for (long n = 0; !contention->stop; contention->short_lines[writer] = ++n)
        log_numbered(writer, n, n + 1);
}

static void log_long_lines(int number, void *context)
{
    struct contention *const contention = context;
    for (long n = 0; n < LONG_LINES; n++, contention->long_lines++)
        CROSSLOG_LOG_WITH(NULL, INFO, (crosslog_str("more", padding(contention->field_size))),
                          NUMBERED(SHORT_WRITERS + number, n, LONG_SIZE));
}

static long count_short_lines(const struct contention *contention)
{
    long count = 0;
    for (int writer = 0; writer < SHORT_WRITERS; writer++)
        count += contention->short_lines[writer];
    return count;
}

/* The short lines go on until the long ones have returned, so the pool never empties by itself. */
static void check_long_lines(const char *mode, const char *memory, int threads, size_t field_size)
{
    enum { MORE_THAN_THE_POOL = 4000 };
    struct contention contention = {.field_size = field_size};
    struct test_pipe *const pipe = make_pipe();
    start_reading(pipe, 1);
    /* The fixed field lengthens the output, so a batch frees fewer pages than a long line needs. */
    open_log("mode=%s memory=%s overflow=block field.wide=%s file='%s'", mode, memory, padding(250),
             pipe->path);
    struct team *const short_team = start_team(SHORT_WRITERS, log_short_lines, &contention);
    cr_assert(EVENTUALLY(count_short_lines(&contention) > MORE_THAN_THE_POOL));

    struct team *const long_team = start_team(threads, log_long_lines, &contention);
    const bool has_loop = strcmp(mode, "loop") == 0;
    const int expected = threads * LONG_LINES;
    (void)EVENTUALLY((has_loop && crosslog_loop_drain() < 0) || contention.long_lines == expected);
    const int returned = contention.long_lines;
    contention.stop = true;
    join_team(short_team);
    join_team(long_team);
    cr_assert_eq(returned, expected, "%d of %d long lines returned, beside %ld short ones",
                 returned, expected, count_short_lines(&contention));

    assert_ok(crosslog_flush(-1));
    const struct tally tally = tally_file(finish_reading(pipe), SHORT_WRITERS + threads, 0);
    assert_complete(tally);
    cr_assert_eq(tally.seen, count_short_lines(&contention) + expected);
}

TEST_MODES(accounting, block_admits_a_long_line_among_short_ones)
{
    check_long_lines(mode, "192K", 1, 0);
}

/* The pool is then as small as it can be: one line of max_line, with all the fields it can have. */
TEST_MODES(accounting, block_admits_a_line_that_needs_the_whole_pool)
{
    check_long_lines(mode, "16K", 1, PADDING_MAX);
}

TEST_MODES(accounting, block_admits_the_long_lines_of_several_threads)
{
    check_long_lines(mode, "16K", 3, 0);
}

TEST_MODES(accounting, drop_never_waits_for_a_stalled_sink_and_reports_the_rest)
{
    struct test_pipe *const pipe = make_full_pipe();
    open_log("mode=%s memory=16K overflow=drop file='%s'", mode, pipe->path);
    run_team(WRITERS, log_share, &(long){BURST});
    start_reading(pipe, 0);
    assert_ok(crosslog_flush(-1));
    const char *const copy = finish_reading(pipe);
    const struct tally tally = tally_file(copy, WRITERS, BURST);
    assert_accounted(tally);
    cr_assert(tally.seen > 0 && tally.lost > 0, "%s", describe_tally(tally));
    assert_counters_agree(tally, SENT);

    const struct lines lines = read_lines(copy);
    const size_t notices = count_containing(lines, " crosslog: lost ");
    cr_assert(notices >= 1 && notices <= 20, "%zu notices for one run of losses", notices);
    cr_assert_eq(count_containing(lines, " WARN  "), notices);
    cr_assert_eq(count_containing(lines, " lost="), notices);
}

static void log_mixed_sizes(int writer, void *unused)
{
    (void)unused;
    for (long n = 0; n < BURST; n++)
        CROSSLOG_INFO(NUMBERED(writer, n, n % 100 == 0 ? 10000 : n % 100));
}

TEST_MODES(accounting, drop_loses_only_whole_lines_and_close_reports_them)
{
    open_log("mode=%s memory=16K overflow=drop", mode);
    run_team(WRITERS, log_mixed_sizes, NULL);
    assert_ok(crosslog_close());
    const struct tally tally = tally_file(log_path(), WRITERS, BURST);
    assert_accounted(tally);
    assert_counters_agree(tally, SENT);
}

Test(accounting, drop_loses_nothing_that_fits_in_the_pool)
{
    struct test_pipe *const pipe = make_full_pipe();
    open_log("mode=background memory=1M overflow=drop file='%s'", pipe->path);
    log_numbered(0, 0, 10000);
    start_reading(pipe, 0);
    assert_ok(crosslog_flush(-1));
    assert_complete(tally_file(finish_reading(pipe), 1, 10000));
}

Test(accounting, memory_has_a_ceiling_while_a_sink_is_stalled)
{
    struct test_pipe *const pipe = make_full_pipe();
    open_log("mode=background memory=1M overflow=drop file='%s'", pipe->path);
    const long before = resident_kb(getpid());
    for (long n = 0; n < 200000; n++)
        CROSSLOG_INFO(NUMBERED(0, n, 500));
    const long growth = resident_kb(getpid()) - before;
    cr_assert_lt(growth, 16 * 1024, "100 MB of lines took %ld KB", growth);
    start_reading(pipe, 0);
    assert_ok(crosslog_flush(-1));
    assert_accounted(tally_file(finish_reading(pipe), 1, 200000));
}

static int log_to_a_full_disk(void *mode)
{
    open_log("mode=%s file=/dev/full", (const char *)mode);
    log_numbered(0, 0, 5);
    MUST(crosslog_flush(-1) == -ENOSPC && strstr(crosslog_error(), "/dev/full"));
    const struct crosslog_stats stats = log_stats();
    MUST(stats.accepted == 5 && stats.written == 0 && stats.bytes == 0);
    MUST(stats.lost == 5 && stats.lost_error == 5 && stats.errors > 0);
    return 0;
}

TEST_MODES(accounting, a_failing_sink_is_reported_by_flush_and_counted)
{
    assert_exited(run_child(log_to_a_full_disk, text_of("%s", mode)), 0);
}

TEST_MODES(accounting, the_counters_describe_the_file_until_the_next_open)
{
    open_log("mode=%s", mode);
    run_team(3, log_share, &(long){100});
    log_numbered(3, 0, 100);
    cr_assert_eq(log_stats().accepted, 400);
    assert_ok(crosslog_close());

    struct stat file;
    cr_assert_eq(stat(log_path(), &file), 0);
    struct crosslog_stats stats = log_stats();
    cr_assert(stats.accepted == 400 && stats.written == 400 && !stats.lost && !stats.errors);
    cr_assert_eq(stats.bytes, (uint64_t)file.st_size);
    cr_assert(stats.writes > 0 && stats.syscalls > stats.writes);

    open_log("mode=%s", mode);
    stats = log_stats();
    cr_assert(!stats.accepted && !stats.written && !stats.bytes && !stats.writes);
}

Test(accounting, older_and_newer_programs_get_the_counters_they_know)
{
    open_log("mode=unbuffered");
    log_numbered(0, 0, 3);
    const struct crosslog_stats whole = log_stats();
    cr_assert_eq(whole.written, 3);

    union {
        struct crosslog_stats stats;
        unsigned char bytes[2 * sizeof(struct crosslog_stats)];
    } theirs;
    for (size_t size = 0; size <= sizeof theirs; size += sizeof(uint64_t)) {
        memset(&theirs, 0xff, sizeof theirs);
        crosslog_get_stats(&theirs.stats, size);
        for (size_t i = 0; i < sizeof theirs; i++) {
            const int known = i < sizeof whole ? ((const unsigned char *)&whole)[i] : 0;
            cr_assert_eq(theirs.bytes[i], i < size ? known : 0xff, "byte %zu of %zu", i, size);
        }
    }
}
