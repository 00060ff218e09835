#pragma once

#include "buffer/sites.h"

/* The function that is made for this site's arguments, or crosslog_log_v1() if none is. */
crosslog_entry_v1 *xl_shape_for(const struct xl_site *site);
