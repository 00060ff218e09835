/*
 * The socket to a collector that may be down, or come back. Addresses are resolved at open, and
 * connecting never waits. All but xl_peer_resolve() is signal-safe.
 */
#pragma once

#include <sys/socket.h>

#include "os/fd.h"
#include "settings/settings.h"

struct xl_peer_address {
    int type; /* SOCK_DGRAM or SOCK_STREAM */
    socklen_t size;
    struct sockaddr_storage storage;
};

struct xl_peer {
    struct xl_fd socket;
    size_t address_count;
    size_t current;
    struct xl_peer_address addresses[4];

    bool proven;     /* the socket has taken bytes */
    int64_t give_up; /* on a socket that has not */
    int64_t pause;   /* grows with each round of the addresses that fails */
    int64_t retry;   /* when the next round may start */
    int error;       /* why the last one failed */
};

/* 0, or a negative errno with a message. */
int xl_peer_resolve(struct xl_peer *peer, const struct xl_syslog_settings *wanted);

/* A socket, which may still be connecting; or a negative errno, to last until `retry`. */
int xl_peer_connect(struct xl_peer *peer);

/* Closes a socket that has failed, and moves on to the next address if it never worked. */
void xl_peer_drop(struct xl_peer *peer, int error);

static inline bool xl_peer_is_stream(const struct xl_peer *peer)
{
    return peer->addresses[peer->current].type == SOCK_STREAM;
}
