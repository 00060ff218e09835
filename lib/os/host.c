#include "os/host.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "os/sys.h"
#include "os/time.h"

/* POSIX does not list pthread_setcancelstate() as signal-safe; in glibc and musl it is. */
struct xl_host_state xl_host_save(void)
{
    struct xl_host_state host = {.error = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &host.cancel_state);
    return host;
}

void xl_host_restore(struct xl_host_state host)
{
    pthread_setcancelstate(host.cancel_state, NULL);
    errno = host.error;
}

static void mask_all_but_faults(int how, sigset_t *previous)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < XL_LENGTH(faults); i++)
        sigdelset(&blocked, faults[i]);
    XL_SYS_SURE(pthread_sigmask(how, &blocked, previous));
}

void xl_signals_block(sigset_t *previous)
{
    mask_all_but_faults(SIG_BLOCK, previous);
}

void xl_signals_admit_only_faults(void)
{
    mask_all_but_faults(SIG_SETMASK, NULL);
}

void xl_signals_restore(const sigset_t *previous)
{
    XL_SYS_SURE(pthread_sigmask(SIG_SETMASK, previous, NULL));
}

void xl_signals_forget_write(int error)
{
    const int raised = error == EPIPE ? SIGPIPE : SIGXFSZ;
    if (error != EPIPE && error != EFBIG)
        return;
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, raised);
    XL_SYS_SURE(sigtimedwait(&wanted, NULL, &(const struct timespec){0}));
}

static int write_once(int fd, const char *data, size_t size, size_t *done)
{
    /* Only these two, since the write may block. */
    sigset_t raised;
    sigset_t previous;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    XL_SYS_SURE(pthread_sigmask(SIG_BLOCK, &raised, &previous));
    const ssize_t written = XL_SYS(write(fd, data + *done, size - *done));
    const int error = written < 0 ? errno : 0;
    xl_signals_forget_write(error);
    xl_signals_restore(&previous);
    *done += (size_t)XL_MAX(written, 0);
    return written == 0 ? EIO : error;
}

int xl_write_without_signals(int fd, const char *data, size_t size, int64_t deadline)
{
    for (size_t done = 0; done < size;) {
        struct pollfd room = {.fd = fd, .events = POLLOUT};
        const int ready = XL_SYS(poll(&room, 1, xl_ms_until(deadline)));
        if (ready == 0)
            return -ETIMEDOUT;
        if (ready < 0 && errno == EINTR)
            continue;
        const int error = write_once(fd, data, size, &done);
        if (error && (ready < 0 || (error != EINTR && error != EAGAIN)))
            return -error;
    }
    return 0;
}
