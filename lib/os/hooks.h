/*
 * Test hooks and assertions. They exist only in the uninstalled library that is built
 * with XL_TESTING; everywhere else these macros leave no code.
 */
#pragma once

#include "os/base.h"

#ifdef XL_TESTING

struct xl_hooks {
    /* Gets the source text of each system call or allocation; returns an errno to fail it, or 0. */
    int (*_Atomic fault)(const char *call);
    /* Gets the size of each write to a sink; returns how much of it to attempt. */
    size_t (*_Atomic shorten)(size_t size);
    /* Runs at each named step of publishing and draining. */
    void (*_Atomic step)(const char *name);
    /* Added to the wall clock. */
    _Atomic int64_t wall_offset_ns;
    /* Added to the cycle counter. */
    _Atomic int64_t cycles_offset;
    /* Added to the time that each write of a caller took. */
    _Atomic int64_t write_cost_ns;
    /* Added to the silence after which a busy log turns quiet. */
    _Atomic int64_t silence_ns;
    /* Added to the silence after which a TCP peer counts as gone. */
    _Atomic int64_t peer_silence_ns;
};

extern struct xl_hooks xl_hooks;

bool xl_hook_fault(const char *call);
size_t xl_hook_shorten(size_t size);
void xl_hook_step(const char *name);
const char *xl_hook_shared_memory(const char *path);

/* It exits, because the crash handler would recover from abort() and hide the failure. */
enum { XL_ASSERTION_STATUS = 70 };
_Noreturn void xl_assertion_failed(const char *message);

#define XL_ASSERT(condition)                                                                       \
    ((condition) ? (void)0 : xl_assertion_failed(__FILE__ ": assertion failed: " #condition "\n"))

#define XL_FAULT(call) xl_hook_fault(call)
#define XL_SHORTEN(size) xl_hook_shorten(size)
#define XL_STEP(name) xl_hook_step(name)
#define XL_SHARED_MEMORY(path) xl_hook_shared_memory(path)
#define XL_OFFSET(clock) atomic_load_explicit(&xl_hooks.clock, memory_order_relaxed)

#else

#define XL_ASSERT(condition) ((void)sizeof(condition))
#define XL_FAULT(call) false
#define XL_SHORTEN(size) (size)
#define XL_STEP(name) ((void)0)
#define XL_SHARED_MEMORY(path) (path)
#define XL_OFFSET(clock) 0

#endif
