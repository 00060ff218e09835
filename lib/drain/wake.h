/*
 * The self-pipe that wakes the flusher, or the program's event loop. However many wake it,
 * it holds about one byte. Opening and closing are for one thread at a time; all is signal-safe.
 */
#pragma once

#include "os/base.h"

/* Keeps a pipe that is still ours. 0 or a negative errno. */
int xl_wake_open(void);
void xl_wake_close(void);

/* The end to poll, or -1. */
int xl_wake_fd(void);

/* False when there is no pipe. */
bool xl_wake(void);

/* For a caller that will wait: an earlier waker may have been interrupted before its write. */
bool xl_wake_always(void);

/* Before the pass that answers the wake-ups so far. False if the host has closed the pipe. */
bool xl_wake_clear(void);

/* In a forked child: a pipe of its own, under the same number, or none. */
void xl_wake_forked(bool renew);
