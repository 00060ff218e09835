/*
 * Memory for what lasts as long as the process (loggers, call sites, threads), and the
 * lock for such state. Signals are blocked while the lock is held, and malloc is not
 * involved, so a handler may register things too. A fork holds the lock throughout.
 */
#pragma once

#include <signal.h>

#include "os/host.h"

struct xl_registry_lock {
    sigset_t mask;
    struct xl_host_state host;
    bool is_taken; /* not so in a fault or an atfork handler, with the lock already this thread's */
};

void xl_registry_lock(struct xl_registry_lock *held);

/*
 * For code that a handler may reach, and that can do without the lock. A fork holds it while it
 * waits for malloc's own, which the interrupted code may have. So this gives up after a while.
 */
void xl_registry_lock_if_possible(struct xl_registry_lock *held);

void xl_registry_unlock(const struct xl_registry_lock *held);

/* Zeroed, aligned to 8, and never freed; or NULL. Holding the lock. */
void *xl_registry_allocate(size_t size);

/* FNV-1a, for hashes that are stored in files. Start from XL_HASH_SEED. */
#define XL_HASH_SEED UINT32_C(2166136261)
uint32_t xl_hash(uint32_t hash, struct xl_span bytes);

/* Quicker hashes, for the registry's tables. Each takes the hash so far. */
XL_INLINE uint64_t xl_mix_word(uint64_t hash, uint64_t word)
{
    const xl_uint128 product =
        (xl_uint128)(hash ^ word ^ UINT64_C(0x2d358dccaa6c78a5)) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

XL_INLINE uint64_t xl_mix(uint64_t hash, struct xl_span bytes)
{
    uint64_t word = 0;
    if (bytes.size < sizeof word) {
        for (size_t i = 0; i < bytes.size; i++)
            word = word << 8 | (uint8_t)bytes.data[i];
        return xl_mix_word(hash, word);
    }
    /* Only the additions wait for each other. */
    for (size_t at = 0; at + sizeof word < bytes.size; at += sizeof word) {
        memcpy(&word, bytes.data + at, sizeof word);
        hash = hash * 5 + xl_mix_word(0, word);
    }
    memcpy(&word, bytes.data + bytes.size - sizeof word, sizeof word);
    return xl_mix_word(hash, word);
}
