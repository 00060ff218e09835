/*
 * The parent flushes before a fork, because daemon(3) then leaves without running exit
 * handlers. The child drops the pages that it inherited and starts with an empty log on
 * the same sinks. Its flusher and its spool wait for its first line: most children just exec.
 */
#include "buffer/registry.h"
#include "buffer/store.h"
#include "drain/drain.h"
#include "drain/flusher.h"
#include "log/log.h"
#include "os/deadlines.h"
#include "spool/spool.h"

/* It belongs to the registry's lock, which is held across the fork. */
static struct fork_state {
    struct xl_host_state host;
    struct xl_registry_lock registry; /* which also keeps signals from a half-made child */
    unsigned context;
    bool has_control;
} held;

void xl_log_before_fork(void)
{
    struct fork_state state = {.host = xl_host_save(), .context = xl_context()};
    /* These are set for a fork from a callback, or from a handler that interrupted the library. */
    if (!(state.context & (XL_IN_DRAIN | XL_IN_CONTROL | XL_IN_HANDLER))) {
        xl_flush(XL_DELIVERED, xl_after(xl_log.drops ? XL_FORK_DROP_LIMIT : XL_STALL_LIMIT));
        state.has_control = xl_control_lock(XL_NEVER);
    }
    xl_registry_lock(&state.registry);
    held = state;
}

void xl_log_after_fork(void)
{
    const struct fork_state state = held;
    xl_registry_unlock(&state.registry);
    if (state.has_control)
        xl_control_unlock();
    xl_host_restore(state.host);
}

/* `in_use` says that the code which the fork interrupted may return to the inherited memory. */
static void renew_log(bool in_use)
{
    xl_clock_forked();
    xl_sinks_forked();
    xl_spool_forked(in_use);
    if (!in_use)
        xl_store_destroy(xl_log.store);
    xl_wake_forked(xl_log_mode() == XL_MODE_LOOP);
    xl_log.wants_spool = xl_log.settings.spool[0] && !xl_exit_has_begun();
    xl_log.store = xl_log_new_store();
    /* With no memory left the child's log is closed, and its lines go to stderr. */
    if (!xl_log.store) {
        xl_phase_set(XL_CLOSED);
        xl_pass_attach(NULL);
        xl_sinks_close();
    }
}

void xl_log_after_fork_in_child(void)
{
    xl_locks_forked();
    xl_phase_forked();
    xl_threads_forked();
    xl_slots_forget(true);
    xl_owner_forked();
    xl_flusher_forked();
    xl_passes.progress.waiters = 0;
    if (xl_log.store)
        renew_log(held.context & (XL_IN_LOG_CALL | XL_IN_DRAIN | XL_IN_HANDLER));
    xl_log_after_fork();
}

void xl_log_open_child_spool(struct xl_store *store)
{
    xl_owner_acquire(XL_URGENT, XL_NEVER);
    if (xl_log.wants_spool && xl_spool_open(NULL, xl_log.settings.name, store) < 0)
        crosslog_emergency(CROSSLOG_LEVEL_ERROR, "This process logs without a spool. %s",
                           xl_last_failure());
    /* Only now, since other threads write to the pages once they see this. */
    xl_log.wants_spool = false;
    xl_drain_release();
}
