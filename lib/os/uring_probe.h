/*
 * Whether libuv would put a write on io_uring. Where it cannot, it silently starts its thread
 * pool, after which a forked child crashes in exit(). So the answer must come before any request.
 */
#pragma once

#include "os/base.h"

/* In the form of uv_version(). */
enum {
    XL_LIBUV_RING_BY_DEFAULT = 0x012d00, /* 1.45: each loop has a ring from the start */
    XL_LIBUV_RING_BY_OPTION = 0x013100,  /* 1.49: a loop that asks gets one on first use */
    XL_LIBUV_RING_BY_VARIABLE = 0x013200 /* 1.50: and only with UV_USE_IO_URING=1 */
};

struct xl_reason {
    char text[128];
};

/* Writes the reason and returns false. */
bool xl_uring_refuse(struct xl_reason *reason, const char *format, ...) XL_PRINTF(2, 3);

/* `variable` is the value of UV_USE_IO_URING, or NULL. */
bool xl_uring_libuv_allows(unsigned version, const char *variable, struct xl_reason *reason);

/* Sets up a ring like libuv's, enters it and closes it. */
bool xl_uring_kernel_allows(struct xl_reason *reason);

/* Wakes a ring's polling thread. 0 or a negative errno. */
int xl_uring_wake(int ring);
