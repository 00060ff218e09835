/* The name that a thread has in the log. Signal-safe. */
#pragma once

#include "buffer/format.h"

struct xl_thread_name {
    uint32_t tid;
    uint8_t size;
    bool is_given; /* by crosslog_name_thread() */
    char text[XL_THREAD_NAME_MAX];
};

/* Makes the calling thread's from what the kernel knows. */
void xl_thread_name_find(struct xl_thread_name *name);

/* For a forked child, to which the parent's threads are nothing. */
void xl_thread_names_forget(void);
