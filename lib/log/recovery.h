/* Goes through a service's spool files, and decides what becomes of each. */
#pragma once

#include "settings/settings.h"

/* As xl_spool_recover(). It leaves the sinks with no witness. */
void xl_spool_recover_all(const char *path, const struct xl_settings *settings);
