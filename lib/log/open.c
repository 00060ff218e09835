/* Opening and closing. The state here belongs to the control lock. */
#include "log/log.h"

#include <errno.h>
#include <stdlib.h>

#include "buffer/loggers.h"
#include "buffer/store.h"
#include "drain/drain.h"
#include "drain/flusher.h"
#include "os/deadlines.h"
#include "os/process.h"
#include "spool/spool.h"
#include "text/format.h"

static struct xl_settings *const settings = &xl_log.settings;

/* What crosslog_set() has given for the next open. Levels go straight to the loggers. */
static struct xl_settings presets;
static bool have_presets;

/* The sinks beyond those of crosslog_open(). */
static struct added_sink {
    struct xl_sink_settings settings;
    struct xl_callback callback;
} * added[XL_SINKS];
static size_t added_count;

bool xl_control_lock(int64_t deadline)
{
    const unsigned context = xl_context_enter(XL_IN_CONTROL);
    const bool locked = xl_lock_until(XL_LOCK_CONTROL, deadline);
    if (!locked)
        xl_context_set(context);
    return locked;
}

void xl_control_unlock(void)
{
    xl_unlock(XL_LOCK_CONTROL);
    xl_context_set(xl_context() & ~(unsigned)XL_IN_CONTROL);
}

static struct xl_settings *preset(void)
{
    XL_ASSERT(xl_lock_is_mine(XL_LOCK_CONTROL));
    if (!have_presets)
        xl_settings_init(&presets);
    have_presets = true;
    return &presets;
}

int xl_log_preset(const char *key, const char *value)
{
    /* It is tried even on an open log, since an unknown key is the more useful error. */
    const int error = xl_settings_set(preset(), key, value);
    if (error || !xl_log.store)
        return error;
    return xl_fail(-EBUSY, "Cannot set \"%.64s\" while the log is open: only levels can change.",
                   key);
}

static void admit_levels_of_added_sinks(void)
{
    for (size_t i = 0; i < added_count; i++)
        if (added[i]->settings.level != XL_LEVEL_INHERIT)
            xl_loggers_admit((enum crosslog_level)added[i]->settings.level);
    xl_invalidate_fast_path();
}

int xl_log_add_sink(const char *text, struct xl_callback callback)
{
    if (added_count == XL_SINKS)
        return xl_fail(-ENOSPC, "A log has at most %d sinks.", XL_SINKS);
    struct added_sink *const sink = XL_ALLOC(calloc(1, sizeof *sink));
    if (!sink)
        return xl_fail(-ENOMEM, "There is no memory for another sink.");
    sink->callback = callback;
    int error = xl_sink_settings_parse(&sink->settings, text);
    if (!error && xl_log.store) {
        /* So that the new sink starts with the lines that come after it. */
        xl_flush(XL_HANDED_OVER, xl_after(XL_STALL_LIMIT));
        xl_owner_acquire(XL_URGENT, XL_NEVER);
        error = xl_sinks_add(&sink->settings, settings, callback);
        xl_drain_release();
    }
    if (error) {
        free(sink);
        return error;
    }
    added[added_count++] = sink;
    if (xl_log.store)
        admit_levels_of_added_sinks();
    return 0;
}

struct xl_store *xl_log_new_store(void)
{
    for (size_t i = 0; i < XL_COUNTERS; i++)
        xl_counters[i] = 0;
    xl_count(XL_ACCEPTED, -xl_threads_lines());
    xl_schedule_reset(settings->flush);
    struct xl_store *const store = xl_store_create(settings->memory, settings->max_line,
                                                   settings->spool[0] ? XL_SPOOL_LANES : XL_LANES);
    if (!store || !xl_pass_attach(store)) {
        xl_store_destroy(store);
        return NULL;
    }
    store->drain_each_page = settings->mode == XL_MODE_BUFFERED;
    return store;
}

static int open_sinks_and_spool(struct xl_store *store)
{
    int error = xl_sinks_add(&settings->sink, settings, (struct xl_callback){0});
    for (size_t i = 0; !error && i < added_count; i++)
        error = xl_sinks_add(&added[i]->settings, settings, added[i]->callback);
    if (error || !settings->spool[0] || xl_exit_has_begun())
        return error;
    error = xl_spool_open(settings->spool, settings->name, store);
    if (!error)
        xl_log_recover();
    return error;
}

static int start_draining(void)
{
    const enum xl_mode automatic =
        xl_sinks_have_terminal() ? XL_MODE_UNBUFFERED : XL_MODE_BACKGROUND;
    xl_log.mode = settings->mode == XL_MODE_AUTO ? automatic : settings->mode;
    xl_log.drops = settings->overflow == XL_OVERFLOW_DROP;
    int error = 0;
    if (xl_log_mode() == XL_MODE_LOOP) {
        error = xl_wake_open();
    } else if (xl_log_mode() == XL_MODE_BACKGROUND) {
        xl_flusher_enable();
        error = xl_thread_register() ? xl_flusher_start() : -ENOMEM;
    }
    if (!error || error == -ESHUTDOWN)
        return 0;
    xl_flusher_stop();
    return xl_fail(error, "Cannot set up the flusher: %s. mode=buffered needs no thread or pipe.",
                   xl_error_text(-error));
}

/* Memory that a thread may still be writing to is left mapped for good. */
static void tear_down(struct xl_store *store, bool in_use)
{
    xl_owner_forbid_takeover();
    if (xl_pass_is_clear())
        xl_spool_remove();
    xl_sinks_close();
    xl_pass_attach(NULL);
    xl_slots_forget(false);
    xl_spool_close(in_use);
    xl_log.wants_spool = false;
    xl_wake_close();
    if (!in_use)
        xl_store_destroy(store);
}

static int start(void)
{
    xl_log_watch_exit();
    xl_barrier_prepare();
    xl_owner_acquire(XL_URGENT, XL_NEVER);
    xl_owner_forbid_takeover();
    xl_clock_start(settings->clock == XL_CLOCK_AUTO);
    struct xl_store *const store = xl_log_new_store();
    int error = store ? open_sinks_and_spool(store)
                      : xl_fail(-ENOMEM, "There is no room for memory=%zu.", settings->memory);
    if (!error)
        error = start_draining();
    if (error) {
        tear_down(store, false);
    } else {
        xl_log.store = store;
        xl_phase_set(XL_OPEN);
    }
    xl_drain_release();
    return error;
}

int xl_log_open(const char *text)
{
    if (xl_log.store)
        return xl_fail(-EALREADY, "The log is open already.");
    *settings = *preset();
    int error = xl_settings_parse(settings, text);
    if (!error)
        error = xl_settings_finish(settings);
    if (!error)
        error = start();
    if (error)
        return error;
    /* Last, so that a failed open leaves the levels as they were. */
    for (size_t i = 0; !error && i < settings->rule_count; i++)
        error = xl_loggers_set(&settings->rules[i]);
    admit_levels_of_added_sinks();
    if (error)
        xl_log_close();
    return error;
}

/* Calls that are under way may be waiting for pages, so this keeps draining meanwhile. */
bool xl_log_finish_calls(int64_t limit, bool *in_time)
{
    const int64_t deadline = xl_after(limit);
    for (;;) {
        const bool finished =
            xl_threads_quiesce(xl_after(XL_RETRY_INTERVAL)) && xl_slots_are_idle();
        const bool last = finished || xl_monotonic() > deadline;
        if (*in_time)
            *in_time = xl_flush_or_give_up();
        if (last) {
            xl_flusher_stop();
            return finished;
        }
        xl_sleep(XL_POLL_INTERVAL);
    }
}

int xl_log_close(void)
{
    struct xl_store *const store = xl_log.store;
    if (!store)
        return 0;
    /* The bulk goes first, while other threads' lines still reach the sinks. */
    bool in_time = xl_flush_or_give_up();
    xl_log.store = NULL;
    xl_phase_set(XL_CLOSING);
    const bool in_use =
        !xl_log_finish_calls(XL_CLOSE_CALLERS_LIMIT, &in_time) || (xl_context() & XL_IN_LOG_CALL);

    if (!xl_owner_acquire(XL_URGENT, xl_after(XL_OWNER_LIMIT))) {
        xl_sinks_resume();
        if (xl_log_mode() == XL_MODE_BACKGROUND)
            xl_flusher_enable();
        xl_log.store = store;
        xl_phase_set(XL_OPEN);
        return xl_fail(-ETIMEDOUT, "The log is still open, as a write or a callback is stuck.");
    }
    struct xl_outcome outcome;
    xl_pass(XL_PRIMARY, false, &outcome);
    const int down = xl_passes.down;
    tear_down(store, in_use);
    xl_phase_set(XL_CLOSED);
    xl_drain_release();
    xl_tsan_after_callbacks();

    have_presets = false;
    while (added_count > 0)
        free(added[--added_count]);
    xl_loggers_reset();
    const int error = xl_flush_result(down);
    if (!in_time)
        return xl_fail(-ETIMEDOUT, "A sink took nothing for two seconds, and its lines were lost.");
    return error;
}
