#include "buffer/quotas.h"

#include "buffer/registry.h"

enum { CAUSES = 2048, MOST_FOR_A_CAUSE = 1024 };

static const struct {
    uint32_t sites;
    uint32_t bytes;
} limits[XL_QUOTAS] = {{16384, 2 << 20}, {131072, 10 << 20}, {16384, 2 << 20}};

static struct {
    _Atomic uint32_t sites;
    _Atomic uint32_t bytes;
    _Atomic uint16_t by_cause[CAUSES];
} used[XL_QUOTAS];

bool xl_quota_allows(enum xl_quota quota, uint64_t cause)
{
    return used[quota].sites < limits[quota].sites && used[quota].bytes < limits[quota].bytes &&
           used[quota].by_cause[cause % CAUSES] < MOST_FOR_A_CAUSE;
}

void xl_quota_charge(enum xl_quota quota, uint64_t cause, size_t bytes)
{
    used[quota].sites++;
    used[quota].bytes += (uint32_t)bytes;
    used[quota].by_cause[cause % CAUSES]++;
}

bool xl_is_new_place(uint64_t place)
{
    static _Atomic uint32_t latest[CAUSES];
    const uint32_t mark = (uint32_t)(place >> 32) | 1;
    return latest[place % CAUSES] != mark && atomic_exchange(&latest[place % CAUSES], mark) != mark;
}

bool xl_was_seen_before(uint64_t hash)
{
    static _Atomic uint32_t seen[1024];
    static _Atomic uint32_t collisions;
    const uint32_t mark = (uint32_t)(hash >> 32) | 1;
    _Atomic uint32_t *const slot = &seen[hash % XL_LENGTH(seen)];
    const uint32_t found = *slot;
    /* If each newcomer took the slot, formats that come in turn would keep each other out. */
    if (!found || found == mark || xl_mix_word(0, collisions++) % 4 == 0)
        *slot = found == mark ? 0 : mark;
    return found == mark;
}
