/* The batch that a kill interrupted, when the recovery finds things changed. */
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "os/hooks.h"
#include "spool/victims.h"
#include "support/support.h"

TestSuite(spool_batches, .init = reset_fixture);

enum { LINES = 40 };

static size_t cut_short(size_t size)
{
    return size / 2 + 7;
}

/* The first flush is whole, and the second is cut. */
static int die_in_a_write(void *unused)
{
    (void)unused;
    open_undrained("");
    log_series(0, 0, LINES / 2);
    MUST(crosslog_flush(-1) == 0);
    log_series(0, LINES / 2, LINES);
    xl_hooks.shorten = cut_short;
    kill_at("sink: after write");
    return crosslog_flush(-1);
}

static void append(const char *text)
{
    const int fd = open(main_log(), O_WRONLY | O_APPEND | O_CLOEXEC);
    MUST(write(fd, text, strlen(text)) == (ssize_t)strlen(text));
    close(fd);
}

static struct tally assert_none_missing(void)
{
    const struct tally tally = tally_file(main_log(), 1, LINES);
    cr_assert_eq(tally.missing, 0, "%s", describe_tally(tally));
    return tally;
}

Test(spool_batches, a_torn_line_is_completed_with_no_talk_of_repeats)
{
    run_victim(die_in_a_write, NULL);
    cr_assert_not(is_complete(tally_file(main_log(), 1, 0)));
    write_file(text_of("%s/test.1.1.spool", spool_dir()), "an older file, which is damaged");
    recover_here("");
    assert_complete(tally_file(main_log(), 1, LINES));
    cr_assert_eq(count_lines(main_log()), LINES + 2);
    cr_assert_eq(count_in_logs("main", MAY_REPEAT), 0);
}

Test(spool_batches, another_format_repeats_lines_and_says_so)
{
    run_victim(die_in_a_write, NULL);
    recover_here("format=json");
    cr_assert_gt(assert_none_missing().repeated, 0);
    cr_assert_eq(count_in_logs("main", MAY_REPEAT), 1);
}

Test(spool_batches, another_writers_line_after_the_tear_loses_nothing)
{
    run_victim(die_in_a_write, NULL);
    append("\nsomebody else\n");
    recover_here("");
    cr_assert_eq(assert_none_missing().repeated, 0);
    cr_assert_eq(count_in_logs("main", MAY_REPEAT), 1);
}

static void overtake_once(const char *step)
{
    if (strcmp(step, "sink: before write") != 0)
        return;
    xl_hooks.step = (void (*)(const char *))NULL;
    append("\nsomebody else\n");
}

Test(spool_batches, nor_does_one_that_comes_just_before_the_rest_of_the_line)
{
    run_victim(die_in_a_write, NULL);
    xl_hooks.step = overtake_once;
    recover_here("");
    assert_none_missing();
    cr_assert_eq(count_in_logs("main", MAY_REPEAT), 1);
    cr_assert_eq(files_in(spool_dir()).count, 0);
}

Test(spool_batches, a_log_that_was_emptied_gets_the_whole_batch)
{
    run_victim(die_in_a_write, NULL);
    cr_assert_eq(truncate(main_log(), 0), 0);
    recover_here("");
    cr_assert_eq(tally_file(main_log(), 1, 0).seen, LINES / 2);
}

static int die_in_a_rotation(void *unused)
{
    (void)unused;
    static struct crosslog_logger even = CROSSLOG_LOGGER("even");
    open_undrained("rotate=1K");
    for (long n = 0; n < LINES / 2; n++) {
        CROSSLOG_INFO(NUMBERED(0, n, 30));
        CROSSLOG_LOG(&even, INFO, NUMBERED(1, n, 30));
    }
    kill_at("sink: rotation renamed");
    return crosslog_flush(-1);
}

Test(spool_batches, a_sink_that_takes_other_lines_does_not_go_by_the_old_count)
{
    run_victim(die_in_a_rotation, NULL);
    recover_here("loggers=even");
    struct tally_builder *const builder = start_tally(2);
    tally_expect(builder, 1, LINES / 2);
    tally_add_logs(builder, "main");
    const struct tally tally = finish_tally(builder);
    cr_assert_eq(tally.missing, 0, "%s", describe_tally(tally));
    cr_assert_eq(count_in_logs("main", MAY_REPEAT), 1);
}

static int die_among_twins(void *settings)
{
    open_undrained(settings);
    for (int i = 0; i < 10000; i++) {
        CROSSLOG_INFO("same");
        if (i == 99)
            MUST(crosslog_flush(-1) == 0);
    }
    xl_hooks.shorten = cut_short;
    kill_at("sink: after write");
    return crosslog_flush(-1);
}

Test(spool_batches, lines_that_are_all_alike_are_told_apart)
{
    run_victim(die_among_twins, (char[]){"format=raw"});
    recover_here("format=raw");
    cr_assert_eq(count_lines(main_log()), 10001);
    cr_assert_eq(count_in_logs("main", "same\n"), 10000);
}

Test(spool_batches, one_that_is_many_times_larger_in_our_format_is_written_whole)
{
    run_victim(die_among_twins, (char[]){"format=raw"});
    const uint64_t lines = recover_here(text_of("format=json field.wide=%s", padding(250)));
    cr_assert_eq(lines, 9900);
    cr_assert_eq(count_in_logs("main", "\"same\""), 9900);
}

static bool is_empty(const struct test_pipe *pipe)
{
    int unread = 0;
    return ioctl(pipe->read_fd, FIONREAD, &unread) == 0 && unread == 0;
}

static int die_writing_to_a_pipe(void *context)
{
    const struct test_pipe *const pipe = context;
    open_undrained(text_of("file='%s'", pipe->path));
    log_series(0, 0, 1000);
    MUST(crosslog_flush(-1) == 0);
    /* So that the next write is sure to find room. */
    MUST(EVENTUALLY(is_empty(pipe)));
    log_series(0, 1000, 10000);
    kill_at("sink: after write");
    return crosslog_flush(-1);
}

Test(spool_batches, on_a_pipe_one_batch_at_most_repeats_and_the_notice_says_so)
{
    struct test_pipe *const pipe = make_pipe();
    const struct child victim = start_child(die_writing_to_a_pipe, pipe);
    start_reading(pipe, 0);
    assert_killed(finish_child(victim), SIGKILL);
    /* It takes more than one only if the reader is held up for two seconds. */
    int tries = 0;
    for (; tries < 30 && files_in(spool_dir()).count > 0; tries++)
        run_child(recover, text_of("file='%s'", pipe->path));
    const char *const copy = finish_reading(pipe);
    const struct tally tally = tally_file(copy, 1, 10000);
    cr_assert(!tally.missing && !tally.torn && tally.repeated > 0, "%s", describe_tally(tally));
    cr_assert_gt(count_containing(read_lines(copy), MAY_REPEAT), 0);
    cr_assert_eq(count_containing(read_lines(copy), "numbered 0/999 "), 1);
    cr_assert_leq(count_containing(read_lines(copy), "numbered 0/9999 "), (size_t)tries);
}
