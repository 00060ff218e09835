#include "drain/flusher.h"

#include <errno.h>
#include <pthread.h>

#include "buffer/thread.h"
#include "drain/drain.h"
#include "os/deadlines.h"
#include "os/process.h"
#include "os/signals.h"

/* These belong to XL_LOCK_FLUSHER. */
static bool enabled;
static bool forbidden;
static pthread_t thread;
static uintptr_t last_generation;

/* The generation of the current flusher, or 0. A flusher exits when this is not its own. */
static _Atomic uintptr_t running;

/* A new thread counts itself alive and then reads `running`; this does the reverse. */
static bool retire(uintptr_t generation, bool has_pipe)
{
    xl_lock(XL_LOCK_FLUSHER);
    bool retired = running == generation;
    if (retired) {
        running = 0;
        retired = !has_pipe || xl_threads_alive == 0;
        if (retired)
            pthread_detach(thread);
        else
            running = generation;
    }
    xl_unlock(XL_LOCK_FLUSHER);
    return retired;
}

/* Flushes lines from callers that saw `running` before it was cleared. */
static void write_last_lines(void)
{
    xl_event_announce(&xl_passes.progress);
    xl_sinks_ask(XL_RECHECK);
    xl_threads_quiesce(xl_after(XL_CALLERS_LIMIT));
    xl_flush(XL_DELIVERED, xl_after(XL_STALL_LIMIT));
}

/* True if it was the self-pipe that ended the sleep. */
static bool sleep_until_due(struct xl_outcome *outcome)
{
    struct pollfd *const self_pipe = &outcome->fds[outcome->count];
    *self_pipe = (struct pollfd){.fd = xl_wake_fd(), .events = POLLIN};
    const int ready =
        XL_SYS(poll(outcome->fds, outcome->count + 1, xl_ms_until(xl_schedule_due())));
    if (ready < 0)
        xl_sleep(XL_POLL_INTERVAL);
    xl_count(XL_WAKEUPS, 1);
    return ready < 0 || self_pipe->revents;
}

static void *run(void *argument)
{
    const uintptr_t generation = (uintptr_t)argument;
    xl_tsan_ignore(true);
    xl_context_set(XL_IN_FLUSHER);
    xl_signals_admit_only_faults();
    xl_set_thread_name("crosslog");

    /*
     * A host that closed the pipe is rearranging its descriptors, and a new pipe could take a
     * number that it is about to use. So that is left to the next log call.
     */
    for (bool has_pipe = true; running == generation;) {
        xl_altstack_ensure();
        if ((!has_pipe || xl_threads_alive == 0) && retire(generation, has_pipe)) {
            write_last_lines();
            break;
        }
        struct xl_outcome outcome;
        xl_schedule_run(&outcome);
        if (running == generation && sleep_until_due(&outcome))
            has_pipe = xl_wake_clear();
    }
    /* If this is the last thread, it goes on to run the host's exit handlers. */
    xl_context_set(0);
    xl_tsan_ignore(false);
    return NULL;
}

static int start(void)
{
    if (!enabled || forbidden)
        return -ESHUTDOWN;
    const int pipe_error = xl_wake_open();
    if (pipe_error)
        return pipe_error;

    /* The thread inherits blocked signals, and has to find its generation in `running` at once. */
    sigset_t mask;
    xl_signals_block(&mask);
    running = ++last_generation;
    const int error = XL_FAULT("pthread_create")
                          ? errno
                          : pthread_create(&thread, NULL, run, (void *)last_generation);
    if (error)
        running = 0;
    xl_signals_restore(&mask);
    return -error;
}

void xl_flusher_enable(void)
{
    xl_lock(XL_LOCK_FLUSHER);
    enabled = true;
    xl_unlock(XL_LOCK_FLUSHER);
}

int xl_flusher_start(void)
{
    if (running)
        return 0;
    if (xl_lock_is_mine(XL_LOCK_FLUSHER))
        return -EDEADLK;
    xl_lock(XL_LOCK_FLUSHER);
    const int error = running ? 0 : start();
    xl_unlock(XL_LOCK_FLUSHER);
    return error;
}

void xl_flusher_stop(void)
{
    if (xl_lock_is_mine(XL_LOCK_FLUSHER))
        return;
    xl_lock(XL_LOCK_FLUSHER);
    enabled = false;
    const bool was_running = atomic_exchange(&running, 0) != 0;
    const pthread_t stopping = thread;
    xl_unlock(XL_LOCK_FLUSHER);
    if (!was_running)
        return;

    xl_event_announce(&xl_passes.progress);
    xl_wake_always();
    xl_join_or_detach(stopping, XL_OWNER_LIMIT);
}

bool xl_flusher_is_running(void)
{
    return running != 0;
}

bool xl_flusher_wake(void)
{
    return running && xl_wake();
}

/* ThreadSanitizer kills a child that starts a thread if its parent had several. */
void xl_flusher_forked(void)
{
    running = 0;
    forbidden = xl_host_has_tsan();
}
