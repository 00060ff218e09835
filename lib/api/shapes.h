#pragma once

#include <crosslog.h>

/* Gives a macro with no fields the entry that is made for its values, if it is due one. */
void xl_shape_choose(struct crosslog_site_v2 *handle, const struct crosslog_gate_v2 *gate);

/* For those entries, in log.c: the rest of a call that has read the cycle counter. */
void xl_shape_fall_back(struct crosslog_site_v2 *site, const struct crosslog_gate_v2 *gate,
                        uint64_t cycles, ...);
