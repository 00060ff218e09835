/*
 * Waiting for drains, in ordinary code. Where there is a flusher it does the work, so that a
 * deadline holds even when a write blocks; elsewhere the waiter drains.
 */
#pragma once

#include "drain/pass.h"

/* Until the lines published so far have reached the goal. False at the deadline. */
bool xl_flush(enum xl_goal goal, int64_t deadline);

/*
 * For close and exit: waits as long as the sinks keep taking bytes, within reason, and then
 * gives up on them. False if it had to.
 */
bool xl_flush_or_abandon(void);

/* Until pages may have been freed since xl_pass_progress had this count. */
void xl_flush_for_pages(uint32_t count);

/* What to tell the host after a flush: 0, or a sink's error or else `down`, with a message. */
int xl_flush_result(int down);
