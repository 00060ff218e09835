/*
 * The real collectors, with their default limits, one at a time. The test has called
 * enter_empty_namespace(), and stop_daemon() is its suite's `.fini`.
 */
#pragma once

#include "collectors/mocks.h"
#include "migration/namespace.h"

/*
 * They have the inputs of docs/collectors.md, and write each message to log_path() as
 * "PROGRAM[PID] FACILITY.SEVERITY TEXT".
 */
void start_rsyslog(void);
void start_syslog_ng(void);

/* It reads /dev/log too. */
void start_journald(void);

void stop_daemon(void);

struct endpoint endpoint_at(const char *host, unsigned port);

/* A connected socket, or -1. */
int connect_locally(const char *path, int type);
