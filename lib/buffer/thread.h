/*
 * What the library knows of each thread that logs. Entries last as long as the process. The
 * next thread to come takes over an ended one's entry, and writes on in the same page.
 *
 * A fast log call checks nothing but a ticket: a copy of xl_epoch, which the slow path
 * hands out when nothing needs attention. Whoever changes that (open, close, a crash, the
 * flusher going to sleep) moves the epoch on, and every thread's next call is a slow one.
 *
 * A call sets `busy` and then reads the epoch, with no fence in between. The other side
 * makes up for it with time: it moves the epoch, waits far longer than a store stays in a
 * store buffer, and then looks at `busy`. Either it sees the flag, or the call sees the epoch.
 */
#pragma once

#include "buffer/format_v1.h"
#include "buffer/line.h"

enum { XL_THREADS = 32768, XL_SHARED_LANE = 0, XL_CONTEXT_DEPTH = 32, XL_NO_EPOCH = 0 };

/* What an ORIGIN record says. Only its thread touches it, though perhaps from a handler. */
struct xl_identity {
    uint64_t tick_offset; /* its `base`, less the counter reading that this stands for */
    uint32_t tid;
    uint8_t name_size;
    bool named; /* by crosslog_name_thread() */
    char name[XL_THREAD_NAME_MAX];
    uint32_t depth; /* pushes, even those that did not fit */
    uint16_t marks[XL_CONTEXT_DEPTH];
    _Atomic uint16_t context_size; /* release, for a handler on the same thread */
    char context[XL_CONTEXT_MAX];
};

/* One cache line, which only its thread writes. The index of an entry is also its lane. */
struct xl_thread {
    _Alignas(XL_CACHE_LINE) _Atomic uint64_t fast_epoch;
    _Atomic bool busy;   /* release on clearing, for xl_threads_are_idle() */
    bool origin_written; /* the page's latest ORIGIN is this thread as it is now */
    uint16_t index;
    uint32_t page_number;
    char *cursor;
    struct xl_page *page;
    uint64_t base;          /* the counter reading of the latest ORIGIN */
    _Atomic uint64_t lines; /* release after `committed`, so that drains can skip quiet lanes */
    struct xl_store *store;
    struct xl_identity *identity;
};

/* Entries are mapped a chunk at a time, before xl_threads_extent() covers them. */
enum { XL_THREADS_IN_CHUNK = 64 };
extern XL_HIDDEN struct xl_thread *xl_thread_chunks[XL_THREADS / XL_THREADS_IN_CHUNK];

static inline struct xl_thread *xl_thread_at(uint32_t index)
{
    return &xl_thread_chunks[index / XL_THREADS_IN_CHUNK][index % XL_THREADS_IN_CHUNK];
}
extern XL_HIDDEN _Atomic uint64_t xl_epoch;

/* Never NULL: until it has an entry, a thread points at one that is always busy. */
extern XL_HIDDEN XL_THREAD_LOCAL struct xl_thread *xl_self;

static inline bool xl_thread_is_registered(void)
{
    return xl_self->identity != NULL;
}

/* Gives the calling thread an entry, if there is one to give. Within a visit to the registry. */
bool xl_thread_claim(void);

/* Gives it up. True if no other thread has one. */
bool xl_thread_release(void);

/* Sends this thread's next call down the slow path. Signal-safe. */
void xl_thread_revoke(void);

/* Takes the thread's name from the kernel. */
void xl_thread_default_name(struct xl_identity *identity);

static inline struct xl_origin xl_identity_origin(const struct xl_identity *identity)
{
    return (struct xl_origin){
        .thread = identity->tid,
        .name = {identity->name, identity->name_size},
        .context = {identity->context,
                    atomic_load_explicit(&identity->context_size, memory_order_acquire)},
    };
}

/* The calling thread as an origin. `fallback` stands in if it has no entry. Signal-safe. */
struct xl_origin xl_thread_origin(struct xl_identity *fallback);

/* The rest is about all threads, and is signal-safe. */

void xl_invalidate_fast_path(void);

/* One more than the highest entry ever used. */
uint32_t xl_threads_extent(void);

/* How many threads have an entry now. */
uint32_t xl_threads_alive(void);

/* Whether no other thread is inside a log call. */
bool xl_threads_are_idle(void);

/* Revokes the tickets, and waits out the calls that are under way. False at the deadline. */
bool xl_threads_quiesce(int64_t deadline);

/* The lines that threads have published, ever. */
uint64_t xl_threads_lines(void);

/* In a forked child, only the calling thread is left. */
void xl_threads_forked(void);
