/* The signals that the library's own writes raise, and those that it blocks while it writes. */
#include "signals/checks.h"

#include <fcntl.h>
#include <sys/ioctl.h>

/* Leaves a line pending for a standard output whose reader has gone. */
static void log_to_a_broken_pipe(void)
{
    int ends[2];
    MUST(pipe(ends) == 0 && dup2(ends[1], STDOUT_FILENO) == STDOUT_FILENO);
    MUST(crosslog_open("file=stdout mode=buffered") == 0);
    close(ends[0]);
    CROSSLOG_INFO("for nobody");
}

static int crash_with_a_broken_pipe(void *unused)
{
    (void)unused;
    forget_fault_handlers();
    MUST(crosslog_catch_crashes() == 0);
    log_to_a_broken_pipe();
    fault();
    return 0;
}

Test(signals, a_broken_pipe_does_not_replace_the_signal_of_a_crash)
{
    assert_killed(run_child(crash_with_a_broken_pipe, NULL), SIGSEGV);
}

static void log_the_signal(int number)
{
    crosslog_emergency(CROSSLOG_LEVEL_WARN, "signal %d", number);
}

static int log_under_a_full_mask(void *unused)
{
    (void)unused;
    struct sigaction action = {.sa_handler = log_the_signal};
    sigfillset(&action.sa_mask);
    MUST(sigaction(SIGUSR1, &action, NULL) == 0);
    log_to_a_broken_pipe();
    raise(SIGUSR1);
    MUST(log_stats().lost_error == 2);
    return 0;
}

Test(signals, a_handler_that_blocks_everything_is_left_no_sigpipe)
{
    assert_exited(run_child(log_under_a_full_mask, NULL), 0);
}

static int fork_with_a_broken_pipe(void *unused)
{
    (void)unused;
    log_to_a_broken_pipe();
    MUST(crosslog_signal_pipe((const int[]){SIGUSR1}, 1) >= 0);
    if (fork() == 0)
        _exit(0);
    MUST(log_stats().lost_error == 1);
    return 0;
}

Test(signals, the_flush_before_a_fork_leaves_no_sigpipe)
{
    assert_exited(run_child(fork_with_a_broken_pipe, NULL), 0);
}

static int overfill_stderr(void *context)
{
    const struct test_pipe *const stalled = context;
    MUST(dup2(open(stalled->path, O_WRONLY), STDERR_FILENO) == STDERR_FILENO);
    const char *const text = text_of("%8000s", "longer than the pipe");
    crosslog_write(CROSSLOG_LEVEL_INFO, text, strlen(text));
    park();
}

static bool holds_bytes(int fd)
{
    int size = 0;
    return ioctl(fd, FIONREAD, &size) == 0 && size > 0;
}

Test(signals, sigterm_ends_a_closed_log_that_is_stuck_on_stderr)
{
    struct test_pipe *const stalled = make_pipe();
    const struct child child = start_child(overfill_stderr, stalled);
    cr_expect(EVENTUALLY(holds_bytes(stalled->read_fd)));
    kill(child.pid, SIGTERM);
    assert_killed(finish_child(child), SIGTERM);
}
