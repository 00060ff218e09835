/* A safety net for work in a damaged process. For one crash handler at a time. */
#pragma once

#include <signal.h>

#include "os/base.h"

/*
 * Runs `step`, and abandons it if it faults or hangs. `signal` is the one being handled, and
 * its handler must call xl_guard_trip() when it finds that it has interrupted itself.
 */
void xl_guarded(int signal, void (*step)(void *), void *argument);

/* Abandons the step that is running. Returns if there is none. */
void xl_guard_trip(void);
