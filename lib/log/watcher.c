/*
 * When to read the file of `config=`. A thread waits for changes, or with mode=loop the program's
 * loop does. A save takes several steps, so the file is read once it has been still for a moment,
 * and not while its writer has it open.
 *
 * The state belongs to the control lock, which the thread holds whenever it is not waiting.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include "buffer/thread.h"
#include "drain/schedule.h"
#include "log/log.h"
#include "os/deadlines.h"
#include "os/memory.h"
#include "os/signals.h"
#include "os/watch.h"

static _Atomic bool is_active;
static struct xl_watch watch;
static struct xl_fd poll_set;

static _Atomic int64_t due = XL_NEVER;
static int64_t first_change; /* of those that have not been read; or 0 */
static int64_t last_change;
static bool was_saved; /* since it was last applied */
static bool is_armed;
static uint64_t last_polled; /* the digest of what was there */

/* A child misses the start of a save, and learns of it here from the processes that saw it. */
static void *shared_page;
static _Atomic bool *is_being_saved;
static bool relies_on_others;

static _Atomic uint32_t generation; /* a futex; a thread ends when this is no longer its own */
static bool has_thread;
static pthread_t thread;

static bool uses_loop(void)
{
    return xl_log.settings.mode == XL_MODE_LOOP;
}

static void note_change(void)
{
    if (is_being_saved)
        *is_being_saved = watch.is_being_written;
    relies_on_others = false;
    was_saved = true;
    last_change = xl_monotonic();
    first_change = first_change ? first_change : last_change;
    due = XL_MIN(last_change + XL_CONFIG_SETTLE_INTERVAL, first_change + XL_CONFIG_SETTLE_LIMIT);
}

/* True if the file has changed. */
static bool take_waiting_events(void)
{
    bool has_changed = false;
    struct xl_watch_events events;
    for (int reads = 0; reads < 16 && xl_watch_wait(&watch, XL_AT_ONCE, &events) && events.size > 0;
         reads++)
        has_changed |= xl_watch_take(&watch, &events);
    if (has_changed)
        note_change();
    return has_changed;
}

static bool waits_for_writer(int64_t now)
{
    relies_on_others = relies_on_others && *is_being_saved;
    if (!(watch.is_being_written || relies_on_others) ||
        now >= last_change + XL_CONFIG_WRITER_LIMIT)
        return false;
    if (relies_on_others) {
        due = now + XL_CONFIG_SETTLE_INTERVAL;
        return true;
    }
    const bool is_slow = now >= last_change + XL_CONFIG_SETTLE_LIMIT;
    if (is_slow)
        xl_config_complain("It is still being written.");
    due = last_change + (is_slow ? XL_CONFIG_WRITER_LIMIT : XL_CONFIG_SETTLE_LIMIT);
    return true;
}

static void read_if_due(void)
{
    const int64_t now = xl_monotonic();
    if (now < due || !xl_log.store || xl_exit_has_begun())
        return;
    XL_STEP("config: due");
    first_change = 0;
    is_armed = xl_watch_arm(&watch, xl_config_path());
    if (uses_loop() && xl_fd_number(&poll_set) >= 0)
        is_armed &= xl_poll_set_add(&poll_set, xl_watch_fd(&watch)) == 0;
    if (waits_for_writer(now))
        return;
    due = is_armed ? XL_NEVER : now + XL_CONFIG_POLL_INTERVAL;
    const struct xl_config_text config = xl_config_read();
    /* With no events to go by, a text counts once it has been seen twice. */
    const bool is_settled = is_armed || config.digest == last_polled;
    last_polled = config.digest;
    if (!take_waiting_events() && is_settled && xl_config_apply(config, was_saved))
        was_saved = false;
    else if (!first_change)
        due = xl_after(XL_CONFIG_SETTLE_INTERVAL);
    free(config.text);
}

/* Close holds the lock while it waits for this thread. */
static bool lock_unless_stopped(uint32_t own)
{
    while (generation == own && !xl_control_lock(xl_after(XL_RETRY_INTERVAL)))
        continue;
    if (generation != own && xl_lock_is_mine(XL_LOCK_CONTROL))
        xl_control_unlock();
    return xl_lock_is_mine(XL_LOCK_CONTROL);
}

/* Unless a thread that logs is left to wake it, this one has to look whether it is the last. */
static int64_t wake_time(void)
{
    return xl_threads_alive > 0 ? due : XL_MIN(due, xl_after(XL_CONFIG_POLL_INTERVAL));
}

static void *run(void *argument)
{
    const uint32_t own = (uint32_t)(uintptr_t)argument;
    xl_tsan_ignore(true);
    xl_signals_admit_only_faults();
    xl_set_thread_name("crosslog-config");
    struct xl_watch_events events = {0};
    for (bool has_waited = true; lock_unless_stopped(own);) {
        if (xl_watch_take(&watch, &events))
            note_change();
        if (is_armed && (!has_waited || xl_watch_fd(&watch) < 0)) {
            is_armed = false;
            due = xl_after(XL_CONFIG_SETTLE_INTERVAL);
        }
        read_if_due();
        if (xl_threads_alive == 0 && xl_is_last_thread()) {
            pthread_detach(thread);
            has_thread = false;
            generation++;
        }
        const int64_t deadline = wake_time();
        const bool waits_for_events = is_armed;
        xl_control_unlock();

        events.size = 0;
        if (generation == own && waits_for_events)
            has_waited = xl_watch_wait(&watch, deadline, &events);
        if (!waits_for_events || !has_waited)
            xl_futex_wait(&generation, own, XL_MIN(deadline, xl_after(XL_CONFIG_POLL_INTERVAL)));
    }
    xl_tsan_ignore(false);
    return NULL;
}

static void start_thread(void)
{
    xl_thread_register();
    const int error = xl_start_thread(&thread, run, (void *)(uintptr_t)++generation);
    has_thread = !error;
    if (error)
        xl_config_complain("It cannot be followed, as no thread could be started.");
}

/* Most children soon call exec, or close their descriptors, so a child's first look is put off. */
static void resume_in_child(void)
{
    if (!is_active)
        return;
    const struct xl_host_state host = xl_host_save();
    xl_watch_close(&watch);
    has_thread = is_armed = was_saved = false;
    relies_on_others = is_being_saved;
    last_change = xl_monotonic();
    due = xl_after(XL_CONFIG_SETTLE_LIMIT);
    if (uses_loop() && xl_poll_set_renew(&poll_set) == 0)
        (void)xl_poll_set_add(&poll_set, xl_wake_fd());
    /* ThreadSanitizer kills a child that starts a thread, and a handler may not start one. */
    if (!uses_loop() && xl_log.store && !xl_context() && !xl_host_has_tsan() &&
        xl_control_lock(XL_NEVER)) {
        start_thread();
        xl_control_unlock();
    }
    xl_host_restore(host);
}

void xl_watcher_start(void)
{
    /* Only now, so that an allocator's own handler runs first. */
    static bool follows_forks;
    follows_forks = follows_forks || xl_at_fork(NULL, NULL, resume_in_child) == 0;
    is_active = true;
    first_change = 0;
    was_saved = relies_on_others = false;
    shared_page = NULL;
    (void)xl_map_file(&shared_page, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    is_being_saved = shared_page;
    /* Here, since the program may confine itself next. The file may have changed since open. */
    due = XL_AT_ONCE;
    read_if_due();
    if (!uses_loop())
        start_thread();
}

void xl_watcher_stop(void)
{
    if (!atomic_exchange(&is_active, false))
        return;
    due = XL_NEVER;
    generation++;
    xl_futex_wake(&generation, INT_MAX);
    xl_watch_interrupt(&watch);
    /* If the host has closed the descriptor, the thread ends at the next event. */
    if (has_thread)
        xl_join_or_detach(thread, is_armed && xl_watch_fd(&watch) < 0 ? 0 : XL_OWNER_LIMIT);
    has_thread = is_armed = false;
    xl_watch_close(&watch);
    xl_poll_set_close(&poll_set);
    xl_unmap(shared_page, 1);
    is_being_saved = NULL;
}

int xl_watcher_loop_fd(int wake_fd)
{
    if (!is_active)
        return wake_fd;
    if (xl_watch_fd(&watch) < 0)
        due = XL_MIN(due, xl_monotonic());
    int error = xl_poll_set_add(&poll_set, wake_fd);
    if (!error)
        error = xl_poll_set_add(&poll_set, xl_watch_fd(&watch));
    if (error)
        return xl_fail(error, "Cannot make the event loop's descriptor: %s.", strerror(-error));
    return xl_fd_number(&poll_set);
}

int64_t xl_watcher_due(void)
{
    return due;
}

void xl_watcher_run(void)
{
    if (!is_active || !xl_control_lock(XL_NEVER))
        return;
    if (is_active) {
        take_waiting_events();
        read_if_due();
    }
    xl_control_unlock();
}

void xl_watcher_note_last_thread(void)
{
    if (!is_active || !xl_control_lock(xl_after(XL_CONTROL_LIMIT)))
        return;
    if (has_thread)
        xl_watch_interrupt(&watch);
    xl_control_unlock();
}
