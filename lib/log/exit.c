/*
 * The exit drain. It is a destructor, so it runs after atexit handlers and the destructors of
 * C++ objects. It leaves the log open and unbuffered, for whatever runs later still.
 */
#include <stdlib.h>

#include "buffer/thread.h"
#include "drain/drain.h"
#include "drain/flush.h"
#include "drain/flusher.h"
#include "log/emergency.h"
#include "log/lifetime.h"
#include "log/park.h"
#include "log/spool.h"
#include "os/host.h"

/* Long enough for the process to end; short enough for a destructor that joins a thread. */
#define LAST_MOMENTS (250 * XL_MS)

static _Atomic bool exiting;

bool xl_exit_has_begun(void)
{
    return exiting;
}

static void remove_spool_if_clear(void)
{
    xl_fork_forget_spool();
    if (xl_pass_is_clear())
        xl_spool_remove();
}

static void drain_in_order(void)
{
    const bool in_time = xl_flush_or_abandon();
    xl_log.mode = XL_MODE_UNBUFFERED;
    xl_park_begin(XL_PATIENCE / 2);
    xl_threads_quiesce(xl_monotonic() + (in_time ? XL_PATIENCE : 0));
    xl_flusher_stop();
    if (in_time)
        xl_flush_or_abandon();

    if (xl_drain_enter(xl_monotonic() + LAST_MOMENTS)) {
        struct xl_outcome outcome;
        xl_pass(XL_IN_CALLER, &outcome);
        remove_spool_if_clear();
        xl_drain_leave(XL_IN_CALLER);
    } else {
        /* The holder is stuck in a callback or a write. Later lines must not wait for it. */
        xl_log.drop = true;
        xl_drain_to_the_end(xl_monotonic() + LAST_MOMENTS);
    }
    xl_park_end();
    xl_park_begin(LAST_MOMENTS);
}

/* exit() came from a callback, or from a handler that interrupted this thread's drain. */
static void drain_from_within(void)
{
    xl_log.mode = XL_MODE_UNBUFFERED;
    xl_log.drop = true;
    xl_emergency_forsake_drain();
    xl_park_begin(XL_PATIENCE + LAST_MOMENTS);
    xl_drain_to_the_end(xl_after(XL_PATIENCE));
    remove_spool_if_clear();
}

__attribute__((destructor(101))) static void drain_at_exit(void)
{
    const struct xl_host_state host = xl_host_save();
    exiting = true;
    const bool within = xl_drain_is_mine();
    /* Another thread's close gets the time to finish its own drain. */
    const bool took_control = !within && !xl_lock_is_mine(&xl_log.control) &&
                              xl_lock_until(&xl_log.control, xl_monotonic() + 2 * XL_PATIENCE);
    if (within)
        drain_from_within();
    else if (xl_pass_serial())
        drain_in_order();
    if (took_control)
        xl_unlock(&xl_log.control);
    xl_host_restore(host);
}

void xl_exit_watch(void)
{
    static bool installed;
    if (!installed)
        installed = at_quick_exit(drain_at_exit) == 0;
}
