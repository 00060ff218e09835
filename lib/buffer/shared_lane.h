/* Threads beyond the store's lanes take turns at one more, under a lock. */
#pragma once

#include "buffer/writer.h"

/* xl_writer_write() for the calling thread, in its own lane or the shared one. */
enum xl_writer_result xl_lane_write(struct xl_store *store, const struct xl_origin *origin,
                                    const struct xl_draft *draft);

static inline bool xl_lane_is_own(const struct xl_store *store)
{
    return xl_self < xl_threads + store->lanes;
}

void xl_shared_lane_forked(void);
