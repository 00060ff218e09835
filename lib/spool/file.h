/*
 * A process's own spool file. It is made under a draft's name, locked, given all its blocks,
 * mapped, and only then renamed, so a file that is called a spool is always whole.
 *
 * The flock is held by an anchor (os/memory.h), and by a descriptor as well on file systems where
 * that may not be enough. The pages are mapped through a second description, which holds no lock.
 */
#pragma once

#include "os/fd.h"
#include "settings/settings.h"
#include "spool/directory.h"
#include "spool/format_v1.h"

struct xl_spool_file {
    struct xl_spool_header *header; /* the start of the mapping; NULL when there is none */
    size_t mapped;                  /* the file, and a page of slack */
    void *anchor;
    struct xl_fd lock;
    _Atomic bool is_live; /* it has its name, and what the mapping has */
    struct stat status;
    char path[XL_PATH_SIZE + XL_SPOOL_NAME_SIZE];
};

/* `path` is the directory's, and absolute. 0, or a negative errno with nothing left behind. */
int xl_spool_file_create(struct xl_spool_file *file, const char *path, const char *service,
                         size_t page_count);

/* The rest is signal-safe. */

/* Leaves the file as it is now, for the next open: the mapping becomes a private copy. */
void xl_spool_file_freeze(struct xl_spool_file *file);

/* Unlinks a file that is not frozen. The mapping stays. */
void xl_spool_file_remove(struct xl_spool_file *file);

/* Lets go of the lock, and unmaps `header` and `anchor`, either of which may be NULL. */
void xl_spool_file_release(struct xl_spool_file *file);
