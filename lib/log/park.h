/*
 * While a process dies, its other threads run on. The hold parks them at their next log
 * call, so that the last drain has an end, and no write is under way to be cut short.
 * It always lapses, since the process may live after all. All of it is signal-safe.
 */
#pragma once

#include "os/base.h"

/* False, with nothing changed, if there is a hold already. */
bool xl_park_begin(int64_t duration);

/* Does nothing unless the hold is this thread's. */
void xl_park_end(void);

bool xl_park_is_on(void);

/* Returns when this thread may log. */
void xl_park_wait(void);

void xl_park_forked(void);
