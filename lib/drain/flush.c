/* Waiting for passes, in ordinary code. */
#include "drain/drain.h"

#include "drain/flusher.h"
#include "os/deadlines.h"
#include "text/format.h"

static bool wake_flusher(void)
{
    return xl_flusher_is_running() && xl_wake_always();
}

static bool nothing_is_pending(void)
{
    if (!xl_owner_acquire(XL_NORMAL, XL_AT_ONCE))
        return false;
    const bool clear = xl_pass_is_clear();
    /* A handler's pass may have left callbacks their lines. */
    struct xl_outcome outcome;
    if (clear)
        xl_pass(XL_PRIMARY, false, &outcome);
    xl_drain_release();
    return clear;
}

static bool wait_for_goal(enum xl_goal goal, int64_t deadline)
{
    struct xl_outcome outcome;
    /* The usual case without a flusher, which spares mode=unbuffered a reading of the clock. */
    if (xl_passes.serial && !xl_flusher_is_running() && xl_drain_once(deadline, &outcome) >= 0 &&
        outcome.progress == XL_SENT)
        return true;
    const uint64_t serial = xl_passes.serial;
    const uint64_t target = xl_ticks();
    outcome.progress = XL_SENT;
    for (bool woken = false;;) {
        const uint32_t count = xl_passes.progress.count;
        if (!serial || xl_passes.reached[goal] >= target || xl_passes.serial != serial)
            return true;

        if (woken ? xl_flusher_is_running() : wake_flusher()) {
            const int64_t again = xl_monotonic() + XL_WAKE_INTERVAL;
            if (!xl_event_wait(&xl_passes.progress, count, XL_MIN(deadline, again)))
                return nothing_is_pending();
            woken = xl_monotonic() < again;
        } else if ((outcome.progress != XL_SENT && !xl_drain_wait(&outcome, deadline)) ||
                   xl_drain_once(deadline, &outcome) < 0) {
            return false;
        }
    }
}

bool xl_flush(enum xl_goal goal, int64_t deadline)
{
    XL_ASSERT(!xl_owner_is_me());
    const bool in_time = wait_for_goal(goal, deadline);
    xl_tsan_after_callbacks();
    return in_time;
}

bool xl_flush_or_give_up(void)
{
    xl_sinks_ask(XL_RECHECK);
    for (int64_t waited = 0; waited < XL_SLOW_SINK_LIMIT; waited += XL_STALL_LIMIT) {
        const uint64_t bytes = xl_counted(XL_BYTES);
        if (xl_flush(XL_DELIVERED, xl_after(XL_STALL_LIMIT)))
            return true;
        if (xl_counted(XL_BYTES) == bytes)
            break;
    }
    if (xl_owner_acquire(XL_URGENT, xl_after(XL_GIVE_UP_LIMIT))) {
        xl_drain_give_up();
        xl_drain_release();
        xl_flush(XL_HANDED_OVER, xl_after(XL_STALL_LIMIT));
    }
    return false;
}

void xl_flush_for_pages(uint32_t count)
{
    struct xl_outcome outcome;
    if (wake_flusher())
        xl_event_wait(&xl_passes.progress, count, xl_monotonic() + XL_WAKE_INTERVAL);
    else if (xl_drain_once(XL_NEVER, &outcome) >= 0 && outcome.progress == XL_STALLED &&
             xl_passes.progress.count == count)
        xl_drain_wait(&outcome, XL_NEVER);
}

int xl_flush_result(int down)
{
    const int error = xl_sinks_take_error();
    if (error || !down)
        return error;
    return xl_fail(down, "A sink has nobody to write to: %s.", xl_error_text(-down));
}

int xl_flush_for_host(int timeout_ms)
{
    const int64_t deadline = xl_deadline_after_ms(timeout_ms);
    xl_sinks_ask(XL_RECHECK);
    const bool in_time = xl_flush(XL_DELIVERED, deadline);
    /* A host flushes before it rearranges its descriptors or limits. */
    xl_sinks_ask(XL_RECHECK);
    if (!in_time)
        return xl_fail(-ETIMEDOUT, "The sinks did not take every line within %d ms.", timeout_ms);
    xl_sinks_housekeep(deadline);
    return xl_flush_result(xl_passes.down);
}

/* One failed sink is no reason to leave the others' lines off the disk. */
int xl_sync_for_host(int timeout_ms)
{
    const int flush_error = xl_flush_for_host(timeout_ms);
    if (!xl_owner_acquire(XL_URGENT, flush_error == -ETIMEDOUT ? XL_AT_ONCE : XL_NEVER))
        return flush_error;
    const int sync_error = xl_sinks_sync();
    xl_drain_release();
    return sync_error ? sync_error : flush_error;
}
