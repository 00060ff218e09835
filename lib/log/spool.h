/* The spool: pages, slots and catalog in a mapped file, which outlives a killed process. */
#pragma once

#include "buffer/store.h"
#include "settings/settings.h"

/*
 * Creates this process's spool file, and moves the store's pages, the slots and a copy of the
 * catalog into it. No lane has been opened yet. Holding the drain, with the store attached.
 * In a forked child it is called again, with the same settings, perhaps after a chdir().
 * 0, or a negative errno with a message and nothing changed.
 */
int xl_spool_open(const struct xl_settings *settings, struct xl_store *store, bool forked);

/*
 * Writes what dead processes of the same name left to the sinks. It follows xl_spool_open() at
 * open, holding the drain. What it cannot do it says in the log, and leaves for the next time.
 */
void xl_spool_recover(const struct xl_settings *settings);

/* The next three do nothing when there is no spool. */

/* Removes the file, unless it keeps lines that a sink never took. The mapping stays. Signal-safe.
 */
void xl_spool_remove(void);

/* Lets go of the file. The mapping stays if a thread is `in_use` of it. Holding the drain. */
void xl_spool_close(bool in_use);

/*
 * In a forked child: lets go of the parent's file and its lock. If `in_use`, the mapping is
 * swapped for private memory rather than unmapped. Signal-safe.
 */
void xl_spool_forked(bool in_use);
