#include "drain/drain.h"

#include "buffer/thread.h"
#include "os/deadlines.h"
#include "spool/spool.h"

/* An asker sets the flag and then tries the word; an owner does the reverse. One sees the other. */
static void pass_while_requested(void)
{
    while (xl_owner_pass_is_requested() && xl_owner_acquire(XL_NORMAL, XL_AT_ONCE)) {
        struct xl_outcome outcome;
        XL_STEP("drain: acquired");
        xl_pass(XL_PRIMARY, false, &outcome);
        xl_owner_release(XL_PRIMARY);
    }
}

void xl_drain_release(void)
{
    XL_STEP("drain: releasing");
    xl_owner_release(XL_PRIMARY);
    pass_while_requested();
    if (!(xl_context() & (XL_IN_HANDLER | XL_IN_DRAIN)))
        xl_sinks_housekeep(XL_AT_ONCE);
}

void xl_drain_soon(void)
{
    xl_owner_request_pass();
    pass_while_requested();
}

long xl_drain_once(int64_t deadline, struct xl_outcome *outcome)
{
    if (!xl_owner_acquire(XL_NORMAL, deadline))
        return -1;
    XL_STEP("drain: acquired");
    const size_t lines = xl_pass(XL_PRIMARY, false, outcome);
    xl_drain_release();
    return (long)lines;
}

bool xl_drain_wait(struct xl_outcome *outcome, int64_t deadline)
{
    const int64_t now = xl_monotonic();
    if (now >= deadline)
        return false;
    const int64_t until = XL_MIN(XL_MIN(deadline, outcome->retry), now + XL_WAITER_STALL_INTERVAL);
    if (XL_SYS(poll(outcome->fds, outcome->count, xl_ms_until(until))) < 0)
        xl_sleep(XL_POLL_INTERVAL);
    return true;
}

/*
 * With several sinks, frozen lines would be repeated in those that work. A signal handler that
 * gives up may be followed by more of the process's life, which needs the spool.
 */
void xl_drain_give_up(void)
{
    XL_ASSERT(xl_owner_is_me());
    if ((xl_context() & (XL_IN_CONTROL | XL_IN_EXIT)) && xl_sinks_count() == 1 &&
        xl_pass_is_stalled())
        xl_spool_freeze();
    if (xl_passes.serial)
        xl_sinks_abandon();
}

/* One pass, in whichever role is to be had. False if neither is. */
static bool final_pass(int64_t holder_deadline, int64_t deadline, bool give_up,
                       struct xl_outcome *outcome)
{
    const bool primary = !xl_owner_is_me() && xl_owner_acquire(XL_URGENT, holder_deadline);
    if (!primary && !xl_owner_take_over(deadline))
        return false;
    if (give_up)
        xl_drain_give_up();
    xl_pass(primary ? XL_PRIMARY : XL_TAKEOVER, true, outcome);
    xl_owner_release(primary ? XL_PRIMARY : XL_TAKEOVER);
    return true;
}

static void drain_until(int64_t deadline)
{
    struct xl_outcome outcome;
    do {
        /* Half the time for the holder to finish, and half to do without it. */
        const int64_t now = xl_monotonic();
        if (!final_pass(now + (deadline - now) / 2, deadline, false, &outcome) ||
            outcome.progress == XL_SENT || (outcome.progress == XL_BACKLOG && outcome.down))
            return;
    } while (xl_drain_wait(&outcome, deadline));
    final_pass(deadline + XL_OWNER_SHORT_LIMIT, deadline, true, &outcome);
}

void xl_drain_final(int64_t deadline)
{
    const unsigned context = xl_context_enter(XL_IN_HANDLER);
    if (context & XL_IN_CALLBACK)
        xl_replay_save_progress();
    xl_sinks_ask(XL_RECHECK);
    if (xl_passes.serial) {
        drain_until(deadline);
        pass_while_requested();
    }
    xl_context_set(context);
}
