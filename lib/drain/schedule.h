/*
 * When the flusher, or the program's event loop, drains next. Like a network driver under NAPI, it
 * runs on a timer while lines keep coming, and sleeps with no timer when they stop:
 *
 *     AWAKE --a pass finds nothing--> IDLE_PENDING --nor, an interval later--> ASLEEP
 *
 * IDLE_PENDING invalidates the fast path, so the next call notifies the drain. The second pass is
 * for a call that had already passed that check.
 */
#pragma once

#include "sink/sinks.h"

/* Asleep, for a new store. */
void xl_schedule_reset(int64_t interval);
void xl_schedule_forked(void);

/* After publishing a line on the slow path. False if nobody could be woken. */
bool xl_schedule_notify(void);

/* Makes a pass, and works out when the next is due. */
void xl_schedule_run(struct xl_outcome *outcome);

/* A deadline, or XL_NEVER. The flusher also watches the descriptors that its last pass left. */
int64_t xl_schedule_due(void);
