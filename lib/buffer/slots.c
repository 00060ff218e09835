#include "buffer/line.h"
#include "buffer/owner.h"
#include "buffer/store.h"
#include "os/hooks.h"
#include "os/memory.h"

enum { WORD_BITS = 64, WORDS = XL_SLOTS / WORD_BITS };

/*
 * A bit in `claimed` hands a page from the drain to a writer, and one in `ready` hands it back.
 * Both are sequentially consistent, as the writer goes on to read whether the log is open and
 * whether a flusher runs, while those who change that go on to read these.
 */
static _Atomic uint64_t claimed[WORDS];
static _Atomic uint64_t ready[WORDS];
static struct xl_page *_Atomic pages[XL_SLOTS];
static _Atomic uint64_t last_sequence;

/* In a sparse file, the slots before this one have their blocks. */
static _Atomic uint32_t allocated;

static uint64_t bit_of(uint32_t slot)
{
    return UINT64_C(1) << slot % WORD_BITS;
}

uint32_t xl_slot_claim(void)
{
    for (uint32_t word = 0; word < WORDS; word++) {
        uint64_t bits = atomic_load(&claimed[word]);
        while (bits != UINT64_MAX)
            if (atomic_compare_exchange_weak(&claimed[word], &bits, bits | (bits + 1)))
                return word * WORD_BITS + (uint32_t)__builtin_ctzll(~bits);
    }
    return XL_NO_SLOT;
}

static bool allocate(char *memory, uint32_t slot)
{
    if (!xl_map_allocate(memory + (size_t)slot * XL_SLOT_SIZE, XL_SLOT_SIZE + XL_READ_SLACK))
        return false;
    atomic_compare_exchange_strong(&allocated, &slot, slot + 1);
    return true;
}

bool xl_slots_move(struct xl_store *store, char *memory)
{
    allocated = 0;
    if (memory && !allocate(memory, 0))
        return false;
    store->slots = memory ? memory : store->own_slots;
    return true;
}

struct xl_page *xl_slot_begin(const struct xl_store *store, uint32_t slot)
{
    char *memory = store->slots;
    if (memory != store->own_slots && slot >= allocated && !allocate(memory, slot))
        memory = store->own_slots;
    struct xl_page *const page = (struct xl_page *)(void *)(memory + (size_t)slot * XL_SLOT_SIZE);
    xl_page_clear(page);
    page->sequence = atomic_fetch_add_explicit(&last_sequence, 1, memory_order_relaxed) + 1;
    page->lane = XL_EMERGENCY_LANE;
    atomic_store_explicit(&pages[slot], page, memory_order_relaxed);
    return page;
}

void xl_slot_publish(uint32_t slot)
{
    atomic_fetch_or(&ready[slot / WORD_BITS], bit_of(slot));
}

uint32_t xl_slot_next_ready(uint32_t slot)
{
    uint64_t wanted = ~(bit_of(slot) - 1);
    for (uint32_t word = slot / WORD_BITS; word < WORDS; word++, wanted = UINT64_MAX) {
        const uint64_t bits = atomic_load(&ready[word]) & wanted;
        if (bits)
            return word * WORD_BITS + (uint32_t)__builtin_ctzll(bits);
    }
    return XL_NO_SLOT;
}

struct xl_page *xl_slot_page(uint32_t slot)
{
    return atomic_load_explicit(&pages[slot], memory_order_relaxed);
}

void xl_slot_cancel(uint32_t slot)
{
    atomic_fetch_and(&claimed[slot / WORD_BITS], ~bit_of(slot));
}

bool xl_slot_free(uint32_t slot)
{
    if (!(atomic_fetch_and(&ready[slot / WORD_BITS], ~bit_of(slot)) & bit_of(slot)))
        return false;
    XL_STEP("commit: slot unlinked");
    if (!xl_owner_may_proceed(XL_PRIMARY)) {
        xl_slot_publish(slot);
        return false;
    }
    xl_page_clear(xl_slot_page(slot));
    xl_slot_cancel(slot);
    return true;
}

/* The lowest free slot is claimed first. */
bool xl_slots_are_filling(void)
{
    return claimed[WORDS / 2] != 0;
}

bool xl_slots_are_free(void)
{
    for (size_t word = 0; word < WORDS; word++)
        if (claimed[word])
            return false;
    return true;
}

bool xl_slots_are_idle(void)
{
    for (size_t word = 0; word < WORDS; word++) {
        const uint64_t bits = atomic_load(&claimed[word]);
        if (bits & ~atomic_load(&ready[word]))
            return false;
    }
    return true;
}

void xl_slots_forget(bool unfinished_too)
{
    for (size_t word = 0; word < WORDS; word++) {
        /* A forked child would pay for a copy of each page that it stores to. */
        if (!claimed[word])
            continue;
        const uint64_t finished = atomic_exchange(&ready[word], 0);
        claimed[word] &= unfinished_too ? 0 : ~finished;
    }
}
