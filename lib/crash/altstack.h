/* Stacks for signal handlers, each with a guard page below it. */
#pragma once

#include "os/base.h"

/* Once, before the rest: makes the rescue stack. 0 or a negative errno. */
int xl_altstack_start(void);

/*
 * Gives this thread an alternate stack, unless it has one, until the thread ends.
 * 0 or a negative errno.
 */
int xl_altstack_provide(void);

/* Calls `function` on the rescue stack. For one handler at a time, with all signals blocked. */
void xl_altstack_rescue(void (*function)(void *), void *argument);
