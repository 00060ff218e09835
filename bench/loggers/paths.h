/* Other ways to give crosslog the request line. Each can stand in for crosslog_logger.request. */
#pragma once

#include "loggers/logger.h"

#ifdef __cplusplus
extern "C" {
#endif

log_call log_at_level;
log_call log_by_syslog;
log_call log_by_printf;
log_call log_by_wrapper;

/* That many macro sites in turn, from one thread; and the wrapper, given that many source lines. */
log_call log_from_10000_sites;
log_call log_from_100000_sites;
log_call log_from_10000_lines;
log_call log_from_100000_lines;

log_call log_to_named_loggers; /* for WORKLOAD_NAMED */
log_call log_in_context;       /* for WORKLOAD_CONTEXT */

/* In braces.cpp, which is built where there is a compiler for C++20. */
log_call log_in_braces;
log_call log_view_in_braces;

#ifdef __cplusplus
}
#endif
