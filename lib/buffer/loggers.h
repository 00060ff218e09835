/*
 * Named loggers and their levels. Inheritance is worked out when a level changes, into one
 * word for each logger, its gate, so that a log call only compares against that. Its low byte is
 * the lowest level that passes. Lines under the level in its high byte pass only for a sink's sake.
 */
#pragma once

#include "settings/settings.h"

/* The gate of a logger, which is added if need be; and back. Signal-safe. */
const struct crosslog_gate_v2 *xl_logger_gate(struct xl_span name);
struct xl_span xl_logger_name(const struct crosslog_gate_v2 *gate);

/* Loggers count from 1; the root is 0. */
uint32_t xl_logger_number(const struct crosslog_gate_v2 *gate);

/* Whether a name from the settings, which is in lower case, is this logger or an ancestor. */
bool xl_logger_is_within(struct xl_span logger, struct xl_span name);

/* That high byte: the root level, or 0 if it makes no difference. Signal-safe, as is the next. */
XL_INLINE int xl_logger_root_level(const struct crosslog_gate_v2 *gate)
{
    return __atomic_load_n(&gate->levels, __ATOMIC_RELAXED) >> 8;
}

/* Whether only a sink's own level let this line through the gate. */
XL_INLINE bool xl_logger_below_root(const struct crosslog_gate_v2 *gate, enum crosslog_level level)
{
    return (int)level < xl_logger_root_level(gate);
}

/* Applies rules in their order, or none of them. 0, or -ENOSPC with a message. */
int xl_loggers_set(const struct xl_level_rule *given, size_t count);

/* Whether that would succeed now. */
int xl_loggers_check(const struct xl_level_rule *given, size_t count);

/* Adds the levels that are set to those of the settings, as far as there is room. */
void xl_loggers_export(struct xl_settings *settings);

/* The root's level while none is set. */
void xl_loggers_set_default(enum crosslog_level level);

/* Opens the gates that follow the root level as far as the added sinks want. */
void xl_loggers_admit(enum crosslog_level level);

/* Back to `info` everywhere. */
void xl_loggers_reset(void);
