#include "drain/flush.h"

#include "drain/drain.h"
#include "drain/flusher.h"
#include "drain/log.h"
#include "drain/wake.h"
#include "os/error.h"
#include "text/format.h"

/* A waiter asks again this often, in case a wake-up went astray with a closed pipe. */
#define NUDGE_AGAIN XL_SECOND

enum { MOST_ROUNDS = 5 };

static bool summon_flusher(void)
{
    return xl_flusher_is_running() && xl_wake_always();
}

static bool nothing_is_pending(void)
{
    if (!xl_drain_enter(XL_AT_ONCE))
        return false;
    const bool clear = xl_pass_is_clear();
    /* A handler's pass may have left callbacks their lines. */
    struct xl_outcome outcome;
    if (clear)
        xl_pass(XL_IN_CALLER, &outcome);
    xl_drain_leave(XL_IN_CALLER);
    return clear;
}

bool xl_flush(enum xl_goal goal, int64_t deadline)
{
    const uint64_t serial = xl_pass_serial();
    const uint64_t target = xl_ticks();
    struct xl_outcome outcome = {.progress = XL_SENT};
    for (bool nudged = false;;) {
        const uint32_t count = xl_event_count(&xl_pass_progress);
        if (!serial || xl_pass_reached(goal) >= target || xl_pass_serial() != serial)
            return true;

        if (nudged ? xl_flusher_is_running() : summon_flusher()) {
            const int64_t again = xl_monotonic() + NUDGE_AGAIN;
            if (!xl_event_wait(&xl_pass_progress, count, XL_MIN(deadline, again)))
                return nothing_is_pending();
            nudged = xl_monotonic() < again;
        } else if ((outcome.progress != XL_SENT && !xl_drain_wait(&outcome.wait, deadline)) ||
                   !xl_drain_once(XL_IN_CALLER, deadline, &outcome)) {
            return false;
        }
    }
}

bool xl_flush_or_abandon(void)
{
    xl_sinks_recheck();
    for (int round = 0; round < MOST_ROUNDS; round++) {
        const uint64_t bytes = xl_counted(XL_BYTES);
        if (xl_flush(XL_DELIVERED, xl_after(XL_PATIENCE)))
            return true;
        if (xl_counted(XL_BYTES) == bytes)
            break;
    }
    if (xl_drain_enter(xl_monotonic() + XL_PATIENCE / 4)) {
        xl_sinks_abandon();
        xl_drain_leave(XL_IN_CALLER);
        xl_flush(XL_HANDED_OVER, xl_after(XL_PATIENCE));
    }
    return false;
}

void xl_flush_for_pages(uint32_t count)
{
    struct xl_outcome outcome;
    if (summon_flusher())
        xl_event_wait(&xl_pass_progress, count, xl_monotonic() + NUDGE_AGAIN);
    else if (xl_drain_once(XL_IN_CALLER, XL_NEVER, &outcome) && outcome.progress == XL_STALLED &&
             xl_event_count(&xl_pass_progress) == count)
        xl_drain_wait(&outcome.wait, XL_NEVER);
}

int xl_flush_result(int down)
{
    const int error = xl_sinks_take_error();
    if (error || !down)
        return error;
    return xl_fail(down, "A sink has nobody to write to: %s.", xl_error_text(-down));
}
