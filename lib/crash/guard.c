/*
 * A step runs with the fault signals unblocked, so a fault in it enters the crash handler again,
 * which jumps back here. A timer turns a hang into the same thing: it sends this thread the
 * signal that is being handled, the only one that is sure to reach that handler.
 */
#include "crash/guard.h"

#include <setjmp.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "os/host.h"
#include "os/sys.h"

/* Longer than any deadline that a step keeps by itself. */
enum { HANG_SECONDS = 3, NO_TIMER = -1 };

/* The kernel's struct sigevent: libc's timer_create() may allocate, and may hide `thread`. */
struct timer_request {
    union sigval value;
    int signal;
    int notify;
    int thread;
    int padding[12];
};

enum { NOTIFY_THREAD = 4 };

static sigjmp_buf way_out;
static volatile sig_atomic_t armed;

static int start_timer(int signal)
{
    const struct timer_request request = {
        .signal = signal, .notify = NOTIFY_THREAD, .thread = (int)xl_tid()};
    const struct itimerspec once = {.it_value.tv_sec = HANG_SECONDS};
    int timer = NO_TIMER;
    if (XL_SYS(syscall(SYS_timer_create, CLOCK_MONOTONIC, &request, &timer)) < 0)
        return NO_TIMER;
    XL_SYS_SURE(syscall(SYS_timer_settime, timer, 0, &once, NULL));
    return timer;
}

void xl_guard_send_later(int signal)
{
    (void)start_timer(signal);
}

static void unblock_faults_and(int signal, sigset_t *previous)
{
    const int wanted[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, signal};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < XL_LENGTH(wanted); i++)
        sigaddset(&set, wanted[i]);
    XL_SYS_SURE(pthread_sigmask(SIG_UNBLOCK, &set, previous));
}

void xl_guarded(int signal, void (*step)(void *), void *argument)
{
    static sigset_t handlers_mask;
    volatile int timer = start_timer(signal);
    if (sigsetjmp(way_out, 0) == 0) {
        armed = true;
        unblock_faults_and(signal, &handlers_mask);
        step(argument);
    }
    /* While a finished step still takes the signal, so that a late expiry is not left pending. */
    if (timer != NO_TIMER)
        XL_SYS_SURE(syscall(SYS_timer_delete, timer));
    timer = NO_TIMER;
    xl_signals_restore(&handlers_mask);
    armed = false;
}

void xl_guard_trip(void)
{
    if (!armed)
        return;
    armed = false;
    siglongjmp(way_out, 1);
}
