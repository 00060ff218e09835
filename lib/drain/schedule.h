/*
 * When the flusher, or the program's event loop, drains next. Like a network driver under
 * NAPI, it runs on a timer while lines keep coming, and sleeps with no timer when they stop:
 *
 *     AWAKE --a pass finds nothing--> IDLE_PENDING --nor, an interval later--> ASLEEP
 *
 * Becoming drowsy revokes the threads' tickets, so the next line takes the slow path and
 * rouses the drain. A call that already had its ticket is what the second look is for.
 */
#pragma once

#include "drain/pass.h"

/* Asleep, for a new store. */
void xl_schedule_reset(void);
void xl_schedule_forked(void);

/* After publishing a line on the slow path. False if nobody could be woken. */
bool xl_schedule_notify(void);

/* Makes a pass, and works out when the next is due. */
void xl_schedule_run(enum xl_context context, struct xl_outcome *outcome);

/* A deadline, or XL_NEVER. The flusher also watches the descriptors that its last turn left. */
int64_t xl_schedule_due(void);
