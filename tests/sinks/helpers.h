/* What the tests of sinks share. All but the assertions also serves forked children. */
#pragma once

#include <netinet/in.h>
#include <stdio.h>

#include "support/support.h"

/* Logs the numbered lines from `first` up to but not including `end`. */
void log_range(int writer, long first, long end, size_t size);

/* The archives of log_path() in the order of their names, and then the file itself. */
struct lines log_files(void);
struct tally tally_log_files(int writers, long lines_each);

size_t size_of(const char *path);

/* Sends stderr to a file, and returns its path. */
const char *capture_stderr(void);

/* Makes stderr a socket that passes for systemd's, and returns the end to read. */
int make_stderr_a_journal(void);

/* Fails the library's system calls whose text starts with `call`, until remove_hooks(). */
void fail_calls(const char *call, int error);
void remove_hooks(void);

/* Counts the library's system calls whose text starts with `call`. */
void count_calls(const char *call);
long calls_counted(void);

/* From now on the disk takes this many more bytes, and then fails with ENOSPC. */
void fill_disk_after(size_t bytes);

/* Moves the library's wall clock to this many seconds since 1970. */
void set_wall_clock(int64_t seconds);

/* Installs the handler that logrotate expects. */
void reopen_on_sighup(void);
bool got_sighup(void);

/* A free port on a loopback address that only this process uses. */
struct endpoint {
    struct sockaddr_in address;
    const char *host;
    unsigned port;
};
struct endpoint find_endpoint(void);

/* A bound socket, which listens unless it is for datagrams. */
int listen_on(int family, int type, const void *address, socklen_t size);
int listen_at(struct endpoint endpoint, int type);

/* The first block of this language on a page of docs/; and text with every `old` replaced. */
const char *snippet(const char *page, const char *language);
const char *replace(const char *text, const char *old, const char *new);

/* require_program(), for one in /usr/sbin too. */
void require_daemon(const char *name);

#define assert_balanced(stats)                                                                     \
    cr_assert((stats).accepted == (stats).written + (stats).lost,                                  \
              "accepted %ld, written %ld, lost %ld", (long)(stats).accepted,                       \
              (long)(stats).written, (long)(stats).lost)
