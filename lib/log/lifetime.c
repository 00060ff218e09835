#include "log/lifetime.h"

#include <errno.h>

#include "buffer/slots.h"
#include "buffer/thread.h"
#include "drain/drain.h"
#include "drain/flush.h"
#include "drain/flusher.h"
#include "drain/schedule.h"
#include "drain/wake.h"
#include "log/register.h"
#include "log/spool.h"
#include "os/error.h"
#include "os/process.h"
#include "text/format.h"

struct xl_settings xl_active_settings;

static const struct xl_settings *const settings = &xl_active_settings;

void xl_lifetime_reset_counters(void)
{
    xl_counters_reset();
    xl_count(XL_ACCEPTED, -xl_threads_lines());
}

struct xl_store *xl_lifetime_new_store(void)
{
    struct xl_store *store = xl_store_create(settings->memory, settings->max_line,
                                             settings->spool[0] ? XL_SPOOL_LANES : XL_LANES);
    if (store && !xl_pass_attach(store)) {
        xl_store_destroy(store);
        store = NULL;
    }
    if (store)
        store->drain_each_page = xl_log.mode == XL_MODE_BUFFERED;
    xl_schedule_reset();
    return store;
}

static enum xl_mode choose_mode(void)
{
    if (xl_exit_has_begun())
        return XL_MODE_UNBUFFERED;
    if (settings->mode != XL_MODE_AUTO)
        return settings->mode;
    return xl_sinks_have_terminal() ? XL_MODE_UNBUFFERED : XL_MODE_BACKGROUND;
}

static int start_draining(void)
{
    xl_log.drop = settings->overflow == XL_OVERFLOW_DROP;
    xl_log.max_line = settings->max_line;
    xl_log.interval = settings->flush;
    xl_log.mode = choose_mode();
    int error = 0;
    if (xl_log.mode == XL_MODE_LOOP)
        error = xl_wake_open();
    else if (xl_log.mode == XL_MODE_BACKGROUND)
        error = xl_thread_register() ? xl_flusher_start() : -ENOMEM;
    if (!error)
        return 0;
    return xl_fail(error, "Cannot set up the flusher: %s. mode=buffered needs no thread or pipe.",
                   xl_error_text(-error));
}

/* Holding the drain. Memory that a thread may still be writing to is left mapped for good. */
static void dismantle(struct xl_store *store, bool in_use)
{
    xl_drain_bar_rescues();
    if (xl_pass_is_clear())
        xl_spool_remove();
    xl_sinks_close();
    xl_pass_attach(NULL);
    xl_slots_forget_ready();
    xl_spool_close(in_use);
    xl_fork_forget_spool();
    xl_wake_close();
    if (!in_use)
        xl_store_destroy(store);
    xl_drain_admit_rescues();
}

int xl_lifetime_start(int (*add_sinks)(void))
{
    xl_fork_watch();
    xl_exit_watch();
    xl_barrier_prepare();
    xl_drain_enter(XL_NEVER);
    xl_lifetime_reset_counters();
    xl_clock_start(settings->clock == XL_CLOCK_AUTO);

    struct xl_store *const store = xl_lifetime_new_store();
    int error = store ? add_sinks()
                      : xl_fail(-ENOMEM, "There is no room for memory=%zu.", settings->memory);
    if (!error && settings->spool[0] && !xl_exit_has_begun()) {
        error = xl_spool_open(settings, store, false);
        if (!error)
            xl_spool_recover(settings);
    }
    if (!error)
        error = start_draining();

    if (error) {
        xl_log.mode = XL_MODE_UNBUFFERED;
        dismantle(store, false);
    } else {
        store->drain_each_page = xl_log.mode == XL_MODE_BUFFERED;
        xl_log.store = store;
        xl_invalidate_fast_path();
    }
    xl_drain_leave(XL_IN_CALLER);
    return error;
}

/* Calls that are under way may be waiting for pages, so this keeps draining meanwhile. */
static bool wait_out_callers(bool *in_time)
{
    const int64_t deadline = xl_monotonic() + 3 * XL_PATIENCE;
    while (!xl_threads_quiesce(xl_monotonic() + 10 * XL_MS) || !xl_slots_are_idle()) {
        if (xl_monotonic() > deadline)
            return false;
        if (*in_time)
            *in_time = xl_flush_or_abandon();
        xl_sleep(100 * XL_US);
    }
    return true;
}

int xl_lifetime_stop(void)
{
    struct xl_store *const store = xl_log.store;
    const enum xl_mode mode = xl_log.mode;

    /* The bulk goes first, while other threads' lines still reach the sinks. */
    bool in_time = xl_flush_or_abandon();
    xl_log.store = NULL;
    const bool in_use = !wait_out_callers(&in_time) || (xl_thread_is_registered() && xl_self->busy);
    if (in_time)
        in_time = xl_flush_or_abandon();
    xl_log.mode = XL_MODE_UNBUFFERED;
    xl_flusher_stop();

    if (!xl_drain_enter(xl_after(XL_PATIENCE))) {
        xl_sinks_resume();
        xl_log.mode = mode;
        xl_log.store = store;
        return xl_fail(-ETIMEDOUT, "The log is still open, as a write or a callback is stuck.");
    }
    struct xl_outcome outcome;
    xl_pass(XL_IN_CALLER, &outcome);
    const int down = xl_pass_down();
    dismantle(store, in_use);
    xl_drain_leave(XL_IN_CALLER);

    const int error = xl_flush_result(down);
    if (!in_time)
        return xl_fail(-ETIMEDOUT, "A sink took nothing for two seconds, and its lines were lost.");
    return error;
}
