/*
 * A pass notes the time, and moves every line up to it from this process's pages to the sinks. All
 * of it is signal-safe, and is for the drain's owner unless it says otherwise.
 */
#pragma once

#include "os/lock.h"
#include "sink/sinks.h"

/* Sets the store that passes read, or NULL for none. False without memory. */
bool xl_pass_attach(struct xl_store *store);

/* The attached store's serial, or 0. Anyone. */
uint64_t xl_pass_serial(void);

/* Returns the number of lines that it found. `is_final` says that the process is about to end. */
size_t xl_pass(enum xl_role role, bool is_final, struct xl_outcome *outcome);

/* Whether a batch has been sealed, and not yet written. */
bool xl_pass_is_stalled(void);

/* Whether every published line has left the process. */
bool xl_pass_is_clear(void);

/* For anyone: how far passes have come. Every line that was published before this tick is... */
enum xl_goal {
    XL_HANDED_OVER, /* written, lost, or in the backlog of a sink that holds nobody up */
    XL_DELIVERED,   /* written, lost, or kept for a peer that is down */
};
uint64_t xl_pass_reached(enum xl_goal goal);

/* Why a peer was down at the last pass, as a negative errno, or 0. Anyone. */
int xl_pass_down(void);

/* Announced whenever pages were freed or a goal moved. */
extern XL_HIDDEN struct xl_event xl_pass_progress;
