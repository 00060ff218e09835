/* What a crash handler needs from the rest of the library. All of it is signal-safe. */
#pragma once

#include <crosslog.h>

#include "os/base.h"

/*
 * Parks other threads at their next log call, so that a drain can finish and nothing is
 * written while the process dies. The calling thread's own lines still go through.
 */
void xl_crash_hold(void);

/* Writes every pending line, emergency lines included, giving up at the deadline. */
void xl_crash_drain(int64_t deadline);

/*
 * The last step before dying by a signal: keeps any other drain from starting a write that the
 * death would cut, and removes a spool that has nothing left in it.
 */
void xl_crash_finish(void);

/* Undoes xl_crash_hold(), for a process that may live on in the previous handler. */
void xl_crash_release(void);
