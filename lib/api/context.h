#pragma once

#include <crosslog.h>

/* One push of any number of fields: all of them, or with -ENOSPC none. */
int xl_push_together(const struct crosslog_field *fields, size_t count);
