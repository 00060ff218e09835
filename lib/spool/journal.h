/*
 * Keeps a spool file in step with the batches, for its own process and for a recovery alike.
 * Wherever a kill falls, the file is true. All of it is signal-safe, and does nothing for a
 * journal with no header.
 */
#pragma once

#include "spool/reader.h"

struct xl_journal {
    struct xl_spool_header *header;

    /* A dead process's file is not mapped, so each change is copied to it from the reader. */
    struct xl_spool_reader *reader;
    int fd;
    int error; /* the first failure of that, after which nothing more is written */
};

/* After staging: the lines between the `done` and `staged` marks are about to be written. */
void xl_journal_open_batch(struct xl_journal *journal, const struct xl_timescale *scale);

/* They have been. It moves the `done` marks, with or without a header. */
void xl_journal_commit(struct xl_journal *journal, const struct xl_merge *merge);

void xl_journal_set_scale(struct xl_journal *journal, const struct xl_timescale *scale);

/* How far a sink has come with the open batch; NULL if it has not begun. */
const struct xl_spool_place *xl_journal_place(const struct xl_journal *journal, unsigned sink);
void xl_journal_set_place(struct xl_journal *journal, unsigned sink,
                          const struct xl_spool_place *place);
void xl_journal_forget_places(struct xl_journal *journal);

/* The rest is for a recovery. */

void xl_journal_set_may_repeat(struct xl_journal *journal);

/* Ends the batch that the file had open, if any, and leaves all later lines pending. */
void xl_journal_settle(struct xl_journal *journal);

/* Makes the lines pending again that were so when the file was read, or those after its batch. */
void xl_journal_rewind(struct xl_journal *journal, bool after_open_batch);
