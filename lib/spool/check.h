/*
 * Makes what was read from a spool file safe for the merge and the encoders, which trust their
 * input. Whatever is not valid is taken out of the copy in memory, and counted as damage.
 */
#pragma once

#include "buffer/clock.h"
#include "buffer/sites.h"
#include "buffer/store.h"

/* The greatest max_line that any writer can have had. */
enum { XL_SPOOL_MAX_LINE = 1 << 20 };

struct xl_spool_check {
    /* Set by the user. */
    const struct xl_store *store;
    struct xl_timescale scale;

    uint64_t lines;      /* pending */
    uint64_t open_lines; /* of those, the ones before the `staged` marks */
    uint64_t damage;     /* records, pages and other parts that were left out */
    size_t sites_end;    /* one past the highest number in use */
    struct xl_site *sites[XL_SITE_NUMBERS];
};

/* Takes a scale that cannot be used for one that puts every line in 1970. */
void xl_check_scale(struct xl_spool_check *check, const struct xl_timescale *scale);

/* Compiles the sites, which point into `entries`. Their serials follow `serial`. 0 or -ENOMEM. */
int xl_check_catalog(struct xl_spool_check *check, struct xl_span entries, uint64_t serial);
void xl_check_free_sites(struct xl_spool_check *check);

/* Ends a page at its last sound record, and moves its marks back to the start of one. */
void xl_check_frames(struct xl_spool_check *check, struct xl_page *page, size_t room);

/* Checks and counts a page's pending lines, once all pages are framed and linked. */
void xl_check_lines(struct xl_spool_check *check, uint32_t number);
