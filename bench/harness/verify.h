/* Reads a log back, so that no logger can win by losing or garbling lines. */
#pragma once

#include "harness/job.h"

/*
 * Checks the log in `directory`, archives included, against what the job logged, and adds
 * BYTES_PER_LINE and FILES_WRITTEN to the sample. Fails on the first wrong line, naming `name`.
 */
void verify_log(const char *name, const char *directory, const struct job *job,
                struct sample *sample);

/* The same for a floor's file, which must be as large as the log would have been. */
void verify_size(const char *name, const char *directory, const struct job *job,
                 struct sample *sample);
