/* The one door to the kernel: every system call is counted here, and tests can fail it. */
#pragma once

#include "os/counters.h"
#include "os/hooks.h"

/* Gives the call's own result: -1 and errno on failure. */
#define XL_SYS(call) (XL_FAULT(#call) ? -1 : (xl_count(XL_SYSCALLS, 1), (call)))

/* For a call that cannot fail, or whose failure changes nothing, such as close(). */
#define XL_SYS_SURE(call) (xl_count(XL_SYSCALLS, 1), (void)(call))

/* For malloc() and its kin, which only open, close and the settings may use. */
#define XL_ALLOC(call) (XL_FAULT(#call) ? NULL : (call))

/* Zeroed memory that costs nothing until it is touched, or NULL. Signal-safe. */
void *xl_map(size_t size);

/* Takes NULL too. Signal-safe. */
void xl_unmap(void *memory, size_t size);

/* Swaps a mapping, in place, for fresh zeroed memory. Signal-safe. */
void xl_map_replace(void *memory, size_t size);

/* The kernel's ids for this process and this thread. Signal-safe. */
uint32_t xl_pid(void);
uint32_t xl_tid(void);

/* Puts the kernel's name for this thread in `name`. Signal-safe. */
enum { XL_KERNEL_NAME_SIZE = 16 };
void xl_kernel_thread_name(char name[XL_KERNEL_NAME_SIZE]);

/* Reads the start of a small file, such as one under /proc, as a string; "" on failure. */
void xl_read_small_file(const char *path, char *text, size_t size);
