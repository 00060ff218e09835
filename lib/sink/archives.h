/*
 * The archives of a rotating file: NAME.2026-12-25T04-07-59.782456, in the same directory. The
 * stamp is in the sink's own time, and always later than the one before, whatever the clock does.
 * Nothing else is ever touched.
 */
#pragma once

#include "os/descriptor.h"

enum { XL_ARCHIVE_SUFFIX_SIZE = sizeof ".2026-12-25T04-07-59.782456" - 1 };

/*
 * Renames the file `name` in an open directory to an archive. `stamp` is in microseconds since
 * 1970, with the zone's offset added. Signal-safe. 0 or a negative errno.
 */
int xl_archive_add(struct xl_listing *directory, const char *name, int64_t stamp);

/* Deletes all but the newest `keep`. `directory` ends in a slash. 0 or a negative errno. */
int xl_archive_prune(const char *directory, const char *name, size_t keep);
