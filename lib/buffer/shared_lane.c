#include "buffer/shared_lane.h"

#include "os/lock.h"

static struct xl_lock lock;

enum xl_writer_result xl_lane_write(struct xl_store *store, const struct xl_origin *origin,
                                    const struct xl_draft *draft)
{
    if (xl_lane_is_own(store))
        return xl_writer_write(xl_self, store, origin, draft);

    struct xl_thread *const writer = &xl_threads[XL_SHARED_LANE];
    xl_lock(&lock);
    writer->origin_written = false;
    const enum xl_writer_result result = xl_writer_write(writer, store, origin, draft);
    xl_unlock(&lock);
    return result;
}

void xl_shared_lane_forked(void)
{
    xl_lock_reset(&lock);
}
