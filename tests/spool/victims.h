/* Processes that die with lines pending, by way of the hooks. */
#pragma once

#include "spool/fixture.h"

/* Opens the log so that nothing but a flush drains it. */
void open_undrained(const char *settings);

/* Logs a writer's numbered lines from `from` up to `to`. */
void log_series(int writer, long from, long to);

/* Runs `body` in a child, which must die of SIGKILL. */
void run_victim(int (*body)(void *context), void *context);

/* Leaves a dead process's spool, with writer 0's first lines all pending, and gives its path. */
const char *leave_spool(const char *settings, long lines);

/* Has this process kill itself at the next step of that name. */
void kill_at(const char *step);
