/* The releases keep the stores in order for a reader that comes after the writer's death. */
#include "log/journal.h"

#include <sys/stat.h>

#include "buffer/registry.h"
#include "os/sys.h"
#include "sink/table.h"

_Static_assert((int)XL_SINKS <= XL_SPOOL_SINKS, "every sink has a place");

void xl_journal_set_scale(struct xl_spool_header *header, const struct xl_timescale *scale)
{
    const uint8_t spare = !atomic_load_explicit(&header->scale_in_use, memory_order_relaxed);
    header->scales[spare] = *scale;
    atomic_store_explicit(&header->scale_in_use, spare, memory_order_release);
}

void xl_journal_set_state(struct xl_spool_header *header, enum xl_spool_state state)
{
    for (size_t sink = 0; state == XL_SPOOL_STAGED && sink < XL_SPOOL_SINKS; sink++)
        atomic_store_explicit(&header->places_in_use[sink], 0, memory_order_relaxed);
    atomic_store_explicit(&header->state, (uint8_t)state, memory_order_release);
}

/* Sinks with the same route take the same lines to the same place, so their counts compare. */
static uint32_t route_of(const struct xl_sink *sink)
{
    const char level = (char)sink->level;
    const uint32_t hash = xl_hash(XL_HASH_SEED, xl_span_of(sink->name));
    return xl_hash(xl_hash(hash, (struct xl_span){&level, 1}), xl_span_of(sink->loggers));
}

bool xl_journal_find_place(struct xl_spool_place *place, unsigned sink, int fd, uint64_t lines)
{
    struct stat status = {0};
    if (XL_SYS(fstat(fd, &status)) < 0)
        return false;
    *place = (struct xl_spool_place){
        .device = status.st_dev,
        .inode = status.st_ino,
        .offset = (uint64_t)status.st_size,
        .lines = (uint32_t)lines,
        .route = route_of(&xl_table.sinks[sink]),
    };
    return true;
}

void xl_journal_set_place(struct xl_spool_header *header, unsigned sink,
                          const struct xl_spool_place *place)
{
    const bool second =
        atomic_load_explicit(&header->places_in_use[sink], memory_order_relaxed) == 1;
    header->places[sink][second] = *place;
    atomic_store_explicit(&header->places_in_use[sink], second ? 2 : 1, memory_order_release);
}

const struct xl_spool_place *xl_journal_place(const struct xl_spool_header *header, unsigned sink)
{
    const uint8_t in_use = atomic_load_explicit(&header->places_in_use[sink], memory_order_relaxed);
    return in_use ? &header->places[sink][in_use == 2] : NULL;
}
