/*
 * Named loggers and their levels. Inheritance is worked out when a level changes, into one
 * byte for each logger, its gate, so that a log call only compares against that byte.
 */
#pragma once

#include "settings/settings.h"

/* The gate of a logger, which is added if need be; and back. Signal-safe. */
const unsigned char *xl_logger_gate(struct xl_span name);
struct xl_span xl_logger_name(const unsigned char *gate);

/* Whether a name from the settings, which is in lower case, is this logger or an ancestor. */
bool xl_logger_is_within(struct xl_span logger, struct xl_span name);

/* Whether only a sink's own level let this line through the gate. Signal-safe. */
bool xl_logger_below_root(const unsigned char *gate, enum crosslog_level level);

/* Whether that can be so for any line. */
bool xl_loggers_admit_below_root(void);

/* 0, or -ENOSPC with a message. */
int xl_loggers_set(const struct xl_level_rule *rule);

/* Opens the gates that follow the root level as far as an added sink wants. */
void xl_loggers_admit(enum crosslog_level level);

/* Back to `info` everywhere. */
void xl_loggers_reset(void);
