/*
 * Keeps a spool's header in step with the batches, for its owner and for a recovery alike.
 * Wherever a kill falls, the header is true. All of it is signal-safe.
 */
#pragma once

#include "spool/format_v1.h"

void xl_journal_set_scale(struct xl_spool_header *header, const struct xl_timescale *scale);

/* Entering XL_SPOOL_STAGED forgets the places of the batch before. */
void xl_journal_set_state(struct xl_spool_header *header, enum xl_spool_state state);

/* Where a sink stands now, with `lines` of the batch behind it. False if `fd` will not say. */
bool xl_journal_find_place(struct xl_spool_place *place, unsigned sink, int fd, uint64_t lines);

void xl_journal_set_place(struct xl_spool_header *header, unsigned sink,
                          const struct xl_spool_place *place);

/* NULL if the sink had not begun on the open batch. */
const struct xl_spool_place *xl_journal_place(const struct xl_spool_header *header, unsigned sink);
