#include "drain/flusher.h"

#include <errno.h>
#include <pthread.h>

#include "buffer/thread.h"
#include "drain/flush.h"
#include "drain/log.h"
#include "drain/schedule.h"
#include "drain/wake.h"
#include "os/deadlines.h"
#include "os/process.h"
#include "os/signals.h"
#include "os/stack.h"
#include "os/sys.h"

/* For starting, stopping and retiring. */
static struct xl_lock lock;
static pthread_t thread;
static uintptr_t last_number;

/* The number of the flusher in office, or 0. Any other is on its way out. */
static _Atomic uintptr_t running;

/* A new thread counts itself alive and then reads `running`; this does the reverse. */
static bool retire(uintptr_t number, bool pipe_is_whole)
{
    xl_lock(&lock);
    bool retired = running == number;
    if (retired) {
        running = 0;
        retired = !pipe_is_whole || xl_threads_alive() == 0;
        if (retired)
            pthread_detach(thread);
        else
            running = number;
    }
    xl_unlock(&lock);
    return retired;
}

/* From here on callers start a new flusher. These are the lines of those who did not know. */
static void write_last_lines(void)
{
    xl_event_announce(&xl_pass_progress);
    xl_sinks_recheck();
    xl_threads_quiesce(xl_after(XL_PATIENCE));
    xl_flush(XL_DELIVERED, xl_after(XL_PATIENCE));
}

/* True if it was the self-pipe that ended the sleep. */
static bool sleep_until_due(struct xl_wait *wait)
{
    struct pollfd *const self_pipe = &wait->fds[wait->count];
    *self_pipe = (struct pollfd){.fd = xl_wake_fd(), .events = POLLIN};
    const int ready = XL_SYS(poll(wait->fds, wait->count + 1, xl_ms_until(xl_schedule_due())));
    if (ready < 0)
        xl_sleep(XL_POLL_INTERVAL);
    xl_count(XL_WAKEUPS, 1);
    return ready < 0 || self_pipe->revents;
}

static void *run(void *argument)
{
    const uintptr_t number = (uintptr_t)argument;
    xl_signals_admit_only_faults();
    xl_set_thread_name("crosslog");

    /*
     * A host that closed the pipe is busy rearranging its descriptors, and a new one could take
     * a number that it is counting on. So that is left to the next log call.
     */
    for (bool pipe_is_whole = true; running == number;) {
        xl_altstack_ensure();
        if ((!pipe_is_whole || xl_threads_alive() == 0) && retire(number, pipe_is_whole)) {
            write_last_lines();
            break;
        }
        struct xl_outcome outcome;
        xl_schedule_run(XL_IN_FLUSHER, &outcome);
        if (running == number && sleep_until_due(&outcome.wait))
            pipe_is_whole = xl_wake_clear();
    }
    return NULL;
}

static int start(void)
{
    if (xl_log.mode != XL_MODE_BACKGROUND)
        return -ESHUTDOWN;
    const int pipe_error = xl_wake_open();
    if (pipe_error)
        return pipe_error;

    /* The thread is born with signals blocked, and in office. */
    sigset_t mask;
    xl_signals_block(&mask);
    running = ++last_number;
    void *const number = (void *)last_number; /* NOLINT(performance-no-int-to-ptr) */
    const int error =
        XL_FAULT("pthread_create") ? errno : pthread_create(&thread, NULL, run, number);
    if (error)
        running = 0;
    xl_signals_restore(&mask);
    return -error;
}

int xl_flusher_start(void)
{
    if (running)
        return 0;
    if (xl_lock_is_mine(&lock))
        return -EDEADLK;
    xl_lock(&lock);
    const int error = running ? 0 : start();
    xl_unlock(&lock);
    return error;
}

void xl_flusher_stop(void)
{
    if (xl_lock_is_mine(&lock))
        return;
    xl_lock(&lock);
    const bool was_running = atomic_exchange(&running, 0) != 0;
    const pthread_t stopping = thread;
    xl_unlock(&lock);
    if (!was_running)
        return;

    xl_event_announce(&xl_pass_progress);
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

void xl_flusher_forked(void)
{
    xl_lock_reset(&lock);
    running = 0;
}
