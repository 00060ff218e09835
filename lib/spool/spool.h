/* This process's spool: pages, slots and catalog in a mapped file, which outlives a kill. */
#pragma once

#include <sys/stat.h>

#include "settings/settings.h"
#include "spool/journal.h"

/* It has no header while there is no spool. */
extern XL_HIDDEN struct xl_journal xl_spool_journal;

/* Absolute, for forked children, which may chdir. */
extern XL_HIDDEN char xl_spool_directory[XL_PATH_SIZE];

/*
 * Creates the file in the directory at `path`, or for NULL in the last one, and moves the store's
 * pages, its slots and the catalog into it. For the drain's holder, before any lane is opened.
 * 0, or a negative errno with a message.
 */
int xl_spool_open(const char *path, const char *service, struct xl_store *store);

/* The rest is signal-safe, and does nothing when there is no spool. */

/* Leaves the file as it is now, for the next open: the mapping becomes a private copy. */
void xl_spool_freeze(void);

/* Unlinks a file that is not frozen. The mapping stays. */
void xl_spool_remove(void);

/* Lets go of the file. The mapping stays if a thread may still use it. Holding the drain. */
void xl_spool_close(bool in_use);

/* The same in a forked child, where a mapping that is in use becomes private memory. */
void xl_spool_forked(bool in_use);

/*
 * directory.c: the spool directory. A file is called NAME.TIME.PID.spool, and whoever holds its
 * flock has it: its owner for life, and after that one recovery at a time. Nothing here follows a
 * link.
 */

#define XL_SPOOL_SUFFIX ".spool"

/* Follows the name of a file that is being made. It has no lines, so a dead one can simply go. */
#define XL_SPOOL_DRAFT "-draft"

enum { XL_SPOOL_NAME_SIZE = 256 };

struct xl_spool_name {
    char text[XL_SPOOL_NAME_SIZE];
};

/* `time` is in microseconds since 1970, so that a service's files sort by age. */
struct xl_spool_name xl_spool_name_for(const char *service, uint64_t time, uint32_t pid);

/* A descriptor, or a negative errno. */
int xl_spool_directory_open(const char *path);

struct xl_spool_list {
    struct xl_spool_name *names; /* sorted; the caller frees them */
    size_t count;
};

/* A service's files with this suffix, or for NULL any file with it. 0 or a negative errno. */
int xl_spool_list(struct xl_spool_list *list, const char *path, const char *service,
                  const char *suffix);

/* 0 if `fd` is the same file, -ENOENT if it is not, or another negative errno. */
int xl_spool_compare(int fd, const struct stat *other);

/* Locks an open file. -EBUSY if another has it, and -ENOENT if it no longer has this name. */
int xl_spool_lock(int directory, const char *name, int fd, int operation);

/*
 * Opens and locks a dead process's file. To be changed, it has to be this user's. A descriptor,
 * or a negative errno: as above, -EPERM for another user's, and -ELOOP if it is no regular file.
 */
int xl_spool_claim(int directory, const char *name, bool to_change);

/* Whether a file of this size can be written without raising SIGXFSZ. */
bool xl_spool_size_is_allowed(uint64_t size);
