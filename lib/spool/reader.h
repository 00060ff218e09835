/*
 * A dead process's pending lines, ready for the drain's own merge. The file is untrusted, so it
 * is never mapped: the pages that have something pending are copied into a store of the reader's
 * own, checked there, and linked into lanes by their sequence numbers.
 */
#pragma once

#include "buffer/merge.h"
#include "spool/check.h"
#include "spool/format_v1.h"

/* A page as the file had it. */
struct xl_spool_page {
    uint64_t offset;    /* in the file */
    uint16_t committed; /* while the open batch is read, the page's own mark stands at its end */
    uint16_t staged;
    uint16_t done;
};

struct xl_spool_reader {
    struct xl_spool_header header;
    struct xl_spool_check check; /* with the counts of lines and of damage */
    struct xl_merge merge;
    uint64_t unclaimed; /* lines that a replay found no sink for */

    struct xl_store *store;
    char *catalog;
    struct xl_spool_page *originals; /* by page number */
    uint32_t slots;                  /* the first pages are emergency slots */
    uint32_t pages;
};

/*
 * 0, or a negative errno: -EBADMSG for what is no spool file, and -EPROTONOSUPPORT for one of a
 * later version. Other damage is only counted.
 */
int xl_spool_read(struct xl_spool_reader **reader, int fd);
void xl_spool_reader_free(struct xl_spool_reader *reader);

/* Words for those errors and any other, to follow a colon. */
const char *xl_spool_read_error(int error);

/* Begins the merge: of the open batch alone, or of every line that has not been staged here. */
void xl_spool_reader_begin(struct xl_spool_reader *reader, bool open_batch_only);
