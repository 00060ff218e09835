#include "buffer/store.h"

#include "buffer/line.h"
#include "buffer/owner.h"
#include "os/memory.h"
#include "os/sys.h"

enum { LANES_AT_ONCE = 64, NEED_BITS = 16 };

size_t xl_payload_limit(size_t max_line)
{
    return sizeof(struct xl_text_header) + 3 * (size_t)UINT8_MAX + xl_fields_limit(max_line) +
           max_line;
}

static size_t whole_pages(size_t size)
{
    return (size + XL_PAGE_SIZE - 1) / XL_PAGE_SIZE * XL_PAGE_SIZE;
}

struct xl_store *xl_store_create(size_t memory, size_t max_line, uint32_t lanes)
{
    static _Atomic uint64_t last_serial;

    const size_t payload = xl_payload_limit(max_line);
    const size_t pool_pages = XL_MAX(memory / XL_PAGE_SIZE, payload / XL_FRESH_ROOM + 1);
    const size_t count = pool_pages + lanes;
    const size_t tables =
        whole_pages(sizeof(struct xl_store) + (count + 1) * sizeof(struct xl_link));
    const size_t slots = (size_t)XL_SLOTS * XL_SLOT_SIZE;
    const size_t assembly = whole_pages(payload + XL_READ_SLACK);
    const size_t pages_at = tables + slots + 2 * assembly;
    /* One page more gives the slack. */
    const size_t mapped = pages_at + (count + 1) * XL_PAGE_SIZE;
    const uint32_t usable_lanes = XL_MIN(lanes, LANES_AT_ONCE);

    struct xl_store *const store = xl_map_reserve(mapped);
    if (!store || !xl_map_allow(store, mapped - (size_t)(lanes - usable_lanes) * XL_PAGE_SIZE)) {
        xl_unmap(store, mapped);
        return NULL;
    }
    store->pages = (char *)store + pages_at;
    store->slots = (char *)store + tables;
    store->serial = atomic_fetch_add_explicit(&last_serial, 1, memory_order_relaxed) + 1;
    store->mapped = mapped;
    store->max_line = max_line;
    store->pool_pages = (uint32_t)pool_pages;
    store->lanes = lanes;
    store->usable_lanes = usable_lanes;
    store->assembly[0] = (char *)store + tables + slots;
    store->assembly[1] = store->assembly[0] + assembly;
    atomic_init(&store->pool, pool_pages);
    return store;
}

/* Racing callers may lower `usable_lanes`, which only costs another system call. */
bool xl_lane_prepare(struct xl_store *store, uint32_t lane)
{
    if (lane < store->usable_lanes || lane >= store->lanes)
        return lane < store->lanes;
    const uint32_t usable = XL_MIN(lane + LANES_AT_ONCE, store->lanes);
    if (!xl_map_allow(store, store->mapped - (size_t)(store->lanes - usable) * XL_PAGE_SIZE))
        return false;
    store->usable_lanes = usable;
    return true;
}

void xl_store_destroy(struct xl_store *store)
{
    if (store)
        xl_unmap(store, store->mapped);
}

/*
 * The pool starts as page N above N-1 and so on down. Links are stored XORed with those
 * first values, so untouched memory is a full pool, and neither open nor fork has to fill it in.
 * They are relaxed: the compare-and-swap on `pool` publishes them, or rejects a stale reading.
 */
uint32_t xl_pool_following(const struct xl_store *store, uint32_t number)
{
    return atomic_load_explicit(&store->links[number].below, memory_order_relaxed) ^ (number - 1);
}

static uint32_t depth_from(const struct xl_store *store, uint32_t number)
{
    return atomic_load_explicit(&store->links[number].depth, memory_order_relaxed) ^ number;
}

/* On failure, `*pool` gets the pool as it is now. */
static bool replace_top(struct xl_store *store, uint64_t *pool, uint32_t top)
{
    uint64_t seen = *pool;
    const uint64_t changed = ((seen >> 32) + 1) << 32 | top;
    /* Release hands over a cleared page, and acquire receives it. */
    const bool replaced = atomic_compare_exchange_weak_explicit(
        &store->pool, &seen, changed, memory_order_acq_rel, memory_order_acquire);
    *pool = seen;
    return replaced;
}

uint64_t xl_pool_reserved_for(const struct xl_store *store)
{
    return store->reservation >> NEED_BITS;
}

bool xl_pool_end_turn(struct xl_store *store, uint64_t turn)
{
    uint64_t seen = store->reservation;
    return seen && seen >> NEED_BITS == turn &&
           atomic_compare_exchange_strong(&store->reservation, &seen, 0);
}

/* Takes the reservation over from a later turn. Returns the pages to leave for an earlier one. */
static uint32_t reserve(struct xl_store *store, uint32_t count, uint64_t turn)
{
    uint64_t seen = store->reservation;
    while (turn != XL_NO_TURN && (!seen || turn <= seen >> NEED_BITS))
        if (atomic_compare_exchange_weak(&store->reservation, &seen, turn << NEED_BITS | count))
            return 0;
    return (uint32_t)seen & ((1U << NEED_BITS) - 1);
}

uint32_t xl_pool_take(struct xl_store *store, uint32_t count, uint64_t turn)
{
    const uint32_t needed = count + reserve(store, count, turn);
    uint64_t pool = atomic_load_explicit(&store->pool, memory_order_acquire);
    for (;;) {
        const uint32_t first = (uint32_t)pool;
        const bool enough = depth_from(store, first) >= needed;
        uint32_t rest = first;
        for (uint32_t taken = 0; enough && taken < count && rest != XL_NO_PAGE; taken++)
            rest = xl_pool_following(store, rest);
        /* Falling short proves nothing if the pool has changed since it was read. */
        if (replace_top(store, &pool, rest))
            return enough ? first : XL_NO_PAGE;
    }
}

uint32_t xl_pool_available(const struct xl_store *store)
{
    return depth_from(store, (uint32_t)atomic_load_explicit(&store->pool, memory_order_relaxed));
}

void xl_pool_prefetch(const struct xl_store *store)
{
    const uint32_t top = (uint32_t)atomic_load_explicit(&store->pool, memory_order_relaxed);
    if (top == XL_NO_PAGE)
        return;
    xl_prefetch_to_write(&store->links[top]);
    for (size_t offset = 0; offset < XL_PREFETCH_DISTANCE; offset += XL_CACHE_LINE)
        xl_prefetch_to_write((const char *)xl_page_at(store, top) + offset);
}

static void give_back(struct xl_store *store, uint32_t number)
{
    struct xl_link *const link = &store->links[number];
    XL_ASSERT(xl_page_at(store, number)->done == xl_page_at(store, number)->committed);
    xl_page_clear(xl_page_at(store, number));
    atomic_store_explicit(&link->next, XL_NO_PAGE, memory_order_relaxed);
    atomic_store_explicit(&link->bookmark, 0, memory_order_relaxed);

    uint64_t pool = atomic_load_explicit(&store->pool, memory_order_acquire);
    do {
        const uint32_t top = (uint32_t)pool;
        atomic_store_explicit(&link->below, top ^ (number - 1), memory_order_relaxed);
        atomic_store_explicit(&link->depth, (depth_from(store, top) + 1) ^ number,
                              memory_order_relaxed);
    } while (!replace_top(store, &pool, number));
}

bool xl_pool_is_filling(const struct xl_store *store)
{
    return xl_pool_available(store) < store->pool_pages - store->pool_pages / 4;
}

uint16_t xl_page_mark_done(struct xl_page *page)
{
    uint16_t done = page->done;
    const uint16_t staged = page->staged;
    XL_ASSERT(done <= staged && staged <= page->committed);
    /* It only rises: a hostile takeover may have marked more meanwhile. */
    while (done < staged && !atomic_compare_exchange_weak(&page->done, &done, staged))
        continue;
    return staged;
}

void xl_lane_mark_done(const struct xl_store *store, uint32_t lane)
{
    uint32_t number = store->heads[lane];
    while (number != XL_NO_PAGE) {
        struct xl_page *const page = xl_page_at(store, number);
        if (xl_page_mark_done(page) < atomic_load_explicit(&page->committed, memory_order_relaxed))
            return;
        number = atomic_load_explicit(&store->links[number].next, memory_order_acquire);
    }
}

bool xl_lane_trim(struct xl_store *store, uint32_t lane)
{
    uint32_t number = atomic_load_explicit(&store->heads[lane], memory_order_acquire);
    while (number != XL_NO_PAGE) {
        /* The link first: once it is there, `committed` is final. */
        const uint32_t next =
            atomic_load_explicit(&store->links[number].next, memory_order_acquire);
        const struct xl_page *const page = xl_page_at(store, number);
        if (next == XL_NO_PAGE || atomic_load_explicit(&page->done, memory_order_relaxed) <
                                      atomic_load_explicit(&page->committed, memory_order_relaxed))
            return true;
        store->heads[lane] = next;
        XL_STEP("commit: page unlinked");
        if (!xl_owner_may_proceed(XL_PRIMARY)) {
            store->heads[lane] = number;
            return false;
        }
        give_back(store, number);
        number = next;
    }
    return true;
}

void xl_page_clear(struct xl_page *page)
{
    atomic_store_explicit(&page->committed, 0, memory_order_release);
    atomic_store_explicit(&page->done, 0, memory_order_release);
    atomic_store_explicit(&page->staged, 0, memory_order_release);
}
