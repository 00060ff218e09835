/* Puts a logger under load, in the child process. */
#pragma once

#include "loggers/logger.h"

/* What the warm-up may add to the lines of a paced, cold or flat-out job. */
#define WARM_UP_SHARE 0.25

/* A cold job starts with these lines, paced, so that the log is busy and its buffers are in use. */
enum { BUSY_LINES = 50000, BUSY_RATE = 500000 };

/* Opens the logger, takes the measure of the trial's job, and closes it. */
void measure_logger(const struct logger *logger, struct trial *trial);
