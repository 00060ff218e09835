/* Stacks for signal handlers, each with a guard page below it. */
#pragma once

#include "os/base.h"

/* Makes the crash stack, and turns on xl_altstack_ensure(). Call it once. 0 or a negative errno. */
int xl_altstacks_enable(void);

/* Gives this thread an alternate stack until it ends, unless it has one. 0 or a negative errno. */
int xl_altstack_provide(void);

/* Tries that once for each thread, if they are enabled. */
void xl_altstack_ensure(void);

/* Calls `function` on the crash stack. For one handler at a time, with signals blocked. */
void xl_run_on_crash_stack(void (*function)(void *), void *argument);
