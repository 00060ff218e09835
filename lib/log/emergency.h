/*
 * The path for lines that cannot touch their thread's page: format on the stack, claim a slot,
 * and send a byte down the self-pipe. It takes no lock, and is signal-safe throughout.
 */
#pragma once

#include "log/call.h"

void xl_emergency_submit(const struct xl_call *call);

/* Set while a callback sink runs on this thread, whose lines must not come back to it. */
extern XL_HIDDEN XL_THREAD_LOCAL bool xl_in_callback;

/* Set while this thread reports a crash, and wants no drain but the ones that it makes itself. */
extern XL_HIDDEN XL_THREAD_LOCAL bool xl_in_crash;

/* For exit() from within a drain, which will never go on: each line is written on the spot. */
void xl_emergency_forsake_drain(void);
