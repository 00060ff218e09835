/*
 * The socket to a collector that may be down, come back, or move to another address. Nothing here
 * waits, and all but opening and closing is signal-safe.
 */
#pragma once

#include "os/fd.h"
#include "sink/collector/lookup.h"

struct xl_peer {
    struct xl_fd socket;
    struct xl_addresses addresses; /* none, until a name has resolved */
    size_t current;
    struct xl_lookup *lookup; /* NULL unless the collector has a name */
    bool awaits_lookup;       /* the first has not ended, so nothing has failed yet */
    int send_buffer;          /* the size to ask for, or 0 */

    bool proven;     /* the socket has taken bytes */
    int64_t give_up; /* on a socket that has not */
    int64_t pause;   /* grows with each round of the addresses that fails */
    int64_t retry;   /* when the next round may start */
    int error;       /* why the last one failed */
};

/* Each gives 0, or a negative errno with a message. The first adds a Unix socket of one type. */
int xl_peer_add_path(struct xl_peer *peer, const char *path, int type);
int xl_peer_set_host(struct xl_peer *peer, const struct xl_syslog_settings *host);

/* Takes in what a lookup has found. True if the socket leads to none of it, and should close. */
bool xl_peer_has_moved(struct xl_peer *peer);

/* A socket, which may still be connecting; or a negative errno, to last until `retry`. */
int xl_peer_connect(struct xl_peer *peer);

/* Closes a socket that has failed, and moves on to the next address if it never worked. */
void xl_peer_drop(struct xl_peer *peer, int error);

/* For datagrams that came back: moves on to the next address, if there is another. */
void xl_peer_refused(struct xl_peer *peer);

bool xl_peer_is_loopback(const struct xl_peer *peer);

static inline bool xl_peer_is_stream(const struct xl_peer *peer)
{
    return peer->addresses.at[peer->current].type == SOCK_STREAM;
}
