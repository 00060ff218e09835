/* This process's spool: pages, slots and catalog in a mapped file, which outlives a kill. */
#pragma once

#include "settings/settings.h"
#include "spool/journal.h"

/* It has no header while there is no spool. */
extern XL_HIDDEN struct xl_journal xl_spool_journal;

/* Makes the directory if need be. Its absolute path lasts for forked children, which may chdir. */
int xl_spool_set_directory(const char *path);
const char *xl_spool_directory(void);

/*
 * Creates the file, and moves the store's pages, its slots and the catalog into it. No lane has
 * been opened yet. Holding the drain. These give 0, or a negative errno with a message.
 */
int xl_spool_open(const char *service, struct xl_store *store);

/* The rest is signal-safe, and does nothing when there is no spool. */

/* Leaves the file as it is now, for the next open: the mapping becomes a private copy. */
void xl_spool_freeze(void);

/* Unlinks a file that is not frozen. The mapping stays. */
void xl_spool_remove(void);

/* Lets go of the file. The mapping stays if a thread may still use it. Holding the drain. */
void xl_spool_close(bool in_use);

/* The same in a forked child, where a mapping that is in use becomes private memory. */
void xl_spool_forked(bool in_use);
