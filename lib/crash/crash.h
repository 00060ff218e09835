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

/* report.c is for one crash handler at a time, with signals blocked. */

enum xl_detail { XL_PENDING_LINES, XL_AND_SIGNAL, XL_AND_BACKTRACE };

struct xl_crash {
    const siginfo_t *info;
    ucontext_t *context;
    const char *name; /* such as "SIGSEGV" */
    enum xl_detail detail;
};

/* Takes a struct xl_crash. */
void xl_crash_report(void *argument);

/* For a handler that has interrupted the report: abandons its current step, if there is one. */
void xl_crash_abandon_step(void);
