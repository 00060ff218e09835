/* The message behind crosslog_error(). It allocates, so drains and handlers do not use it. */
#pragma once

#include "os/base.h"

/* Keeps the message for this thread, and returns `error`, which is a negative errno. */
int xl_fail(int error, const char *format, ...) XL_PRINTF(2, 3);

/* Never NULL. */
const char *xl_last_failure(void);
