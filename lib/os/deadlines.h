/* Every limit on a wait, and every retry interval. docs/design.md says what follows each limit. */
#pragma once

#include "os/time.h"

/* A sink that takes nothing: at close, exit, fork and recovery, and for FATAL with overflow=drop.
 */
#define XL_STALL_LIMIT (2 * XL_SECOND)
/* A sink that keeps taking bytes: at close and exit. */
#define XL_SLOW_SINK_LIMIT (10 * XL_SECOND)
/* The flush before a fork, with overflow=drop. */
#define XL_FORK_DROP_LIMIT (250 * XL_MS)
/* The drain's owner or the flusher, for close and exit. */
#define XL_OWNER_LIMIT (2 * XL_SECOND)
/* The drain's owner, when close or exit has to give up on a sink. */
#define XL_GIVE_UP_LIMIT (500 * XL_MS)
/* The drain's owner, for a caller that can do without it. */
#define XL_OWNER_SHORT_LIMIT (100 * XL_MS)
/* Log calls that are under way: at close; and at exit, or when the flusher ends. */
#define XL_CLOSE_CALLERS_LIMIT (6 * XL_SECOND)
#define XL_CALLERS_LIMIT (2 * XL_SECOND)
/* A waiter whose pages are free, and who has not taken them. */
#define XL_RESERVATION_LIMIT XL_SECOND
/* Another thread's open, close or fork, at exit. */
#define XL_CONTROL_LIMIT (4 * XL_SECOND)
/* The last pass of an exit, and each line after an exit that could not get the drain. */
#define XL_LAST_PASS_LIMIT (250 * XL_MS)
/* A crash handler's drain of the pending lines, and then of its report. */
#define XL_CRASH_LINES_LIMIT (1500 * XL_MS)
#define XL_CRASH_REPORT_LIMIT (500 * XL_MS)
/* crosslog_emergency_flush(). With XL_OWNER_SHORT_LIMIT, this is within the two seconds promised.
 */
#define XL_EMERGENCY_FLUSH_LIMIT (1850 * XL_MS)
/* One guarded step of a crash report. It exceeds the limits that the steps keep themselves. */
#define XL_CRASH_STEP_LIMIT (3 * XL_SECOND)
/* Other threads' log calls are parked: during the exit drain, after it, and for a signal handler.
 */
#define XL_EXIT_PARK_LIMIT XL_SECOND
#define XL_EXITED_PARK_LIMIT (250 * XL_MS)
#define XL_DYING_PARK_LIMIT (10 * XL_SECOND)
/* A thread that is writing to the self-pipe while it is being closed. */
#define XL_PIPE_USER_LIMIT XL_SECOND
/* io_uring: a write in flight, for a takeover; and the end of the trial ring's kernel thread. */
#define XL_RING_WRITE_LIMIT (500 * XL_MS)
#define XL_RING_PROBE_LIMIT (10 * XL_SECOND)
/* A connection to a collector. */
#define XL_CONNECT_LIMIT (5 * XL_SECOND)
/* The time allowed for a store to reach other cores, where membarrier() is refused. */
#define XL_STORE_DELAY_LIMIT (200 * XL_US)

/* For conditions that nothing announces. */
#define XL_POLL_INTERVAL XL_MS
/* The flusher, while an urgent waiter wakes up to take the drain. */
#define XL_HANDOVER_INTERVAL (50 * XL_US)
/* In case a wake-up was lost with a closed pipe. */
#define XL_WAKE_INTERVAL XL_SECOND
/* A stalled sink may be replaced or given up on, which its descriptor does not show. */
#define XL_WAITER_STALL_INTERVAL (100 * XL_MS)
#define XL_FLUSHER_STALL_INTERVAL (500 * XL_MS)
/* A stalled sink whose descriptor cannot be polled. */
#define XL_RETRY_INTERVAL (10 * XL_MS)
/* A file's name and descriptor; and those of io_uring, during a write. */
#define XL_CHECK_INTERVAL (100 * XL_MS)
#define XL_FIFO_OPEN_INTERVAL (250 * XL_MS)
#define XL_ROTATION_RETRY_INTERVAL XL_SECOND
/* The pause before connecting again doubles from the first to the second. */
#define XL_RECONNECT_FIRST_INTERVAL (50 * XL_MS)
#define XL_RECONNECT_LAST_INTERVAL (2 * XL_SECOND)
/* A sink's failures on stderr. */
#define XL_COMPLAINT_INTERVAL XL_MINUTE
