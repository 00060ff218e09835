/*
 * One pass of a drain: note the time, and move every line up to it from pages to sinks,
 * a batch at a time. Each batch is sealed in the sinks, staged in the pages, written,
 * and then marked done; only after that are its pages reused.
 *
 * A pass never waits for a sink. When one stalls, the pass returns with the batch sealed,
 * and whoever makes the next pass finishes it. All of it is signal-safe.
 */
#pragma once

#include "buffer/clock.h"
#include "buffer/store.h"
#include "os/lock.h"
#include "sink/sinks.h"

struct xl_outcome {
    enum xl_progress progress;
    size_t lines;
    struct xl_wait wait;
};

/* Sets the store that passes read, which may be NULL. Holding the drain. */
bool xl_pass_attach(struct xl_store *store);

/* The attached store's serial, or 0. */
uint64_t xl_pass_serial(void);

/* Holding the drain. */
void xl_pass(enum xl_context context, struct xl_outcome *outcome);

/*
 * For a handler that could not get the drain; one at a time. It reads with cursors of its own,
 * writes with the rescue role, and frees nothing. The holder, should it carry on, notices,
 * and starts again from the marks.
 */
void xl_pass_rescue(struct xl_outcome *outcome);

/* Whether every published line has left the process. For whoever may make a pass. */
bool xl_pass_is_clear(void);

/* How far passes have come: every line that was published before this tick is... */
enum xl_goal {
    XL_HANDED_OVER, /* written, lost, or in the backlog of a sink that holds nobody up */
    XL_DELIVERED,   /* written, lost, or kept for a peer that is down */
};
uint64_t xl_pass_reached(enum xl_goal goal);

/* Why a peer was down at the last pass, as a negative errno, or 0. */
int xl_pass_down(void);

/* Announced whenever pages were freed or a goal moved. */
extern XL_HIDDEN struct xl_event xl_pass_progress;

/* How a spool follows the batches. A rescue may repeat a step, or come between two. */
enum xl_batch_step {
    XL_BATCH_STAGED,  /* the lines between `done` and `staged` are about to be written */
    XL_BATCH_WRITTEN, /* they were; `done` is about to move */
    XL_BATCH_DONE,
};
typedef void xl_batch_watcher(enum xl_batch_step step, const struct xl_timescale *scale);

/* May be NULL. Holding the drain. */
void xl_pass_watch(xl_batch_watcher *watcher);
