#include "drain/schedule.h"

#include "buffer/thread.h"
#include "drain/drain.h"
#include "os/deadlines.h"
#include "os/process.h"

enum state { AWAKE, IDLE_PENDING, ASLEEP };

static _Atomic(enum state) state;
static _Atomic int64_t due;
static _Atomic int64_t interval;

static int64_t recheck_at;

void xl_schedule_reset(int64_t new_interval)
{
    interval = new_interval;
    state = ASLEEP;
    due = XL_NEVER;
}

void xl_schedule_set_interval(int64_t new_interval)
{
    interval = new_interval;
}

bool xl_schedule_notify(void)
{
    if (state == AWAKE || atomic_exchange(&state, AWAKE) != ASLEEP || xl_wake())
        return true;
    state = ASLEEP;
    return false;
}

static int64_t next_due(int64_t started, bool found_lines, bool may_sleep)
{
    if (found_lines) {
        state = AWAKE;
        return started + interval;
    }
    enum state seen = IDLE_PENDING;
    if (may_sleep && atomic_compare_exchange_strong(&state, &seen, ASLEEP))
        return XL_NEVER;
    switch (atomic_load(&state)) {
    case AWAKE:
        /* In this order: a caller that copies the new epoch has seen the state. */
        state = IDLE_PENDING;
        xl_invalidate_fast_path();
        recheck_at = xl_monotonic() + interval;
        return started + interval;
    case IDLE_PENDING:
        return recheck_at > started ? recheck_at : started + interval;
    default:
        return XL_NEVER;
    }
}

void xl_schedule_run(struct xl_outcome *outcome)
{
    xl_lock(XL_LOCK_SCHEDULE);
    const int64_t started = xl_monotonic();
    /* The interval may have become shorter. */
    recheck_at = XL_MIN(recheck_at, started + interval);
    /* Before the pass, so that it finds the line of any call that has just ended. */
    bool may_sleep = state == IDLE_PENDING && started >= recheck_at;
    if (may_sleep) {
        xl_barrier();
        may_sleep = xl_threads_are_idle();
    }
    const long lines = xl_drain_once(XL_NEVER, outcome);

    int64_t next = started + XL_FLUSHER_STALL_INTERVAL;
    if (outcome->progress != XL_STALLED)
        next = next_due(started, lines > 0, may_sleep);
    /* A program's loop is not told which descriptors stalled. */
    if (outcome->progress != XL_SENT && outcome->count > 0 && !xl_is_flusher())
        next = XL_MIN(next, started + XL_RETRY_INTERVAL);
    due = XL_MIN(next, outcome->retry);
    if (state == ASLEEP)
        xl_drain_release_streams();
    xl_unlock(XL_LOCK_SCHEDULE);
}

int64_t xl_schedule_due(void)
{
    return due;
}
