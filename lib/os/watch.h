/*
 * Watches what a path leads to, with inotify. The file, and each link and directory on the way to
 * it, report only their own changes, so other files cause few wake-ups and writes to them none.
 * Not signal-safe.
 */
#pragma once

#include <limits.h>

#include "os/fd.h"

/* It starts zeroed. */
struct xl_watch {
    struct xl_fd inotify;
    size_t count;
    int ids[128];
    int parent_id;
    char last[PATH_MAX]; /* where the path ends, or the first part of it that is missing */
    bool is_being_written;
};

struct xl_watch_events {
    size_t size;
    _Alignas(int) char bytes[4096];
};

/* Follows an absolute path as it is now. False if a change might go unseen. */
bool xl_watch_arm(struct xl_watch *watch, const char *path);

/* -1 if there is none, or the host has closed it. */
int xl_watch_fd(const struct xl_watch *watch);

/*
 * Waits for events, while another thread may use the watch. With no deadline it gets the next ones
 * even if the host closes the descriptor meanwhile. False if it cannot wait.
 */
bool xl_watch_wait(const struct xl_watch *watch, int64_t deadline, struct xl_watch_events *events);

/* Whether any of them concerns the path. */
bool xl_watch_take(struct xl_watch *watch, const struct xl_watch_events *events);

/* Ends a wait. The watch then needs to be armed again. */
void xl_watch_interrupt(struct xl_watch *watch);

/* A forked child can do this too, and leaves its parent's watches as they are. */
void xl_watch_close(struct xl_watch *watch);

/*
 * An epoll descriptor that is readable when any of its members is. Adding makes it if there is
 * none. Renewing gives a forked child an empty one under the same number. 0 or a negative errno.
 */
int xl_poll_set_add(struct xl_fd *set, int member);
int xl_poll_set_renew(struct xl_fd *set);
void xl_poll_set_close(struct xl_fd *set);
