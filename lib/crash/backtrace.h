/* The backtrace in a crash report. */
#pragma once

#include <signal.h>

#include "os/base.h"

/* Does beforehand what a handler cannot: loads the unwinder, and learns the program's path. */
void xl_backtrace_start(void);

/* The instruction that a signal interrupted; 0 on an unknown processor. Signal-safe. */
uintptr_t xl_interrupted_at(const ucontext_t *context);

/* Logs the interrupted code's frames, one to a line. For one crash handler at a time. */
void xl_backtrace_log(const siginfo_t *info, ucontext_t *context);
