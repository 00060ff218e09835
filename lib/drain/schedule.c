#include "drain/schedule.h"

#include "buffer/thread.h"
#include "drain/drain.h"
#include "drain/log.h"
#include "drain/wake.h"
#include "os/process.h"

/* A program's loop is not told which descriptors stalled, so it tries again this often. */
#define LOOP_RETRY (10 * XL_MS)

/* A stall can end without its descriptor saying so: the sink may be replaced, or given up on. */
#define STALL_RETRY (500 * XL_MS)

enum state { AWAKE, IDLE_PENDING, ASLEEP };

static _Atomic(enum state) state;
static _Atomic int64_t due;

/* Several threads may call crosslog_loop_drain(). */
static struct xl_lock turn;
static int64_t second_look;

void xl_schedule_reset(void)
{
    state = ASLEEP;
    due = XL_NEVER;
}

void xl_schedule_forked(void)
{
    xl_lock_reset(&turn);
}

bool xl_schedule_notify(void)
{
    if (state == AWAKE || atomic_exchange(&state, AWAKE) != ASLEEP || xl_wake())
        return true;
    state = ASLEEP;
    return false;
}

static int64_t next_turn(int64_t started, bool found_lines, bool may_sleep)
{
    const int64_t interval = xl_log.interval;
    if (found_lines) {
        state = AWAKE;
        return started + interval;
    }
    enum state seen = IDLE_PENDING;
    if (may_sleep && atomic_compare_exchange_strong(&state, &seen, ASLEEP))
        return XL_NEVER;
    switch (atomic_load(&state)) {
    case AWAKE:
        /* In this order: a caller that gets a ticket for the new epoch has seen the state. */
        state = IDLE_PENDING;
        xl_invalidate_fast_path();
        second_look = xl_monotonic() + interval;
        return started + interval;
    case IDLE_PENDING:
        return second_look > started ? second_look : started + interval;
    default:
        return XL_NEVER;
    }
}

void xl_schedule_run(enum xl_context context, struct xl_outcome *outcome)
{
    xl_lock(&turn);
    const int64_t started = xl_monotonic();
    /* Before the pass, so that it finds the line of any call that has just ended. */
    bool may_sleep = state == IDLE_PENDING && started >= second_look;
    if (may_sleep) {
        xl_barrier();
        may_sleep = xl_threads_are_idle();
    }
    xl_drain_once(context, XL_NEVER, outcome);

    int64_t next = started + STALL_RETRY;
    if (outcome->progress != XL_STALLED)
        next = next_turn(started, outcome->lines > 0, may_sleep);
    if (outcome->progress != XL_SENT && outcome->wait.count > 0 && context != XL_IN_FLUSHER)
        next = XL_MIN(next, started + LOOP_RETRY);
    due = XL_MIN(next, outcome->wait.retry);
    xl_unlock(&turn);
}

int64_t xl_schedule_due(void)
{
    return due;
}
