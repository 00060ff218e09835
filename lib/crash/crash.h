/* The crash handler and the signal pipe. Calls that return int give a negative errno on failure. */
#pragma once

#include <signal.h>

#include "os/base.h"

/* handler.c */
int xl_crash_catch(void);
bool xl_is_crash_signal(int signal);
void xl_crash_forked(void);

/* signal_pipe.c: returns the read end. */
int xl_signal_pipe_open(const int *signals, size_t count);
void xl_signal_pipe_forked(void);

/* The rest is for one crash handler at a time, with signals blocked. */

enum xl_detail { XL_PENDING_LINES, XL_AND_SIGNAL, XL_AND_BACKTRACE };

struct xl_crash {
    const siginfo_t *info;
    ucontext_t *context;
    const char *name; /* such as "SIGSEGV" */
    enum xl_detail detail;
};

/* report.c */
void xl_crash_report(struct xl_crash *crash);

/*
 * guard.c: runs `step`, and abandons it if it faults or hangs. `signal` is the one being handled,
 * and its handler must call xl_guard_trip() when it finds that it has interrupted itself.
 */
void xl_guarded(int signal, void (*step)(void *), void *argument);

/* Abandons the step that is running. Returns if there is none. */
void xl_guard_trip(void);
