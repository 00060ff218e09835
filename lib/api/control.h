#pragma once

/* Opens the log for libcrosslog-syslog, unless it is open. 0, or a negative errno. */
int xl_open_for_relay(void);
