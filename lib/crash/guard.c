/*
 * A step runs with the fault signals unblocked, so a fault in it enters the crash handler again,
 * which jumps back here. A timer turns a hang into the same thing: it sends this thread the
 * signal that is being handled, the only one that is sure to reach that handler.
 */
#include "crash/crash.h"
#include "os/deadlines.h"
#include "os/signals.h"

#include <setjmp.h>

static sigjmp_buf way_out;
static volatile sig_atomic_t armed;

void xl_guarded(int signal, void (*step)(void *), void *argument)
{
    static sigset_t handlers_mask;
    volatile int timer = xl_signal_timer_start(signal, XL_CRASH_STEP_LIMIT);
    if (sigsetjmp(way_out, 0) == 0) {
        armed = true;
        xl_signal_unblock(signal, true, &handlers_mask);
        step(argument);
    }
    /* While a finished step still takes the signal, so that a late expiry is not left pending. */
    xl_signal_timer_stop(timer);
    timer = XL_NO_TIMER;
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
