/*
 * The self-pipe trick, for the host: the handler writes the signal's number to a pipe, and the
 * main loop reads it. A forked child inherits the handler, so it needs a pipe of its own before
 * the first signal arrives. Signals are blocked from before the fork until it has one.
 */
#include <errno.h>

#include "buffer/registry.h"
#include "crash/crash.h"
#include "os/fd.h"
#include "os/process.h"
#include "os/sys.h"
#include "text/format.h"

/* Changes to these hold the registry's lock. */
static struct xl_pipe route;
static _Atomic uint32_t owner;
static struct sigaction displaced[NSIG];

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

void xl_signal_pipe_forked(void)
{
    /* Under another number, a new pipe would have no reader. */
    if (xl_fd_is_ours(&route.reader))
        (void)xl_pipe_renew(&route);
    if (owner)
        owner = xl_pid();
}

static int check(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    if (signal <= 0 || signal >= NSIG || sigaddset(&set, signal) < 0)
        return xl_fail(-EINVAL, "%d is not a signal that a program can handle.", signal);
    if (signal == SIGKILL || signal == SIGSTOP)
        return xl_fail(-EINVAL, "Signal %d cannot be caught.", signal);
    if (xl_is_crash_signal(signal))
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

int xl_signal_pipe_open(const int *signals, size_t count)
{
    if (!signals && count > 0)
        return xl_fail(-EINVAL, "The list of signals is a null pointer.");
    for (size_t i = 0; i < count; i++)
        if (check(signals[i]) < 0)
            return -EINVAL;

    struct xl_registry_lock held;
    xl_registry_lock(&held);
    int error = owner == xl_pid() && xl_pipe_is_ours(&route) ? 0 : xl_pipe_renew(&route);
    if (!error)
        owner = xl_pid();
    for (size_t i = 0; !error && i < count; i++)
        error = redirect(signals[i]);
    const int reader = xl_fd_number(&route.reader);
    xl_registry_unlock(&held);
    return error ? xl_fail(error, "Cannot route signals to a pipe: %s.", xl_error_text(-error))
                 : reader;
}
