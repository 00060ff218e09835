/*
 * The self-pipe trick, for the host: the handler writes the signal's number to a pipe, and the
 * main loop reads it. A forked child inherits the handler, so it needs a pipe of its own before
 * the first signal arrives. Signals are blocked from before the fork until it has one.
 */
#include <crosslog.h>
#include <errno.h>
#include <pthread.h>

#include "os/error.h"
#include "os/fd.h"
#include "os/host.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/signals.h"
#include "os/sys.h"
#include "text/format.h"

static struct xl_pipe route;
static _Atomic uint32_t owner;
static struct sigaction displaced[NSIG];

/* Held with signals blocked, so that a handler may fork. */
static struct xl_lock lock;
static sigset_t holders_mask;

static void on_signal(int signal)
{
    /* A child of vfork() or _Fork() still has its parent's pipe. */
    if (xl_pid() != owner)
        return;
    const struct xl_host_state host = xl_host_save();
    if (!xl_pipe_send(&route, (unsigned char)signal)) {
        /* The host has closed the pipe. To swallow the signal would leave it deaf to SIGTERM. */
        if (XL_SYS(sigaction(signal, &displaced[signal], NULL)) == 0)
            XL_SYS_SURE(raise(signal));
    }
    xl_host_restore(host);
}

static void enter(void)
{
    sigset_t mask;
    xl_signals_block(&mask);
    xl_lock(&lock);
    holders_mask = mask;
}

static void leave(void)
{
    const sigset_t mask = holders_mask;
    xl_unlock(&lock);
    xl_signals_restore(&mask);
}

static void leave_in_child(void)
{
    const struct xl_host_state host = xl_host_save();
    /* Under another number, a new pipe would have no reader. */
    if (xl_fd_is_ours(&route.reader))
        (void)xl_pipe_renew(&route);
    owner = xl_pid();
    xl_host_restore(host);
    leave();
}

static int fork_watch_error;

static void watch_forks(void)
{
    fork_watch_error = xl_at_fork(enter, leave, leave_in_child);
}

static int check(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    if (signal <= 0 || signal >= NSIG || sigaddset(&set, signal) < 0)
        return xl_fail(-EINVAL, "%d is not a signal that a program can handle.", signal);
    if (signal == SIGKILL || signal == SIGSTOP)
        return xl_fail(-EINVAL, "Signal %d cannot be caught.", signal);
    if (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
        signal == SIGABRT)
        return xl_fail(-EINVAL, "Signal %d is a crash, which cannot wait for a main loop.", signal);
    return 0;
}

static int redirect(int signal)
{
    struct sigaction current = {0};
    if (XL_SYS(sigaction(signal, NULL, &current)) < 0)
        return -errno;
    if (current.sa_handler == on_signal)
        return 0;
    displaced[signal] = current;
    struct sigaction ours = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_ONSTACK};
    sigfillset(&ours.sa_mask);
    return XL_SYS(sigaction(signal, &ours, NULL)) < 0 ? -errno : 0;
}

static int open_route(const int *signals, size_t count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    int error = fork_watch_error;

    enter();
    const uint32_t self = xl_pid();
    if (!error && (owner != self || !xl_fd_is_ours(&route.reader) || !xl_fd_is_ours(&route.writer)))
        error = xl_pipe_renew(&route);
    if (!error)
        owner = self;
    for (size_t i = 0; !error && i < count; i++)
        error = redirect(signals[i]);
    const int reader = xl_fd_number(&route.reader);
    leave();

    if (error)
        return xl_fail(error, "Cannot route signals to a pipe: %s.", xl_error_text(-error));
    return reader;
}

int crosslog_signal_pipe(const int *signals, size_t count)
{
    if (!signals && count > 0)
        return xl_fail(-EINVAL, "The list of signals is a null pointer.");
    const struct xl_host_state host = xl_host_save();
    int result = 0;
    for (size_t i = 0; !result && i < count; i++)
        result = check(signals[i]);
    if (!result)
        result = open_route(signals, count);
    xl_host_restore(host);
    return result;
}
