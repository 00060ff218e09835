/*
 * A recovery's witness at the sinks. It leaves out the lines of the open batch that a file is
 * known to have: those that the same sink was seen to write, and those that are found in the
 * file byte for byte. A line that the file ends within is completed. Anything else is written,
 * so other settings or another writer can cause a repeat, but never a loss.
 */
#pragma once

#include "spool/format_v1.h"

/*
 * Starts on a batch, from the places in `header`, which it keeps up to date. It calls `save`
 * whenever the header must reach the file before a write. `trust_counts` is false when lines
 * may have dropped out of the batch since the places were noted.
 */
void xl_match_begin(struct xl_spool_header *header, bool trust_counts, void (*save)(void));

/* Between putting lines and writing them. Sets `may_repeat` if there is reason to. */
void xl_match_before_write(void);

/* After that write. False if another writer came between a torn line and its rest. */
bool xl_match_after_write(void);

void xl_match_end(void);
