/*
 * Resumes a batch that a kill interrupted. After its lines are sealed, each sink's `sent` mark is
 * moved past those that it is known to have: the ones that the journal counts, and the ones that
 * are found in its file byte for byte. A line that the file ends within is completed. Anything else
 * is written, so other settings or another writer can cause a repeat, but never a loss.
 */
#pragma once

#include "sink/sinks.h"

/* It starts zeroed, which suits a batch that no sink has seen. */
struct xl_resume {
    struct xl_resume_point {
        uint32_t known; /* leading lines that need no looking for */
        bool comparing; /* the file may have more, from `offset` on */
        bool in_doubt;  /* a line that is written may be a repeat */
        uint64_t offset;
        struct xl_spool_place end; /* of the file, at the start */
        size_t rest_size;
        char rest[64]; /* how a line that is being completed goes on */
    } points[XL_SINKS];
};

/* For the journal's open batch. Counts are no use if lines may have dropped out of it. */
void xl_resume_begin(struct xl_resume *resume, const struct xl_journal *journal, bool trust_counts);

/* Between a seal and its write. */
void xl_resume_skip(struct xl_resume *resume, struct xl_journal *journal);

/* After that write. False if another writer came between a torn line and its rest. */
bool xl_resume_check(struct xl_resume *resume, struct xl_journal *journal, bool is_last);

/*
 * What the sinks on regular files have lost, or have yet to write. Where there are none, pipes and
 * callbacks stand in for them.
 */
struct xl_files {
    bool any_pending; /* in any sink at all */
    bool exist;
    bool pending;
    uint64_t lost;
};

struct xl_files xl_sinks_survey_files(void);
