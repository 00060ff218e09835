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

/* FNV-1a, for the registry's tables. Start from XL_HASH_SEED. */
#define XL_HASH_SEED UINT32_C(2166136261)
uint32_t xl_hash(uint32_t hash, struct xl_span bytes);
