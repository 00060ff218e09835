/* The module that an address lies in, and the file that is mapped there. Signal-safe. */
#pragma once

#include <limits.h>
#include <link.h>

#include "os/base.h"

/* unwind.c, after xl_unwind_prepare() */

/* The program, a shared library or the vdso. */
struct xl_module {
    const char *path;
    uintptr_t bias;  /* what loading added to the linker's addresses, which addr2line takes */
    uintptr_t start; /* of its mapping, where `segments` is yet to be found */
    const ElfW(Phdr) * segments;
    size_t segment_count;
    bool is_program;
};

/* False if the address is in no module. */
bool xl_locate(uintptr_t address, struct xl_module *module);

/* Apart from xl_locate(), because it faults on a library whose file has been truncated. */
void xl_find_segments(struct xl_module *module);

/* Leads to the program's file even after it has been deleted, or the main thread has ended. */
#define XL_PROGRAM_FILE "/proc/thread-self/exe"

/* mappings.c */

struct xl_mapping {
    int fd;              /* open only during the call, or if the call was abandoned; else -1 */
    char identity[48];   /* device and inode, as text. stat() may give others, as on overlayfs */
    char path[PATH_MAX]; /* where the file is now */
};

/* False if no file is mapped there, or there is no way to tell. */
bool xl_mapping_at(const void *address, struct xl_mapping *mapping);
