/*
 * The crash handler stands in front of whatever a signal would have done: it reports, and then
 * does that. Either it calls the previous handler as the kernel would have, or it restores the
 * default action and returns, for the signal to strike the same instruction again. So a core
 * dump shows the original siginfo and registers, and not this handler.
 */
#include <crosslog.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "buffer/thread.h"
#include "crash/drain.h"
#include "crash/guard.h"
#include "crash/report.h"
#include "os/deadlines.h"
#include "os/error.h"
#include "os/host.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/signals.h"
#include "os/stack.h"
#include "os/sys.h"
#include "os/unwind.h"
#include "text/format.h"

struct watch {
    const char *name;
    int signal;
    bool is_request; /* to end the process: no fault, so no backtrace */
    bool installed;
    atomic_bool spent; /* `previous` had SA_RESETHAND, and has had its one call */
    struct sigaction previous;
};

static struct watch watches[] = {
    {.signal = SIGSEGV, .name = "SIGSEGV"},
    {.signal = SIGBUS, .name = "SIGBUS"},
    {.signal = SIGILL, .name = "SIGILL"},
    {.signal = SIGFPE, .name = "SIGFPE"},
    {.signal = SIGABRT, .name = "SIGABRT"},
    {.signal = SIGTERM, .name = "SIGTERM", .is_request = true},
    {.signal = SIGINT, .name = "SIGINT", .is_request = true},
    {.signal = SIGHUP, .name = "SIGHUP", .is_request = true},
    {.signal = SIGQUIT, .name = "SIGQUIT", .is_request = true},
};

static struct xl_lock installing;
static struct xl_lock reporting; /* a second thread to crash waits here, usually for good */
static uint32_t owner;           /* 0 until the first call */

/* Where the previous handler last returned to. The same crash coming back needs no new report. */
static XL_THREAD_LOCAL uintptr_t resumed_at;

static void on_signal(int signal, siginfo_t *info, void *context);

static bool is_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* Whether the interrupted instruction raised the signal, and will again if it is resumed. */
static bool is_fault(const struct watch *watch, const siginfo_t *info)
{
    const bool memory_warning = watch->signal == SIGBUS && info->si_code == BUS_MCEERR_AO;
    return !watch->is_request && watch->signal != SIGABRT && info->si_code > 0 && !memory_warning;
}

static bool is_in_front(int signal)
{
    struct sigaction current = {0};
    return XL_SYS(sigaction(signal, NULL, &current)) < 0 || current.sa_sigaction == on_signal;
}

/* Claims the one call of a one-shot handler, too. The kernel lets nobody ignore a fault. */
static bool may_survive(struct watch *watch, const siginfo_t *info)
{
    if (!is_handler(&watch->previous))
        return watch->previous.sa_handler == SIG_IGN && !is_fault(watch, info);
    const bool one_shot = (unsigned)watch->previous.sa_flags & SA_RESETHAND;
    return !one_shot || !atomic_exchange(&watch->spent, true);
}

static void call_previous(const struct watch *watch, siginfo_t *info, ucontext_t *context)
{
    const struct sigaction *const previous = &watch->previous;
    sigset_t mask = previous->sa_mask;
    for (int signal = 1; signal < NSIG; signal++)
        if (sigismember(&context->uc_sigmask, signal) == 1)
            sigaddset(&mask, signal);
    if (!(previous->sa_flags & SA_NODEFER))
        sigaddset(&mask, watch->signal);
    xl_signals_restore(&mask);

    if (previous->sa_flags & SA_SIGINFO)
        previous->sa_sigaction(watch->signal, info, context);
    else
        previous->sa_handler(watch->signal);
    /* Every abort() is at the same instruction, and none of them comes back. */
    resumed_at = watch->signal == SIGABRT ? 0 : xl_interrupted_at(context);
}

static void die_on_return(const struct watch *watch, siginfo_t *info, ucontext_t *context)
{
    const int signal = watch->signal;
    XL_SYS_SURE(sigaction(signal, &(const struct sigaction){.sa_handler = SIG_DFL}, NULL));
    /* ppoll() and its kin return to a mask that may block it. */
    sigdelset(&context->uc_sigmask, signal);

    /* A fault recurs by itself, unless another thread has just mapped the page. */
    if (is_fault(watch, info)) {
        xl_signal_timer_start(signal, XL_CRASH_STEP_LIMIT);
        return;
    }
    /* The first process of a namespace is immune to the default action of any other signal. */
    if (xl_pid() == 1)
        _exit(128 + signal);
    xl_signal_resend(info);
}

static enum xl_detail detail_for(const struct watch *watch, const ucontext_t *context)
{
    if (watch->is_request)
        return XL_AND_SIGNAL;
    const bool repeated = resumed_at && resumed_at == xl_interrupted_at(context);
    return repeated ? XL_PENDING_LINES : XL_AND_BACKTRACE;
}

/* True when the process may live on. */
static bool handle(struct watch *watch, siginfo_t *info, ucontext_t *context)
{
    /* A child of vfork() or _Fork() has its parent's lines, and must leave them to the parent. */
    const bool ours = xl_pid() == owner;
    if (ours) {
        xl_lock(&reporting);
        xl_crash_hold();
        xl_crash_report(&(struct xl_crash){info, context, watch->name, detail_for(watch, context)});
    }
    const bool survives = may_survive(watch, info);
    if (ours && survives) {
        xl_crash_release();
        xl_unlock(&reporting);
    } else if (ours) {
        xl_crash_finish();
    }
    return survives;
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    struct watch *watch = watches;
    while (watch->signal != signal)
        watch++;

    if (xl_lock_is_mine(&reporting)) {
        /* A second Ctrl-C changes nothing. The guard's timer and faults end the guarded step. */
        if (watch->is_request && info->si_code != SI_TIMER)
            return;
        xl_guard_trip();
        die_on_return(watch, info, context);
        return;
    }

    const struct xl_host_state host = xl_host_save();
    /* A later handler that passes a request on to us, out of courtesy, does not mean to die. */
    if (watch->is_request && !is_in_front(signal)) {
        xl_host_restore(host);
        return;
    }
    /* The kernel has blocked everything already, unless a later handler called this one. */
    sigset_t interrupted;
    xl_signals_block(&interrupted);
    if (!handle(watch, info, context)) {
        die_on_return(watch, info, context);
        return;
    }
    xl_signals_restore(&interrupted);
    xl_host_restore(host);
    if (is_handler(&watch->previous))
        call_previous(watch, info, context);
}

static int install(struct watch *watch)
{
    struct sigaction current = {0};
    if (XL_SYS(sigaction(watch->signal, NULL, &current)) < 0)
        return -errno;
    /* A handler that came after ours may pass signals on to it: in front again, we would loop. */
    if (watch->is_request ? current.sa_handler != SIG_DFL
                          : watch->installed && is_handler(&current))
        return 0;

    watch->previous = current;
    watch->spent = false;
    struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    ours.sa_flags |= is_handler(&current) ? current.sa_flags & SA_RESTART : SA_RESTART;
    sigfillset(&ours.sa_mask);
    if (XL_SYS(sigaction(watch->signal, &ours, NULL)) < 0)
        return -errno;
    watch->installed = true;
    return 0;
}

static void adopt_child(void)
{
    xl_lock_reset(&installing);
    xl_lock_reset(&reporting);
    owner = xl_pid();
}

static int start(void)
{
    const int error = xl_altstacks_enable();
    if (error)
        return error;
    if (xl_at_fork(NULL, NULL, adopt_child) != 0)
        return -ENOMEM;
    xl_unwind_prepare();
    xl_invalidate_fast_path();
    owner = xl_pid();
    return 0;
}

int crosslog_catch_crashes(void)
{
    const struct xl_host_state host = xl_host_save();
    xl_lock(&installing);
    int error = owner ? 0 : start();
    if (!error)
        error = xl_altstack_provide();
    for (size_t i = 0; !error && i < XL_LENGTH(watches); i++)
        error = install(&watches[i]);
    xl_unlock(&installing);
    if (error)
        xl_fail(error, "Cannot install the crash handlers: %s.", xl_error_text(-error));
    xl_host_restore(host);
    return error;
}
