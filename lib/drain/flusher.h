/*
 * The thread of mode=background. It is there only while threads that log are: it must not
 * keep a process alive, and a forked child has none. The next log call starts another.
 */
#pragma once

#include "os/base.h"

void xl_flusher_enable(void);

/* Starts it unless it runs. 0, or a negative errno; -ESHUTDOWN if callers are to do without. */
int xl_flusher_start(void);

/* Also disables it. A flusher that is stuck in a sink is left to end by itself. */
void xl_flusher_stop(void);

/* Signal-safe. */
bool xl_flusher_is_running(void);

/* Asks for a pass now. False when there is no flusher to make it. Signal-safe. */
bool xl_flusher_wake(void);

void xl_flusher_forked(void);
