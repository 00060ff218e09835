/* Mappings, and the file lock that a mapping holds. Signal-safe, but for the last function. */
#pragma once

#include "os/base.h"

/* Zeroed memory that costs nothing until it is touched, or NULL. */
void *xl_map(size_t size);

/* Address space that is not memory, even to mlockall(), until its start is made accessible. */
void *xl_map_reserve(size_t size);
bool xl_map_allow(void *memory, size_t size);

/* Takes NULL too. */
void xl_unmap(void *memory, size_t size);

/* Swaps a mapping, in place, for fresh zeroed memory; or for address space, as above. */
bool xl_map_replace(void *memory, size_t size, bool accessible);

/* Maps a file. `*memory` is the address for MAP_FIXED, or NULL. 0 or a negative errno. */
int xl_map_file(void **memory, size_t size, int protection, int flags, int fd, uint64_t offset);

/* Puts one mapping in the place of another. Unlike MAP_FIXED, a failure changes nothing. */
bool xl_map_move(void *from, size_t size, void *to);

/* Addresses and offsets that are multiples of this can be mapped at any page size. */
enum { XL_MAP_ALIGNMENT = 64 * 1024 };

/*
 * Allocates the blocks behind part of a sparse file's mapping, and changes no byte. False on a
 * full file system, where an access would raise SIGBUS. It needs no descriptor.
 */
bool xl_map_allocate(void *memory, size_t size);

/* The same by descriptor, which is quicker for many pages. 0 or a negative errno. */
int xl_file_allocate(int fd, uint64_t offset, size_t size);

/* The bytes of a file system. Both are UINT64_MAX if it does not say. */
struct xl_space {
    uint64_t total;
    uint64_t available;
};

struct xl_space xl_space_of(int fd);

/*
 * A flock lasts while anything refers to the description that took it. An anchor is an
 * inaccessible mapping of one page that does so: a host cannot close it, and children do not
 * inherit it. 0 or a negative errno.
 */
enum { XL_ANCHOR_SIZE = 1 };
int xl_anchor_create(void **anchor, int fd);

/* Whether the file system is known to keep the lock for an anchor. overlayfs does not. */
bool xl_anchor_holds_lock(int fd);

/* Whether a process has an anchor on a file with this name, in any directory. */
bool xl_anchor_exists(unsigned long pid, const char *name);
