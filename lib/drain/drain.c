#include "drain/drain.h"

#include "buffer/thread.h"
#include "drain/log.h"
#include "os/deadlines.h"
#include "os/sys.h"

/* A waiter cannot be told that its sink was closed or given up on, so it looks this often. */
#define LONGEST_WAIT (100 * XL_MS)

struct xl_log xl_log;

static struct xl_lock role;
static struct xl_lock rescuer;

/*
 * Set before trying the role, and read after leaving it. All four are sequentially consistent,
 * so either the asker gets the role or the holder sees the flag.
 */
static _Atomic bool again;

/* The flusher retakes the role before a sleeper can wake, so it stands back for these. */
static _Atomic uint32_t pressing;

static bool take_role(int64_t deadline)
{
    if (!xl_lock_until(&role, deadline))
        return false;
    /* So that a log call from within the drain is noticed. */
    xl_thread_revoke();
    return true;
}

bool xl_drain_enter(int64_t deadline)
{
    pressing++;
    const bool taken = take_role(deadline);
    pressing--;
    return taken;
}

void xl_drain_bar_rescues(void)
{
    xl_lock(&rescuer);
}

void xl_drain_admit_rescues(void)
{
    xl_unlock(&rescuer);
}

static void pass(enum xl_context context, struct xl_outcome *outcome)
{
    XL_STEP("drain: role taken");
    if (again)
        again = false;
    xl_pass(context, outcome);
}

static void pass_while_asked(enum xl_context context)
{
    while (again && take_role(XL_AT_ONCE)) {
        struct xl_outcome outcome;
        pass(context, &outcome);
        xl_unlock(&role);
    }
}

void xl_drain_leave(enum xl_context context)
{
    XL_STEP("drain: leaving");
    xl_unlock(&role);
    pass_while_asked(context);
}

void xl_drain_soon(enum xl_context context)
{
    again = true;
    pass_while_asked(context);
}

bool xl_drain_is_mine(void)
{
    return xl_lock_is_mine(&role);
}

bool xl_drain_once(enum xl_context context, int64_t deadline, struct xl_outcome *outcome)
{
    for (int turns = 0; context == XL_IN_FLUSHER && pressing && turns < 100; turns++)
        xl_sleep(50 * XL_US);
    if (!take_role(deadline))
        return false;
    pass(context, outcome);
    xl_drain_leave(context);
    return true;
}

bool xl_drain_wait(struct xl_wait *wait, int64_t deadline)
{
    const int64_t now = xl_monotonic();
    if (now >= deadline)
        return false;
    const int64_t until = XL_MIN(XL_MIN(deadline, wait->retry), now + LONGEST_WAIT);
    if (XL_SYS(poll(wait->fds, wait->count, xl_ms_until(until))) < 0)
        xl_sleep(XL_POLL_INTERVAL);
    return true;
}

/* One pass, by whichever hand is to be had. False if neither is. */
static bool last_pass(int64_t role_deadline, int64_t deadline, bool give_up,
                      struct xl_outcome *outcome)
{
    const bool regular = !xl_drain_is_mine() && xl_drain_enter(role_deadline);
    if (!regular && (xl_lock_is_mine(&rescuer) || !xl_lock_until(&rescuer, deadline)))
        return false;
    if (give_up && xl_pass_serial())
        xl_sinks_abandon();
    if (regular) {
        pass(XL_IN_HANDLER, outcome);
        xl_unlock(&role);
    } else {
        xl_pass_rescue(outcome);
        xl_unlock(&rescuer);
    }
    return true;
}

void xl_drain_to_the_end(int64_t deadline)
{
    struct xl_outcome outcome;
    xl_sinks_recheck();
    do {
        /* Half the time for the holder to finish, and half to do without it. */
        const int64_t now = xl_monotonic();
        if (!last_pass(now + (deadline - now) / 2, deadline, false, &outcome) ||
            outcome.progress == XL_SENT || (outcome.progress == XL_BACKLOG && outcome.wait.down))
            return;
    } while (xl_drain_wait(&outcome.wait, deadline));
    last_pass(deadline + 50 * XL_MS, deadline, true, &outcome);
}

void xl_drain_forked(void)
{
    xl_lock_reset(&role);
    xl_lock_reset(&rescuer);
    again = false;
    pressing = 0;
    xl_pass_progress.waiters = 0;
}
