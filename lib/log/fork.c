/*
 * The parent flushes before a fork, because daemon(3) then leaves without running exit
 * handlers. The child drops the pages that it inherited and starts with an empty log on
 * the same sinks. Its flusher and its spool wait for its first line: most children just exec.
 */
#include <pthread.h>

#include "buffer/registry.h"
#include "buffer/slots.h"
#include "buffer/thread.h"
#include "buffer/writer.h"
#include "drain/drain.h"
#include "drain/flush.h"
#include "drain/flusher.h"
#include "drain/schedule.h"
#include "drain/wake.h"
#include "log/lifetime.h"
#include "log/park.h"
#include "log/spool.h"
#include "os/host.h"
#include "os/process.h"

struct fork_state {
    struct xl_host_state host;
    struct xl_registry_lock registry; /* which also keeps signals from a half-made child */
    bool took_control;
};

/* It belongs to the registry's lock, which is held across the fork. */
static struct fork_state held;

/* Cleared, holding the drain, after the store's pages have moved. */
static _Atomic bool spool_is_wanted;

static void before_fork(void)
{
    struct fork_state state = {.host = xl_host_save()};
    /* Neither holds for a fork from a callback, or from a handler that interrupted the library. */
    if (!xl_drain_is_mine() && !xl_lock_is_mine(&xl_log.control)) {
        xl_flush(XL_DELIVERED, xl_monotonic() + (xl_log.drop ? XL_PATIENCE / 8 : XL_PATIENCE));
        xl_lock(&xl_log.control);
        state.took_control = true;
    }
    xl_registry_lock(&state.registry);
    held = state;
}

static void after_fork(void)
{
    const struct fork_state state = held;
    xl_registry_unlock(&state.registry);
    if (state.took_control)
        xl_unlock(&xl_log.control);
    xl_host_restore(state.host);
}

static void renew_log(struct xl_store *inherited, bool in_use)
{
    xl_sinks_forked();
    xl_spool_forked(in_use);
    if (!in_use)
        xl_store_destroy(inherited);
    xl_wake_forked(xl_log.mode == XL_MODE_LOOP);
    xl_lifetime_reset_counters();
    spool_is_wanted = xl_active_settings.spool[0] && !xl_exit_has_begun();
    xl_log.store = xl_lifetime_new_store();
    /* With no memory left the child's log is closed, and its lines go to stderr. */
    if (!xl_log.store)
        xl_sinks_close();
}

static void in_child(void)
{
    const bool in_use = xl_drain_is_mine() || (xl_thread_is_registered() && xl_self->busy);
    if (!held.took_control)
        xl_lock_reset(&xl_log.control);
    xl_threads_forked();
    xl_slots_reset();
    xl_clock_forked();
    xl_drain_forked();
    xl_flusher_forked();
    xl_schedule_forked();
    xl_park_forked();
    xl_writer_forked();
    if (xl_log.store)
        renew_log(xl_log.store, in_use);
    after_fork();
}

static void install_handlers(void)
{
    xl_at_fork(before_fork, after_fork, in_child);
}

/* Also as early as can be: then the handlers of others, which may log, run outside ours. */
__attribute__((constructor(101))) void xl_fork_watch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
}

void xl_fork_adopt_spool(struct xl_store *store)
{
    if (!spool_is_wanted)
        return;
    xl_drain_enter(XL_NEVER);
    if (spool_is_wanted && xl_spool_open(&xl_active_settings, store, true) < 0)
        crosslog_emergency(CROSSLOG_LEVEL_ERROR, "This process logs without a spool. %s",
                           crosslog_error());
    spool_is_wanted = false;
    xl_drain_leave(XL_IN_CALLER);
}

void xl_fork_forget_spool(void)
{
    spool_is_wanted = false;
}
