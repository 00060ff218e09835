/*
 * Sites that are not a macro's first have quotas, so that they cannot fill the catalog. So has each
 * cause of them, by its hash: a macro, a place in the source, or the buffer that holds a format.
 * Attempts are what counts, which also bounds how often a call takes the lock in vain. Signal-safe.
 */
#pragma once

#include "os/base.h"

enum xl_quota {
    XL_SIBLINGS,
    XL_PLACED_FORMATS, /* run-time formats that are the first at their file and line */
    XL_OTHER_FORMATS,
    XL_QUOTAS,
};

bool xl_quota_allows(enum xl_quota quota, uint64_t cause);
void xl_quota_charge(enum xl_quota quota, uint64_t cause, size_t bytes);

/* These guess from hashes. Races and collisions merely change when a format gets a site. */
bool xl_is_new_place(uint64_t place);
bool xl_was_seen_before(uint64_t hash);
