/*
 * The values that name something: a file, a syslog server, loggers, a program or a variable.
 * Each function stores the value and returns true, or changes nothing.
 */
#pragma once

#include "settings/settings.h"

typedef bool xl_value_parser(void *member, size_t size, struct xl_span text);

xl_value_parser xl_store_file;     /* in a whole xl_sink_settings */
xl_value_parser xl_store_syslog;   /* in an xl_syslog_settings, but for its facility */
xl_value_parser xl_store_text;     /* the rest are strings */
xl_value_parser xl_store_spool;    /* empty for none */
xl_value_parser xl_store_variable; /* empty for none */
xl_value_parser xl_store_program;
xl_value_parser xl_store_logger;  /* in lower case */
xl_value_parser xl_store_loggers; /* in lower case, with one space between */

/* Whether a byte may be in `name=`, which goes into syslog headers and file names. */
bool xl_fits_program_name(char c);
