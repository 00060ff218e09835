/* Signal masks, timers, and the registers that a handler is given. All of it is signal-safe. */
#pragma once

#include <signal.h>

#include "os/base.h"

/* Blocks all but the fault signals, which would bypass their handlers if blocked. */
void xl_signals_block(sigset_t *previous);
void xl_signals_restore(const sigset_t *previous);

/* For the library's own thread, whose creator may have had the fault signals blocked. */
void xl_signals_admit_only_faults(void);

void xl_signal_unblock(int signal, sigset_t *previous);

/* Unblocks the fault signals and one more. */
void xl_signals_unblock_faults(int also, sigset_t *previous);

/* Discards the blocked SIGPIPE or SIGXFSZ that a write has just raised along with `error`. */
void xl_signals_forget_write(int error);

/* Sends this thread a signal again, with its original information. */
void xl_signal_resend(siginfo_t *info);

/* Sends this thread a signal after a delay. Returns a timer, or XL_NO_TIMER. */
enum { XL_NO_TIMER = -1 };
int xl_signal_timer_start(int signal, int64_t delay);
void xl_signal_timer_stop(int timer);

/* The instruction that a signal interrupted; 0 on an unknown processor. */
uintptr_t xl_interrupted_at(const ucontext_t *context);

/* After a call through a bad pointer, sets the registers back to the caller's. */
void xl_return_to_caller(ucontext_t *context);

/* If a seccomp filter raised this signal, makes the system call fail with ENOSYS. */
bool xl_fail_trapped_call(const siginfo_t *info, ucontext_t *context);
