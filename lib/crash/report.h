/* What the log gets when a fatal signal arrives. */
#pragma once

#include <signal.h>

#include "os/base.h"

enum xl_detail { XL_PENDING_LINES, XL_AND_SIGNAL, XL_AND_BACKTRACE };

struct xl_crash {
    const siginfo_t *info;
    ucontext_t *context;
    const char *name; /* such as "SIGSEGV" */
    enum xl_detail detail;
};

/* For one crash handler at a time, with all signals blocked. */
void xl_crash_report(struct xl_crash *crash);
