/* An open log's beginning and end. Except where it says so, the caller holds xl_log.control. */
#pragma once

#include "drain/log.h"

/* What the log was opened with, as long as it is open. */
extern XL_HIDDEN struct xl_settings xl_active_settings;

/* Opens the log with xl_active_settings. 0, or a negative errno with a message. */
int xl_lifetime_start(int (*add_sinks)(void));

/* 0, or a negative errno with a message. A log whose drain is stuck stays open. */
int xl_lifetime_stop(void);

/* Makes a store and attaches it. Holding the drain, or alone in a forked child. */
struct xl_store *xl_lifetime_new_store(void);

/* Zeroes what crosslog_get_stats() reports. */
void xl_lifetime_reset_counters(void);

/* log/fork.c. Installs the atfork handlers, once. Any thread. */
void xl_fork_watch(void);

/* Gives a forked child a spool of its own, before its first line. Any thread. */
void xl_fork_adopt_spool(struct xl_store *store);

/* For close: the spool is no longer wanted. */
void xl_fork_forget_spool(void);

/* log/exit.c. Whether the exit drain has run, after which nothing may be buffered. */
bool xl_exit_has_begun(void);

/* Installs the handler for quick_exit(), once. */
void xl_exit_watch(void);
