/* crosslog_signal_pipe(). */
#include "signals/checks.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

static int route(int signal)
{
    const int fd = crosslog_signal_pipe(&signal, 1);
    MUST(fd >= 0);
    return fd;
}

/* 0 when the pipe is empty. */
static int take(int fd)
{
    unsigned char signal = 0;
    MUST(read(fd, &signal, 1) == 1 || errno == EAGAIN);
    return signal;
}

static int read_in_order(void *unused)
{
    (void)unused;
    const int fd = crosslog_signal_pipe((const int[]){SIGINT, SIGTERM}, 2);
    MUST(fd >= 0 && (fcntl(fd, F_GETFD) & FD_CLOEXEC) && take(fd) == 0);
    MUST(route(SIGRTMAX) == fd && route(SIGINT) == fd && crosslog_signal_pipe(NULL, 0) == fd);
    errno = EDOM;
    raise(SIGTERM);
    raise(SIGRTMAX);
    raise(SIGINT);
    MUST(errno == EDOM);
    MUST(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 1);
    MUST(take(fd) == SIGTERM);
    MUST(take(fd) == SIGRTMAX);
    MUST(take(fd) == SIGINT);
    MUST(take(fd) == 0);

    /* A full pipe drops signals, and neither blocks nor kills. */
    const int room = fcntl(fd, F_SETPIPE_SZ, 4096);
    for (int i = 0; i < room + 10; i++)
        raise(SIGINT);
    MUST(take(fd) == SIGINT);
    return 0;
}

Test(signals, pipe_gives_a_byte_for_each_signal)
{
    assert_exited(run_child(read_in_order, NULL), 0);
}

Test(signals, pipe_refuses_bad_signals_and_changes_nothing)
{
    const int bad[] = {0,       -1,      NSIG,    SIGKILL, SIGSTOP,
                       SIGSEGV, SIGABRT, SIGTRAP, SIGSYS,  SIGRTMIN - 1};
    handle(SIGUSR1, SIG_IGN, 0);
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        cr_assert_eq(crosslog_signal_pipe((const int[]){SIGUSR1, bad[i]}, 2), -EINVAL);
        assert_contains(crosslog_error(), text_of("%d", bad[i]));
    }
    cr_assert_eq(crosslog_signal_pipe(NULL, 1), -EINVAL);
    cr_assert_eq(signal(SIGUSR1, SIG_DFL), SIG_IGN);
}

static void signal_self(void)
{
    kill(getpid(), SIGUSR1);
}

static int fork_with_an_early_signal(void *unused)
{
    (void)unused;
    /* Registered first, so it runs in the child before the library's handler does. */
    MUST(pthread_atfork(NULL, NULL, signal_self) == 0);
    const int fd = route(SIGUSR1);
    route(SIGUSR2);
    raise(SIGUSR2);
    const pid_t child = fork();
    if (child == 0) {
        MUST(take(fd) == SIGUSR1);
        return take(fd);
    }
    int status;
    MUST(waitpid(child, &status, 0) == child && status == 0);
    MUST(take(fd) == SIGUSR2);
    return take(fd);
}

Test(signals, pipe_of_a_child_is_its_own_from_the_first_instant)
{
    assert_exited(run_child(fork_with_an_early_signal, NULL), 0);
}

static int route_and_catch(void *context)
{
    struct fixture *const fixture = context;
    if (fixture->variant)
        route(SIGTERM);
    open_catching(fixture, "");
    const int fd = fixture->variant ? crosslog_signal_pipe(NULL, 0) : route(SIGTERM);
    MUST(crosslog_catch_crashes() == 0);
    raise(SIGTERM);
    MUST(take(fd) == SIGTERM);
    log_next(fixture, 0, 20);
    raise(SIGINT);
    return 0;
}

Test(signals, pipe_and_crash_handler_share_the_signals_in_either_order)
{
    for (EACH_MODE(fixture)) {
        fixture->variant = fixture->mode % 2;
        expect_death(route_and_catch, fixture, SIGINT);
        expect_complete(fixture);
        expect_logged(fixture, "SIGTERM", 0);
    }
}

static int lose_the_pipe(void *context)
{
    struct fixture *const fixture = context;
    open_catching(fixture, "");
    log_next(fixture, 0, 20);
    const int old = route(SIGTERM);
    MUST(dup2(STDOUT_FILENO, old) == old);
    const int fresh = route(SIGTERM);
    raise(SIGTERM);
    MUST(fresh != old && take(fresh) == SIGTERM && write(old, "mine", 4) == 4);
    close(fresh);
    raise(SIGTERM);
    return 0;
}

Test(signals, a_closed_pipe_can_be_asked_for_again_and_swallows_no_signal)
{
    struct fixture *const fixture = make_fixture(BACKGROUND);
    const struct child child = run_child(lose_the_pipe, fixture);
    assert_killed(child, SIGTERM);
    cr_assert_str_eq(child.out, "mine");
    expect_complete(fixture);
}
