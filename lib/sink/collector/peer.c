#include "sink/collector/peer.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/un.h>

#include "os/deadlines.h"
#include "os/sys.h"

static void add_address(struct xl_peer *peer, int type, const void *address, socklen_t size)
{
    if (peer->address_count == XL_LENGTH(peer->addresses))
        return;
    struct xl_peer_address *const added = &peer->addresses[peer->address_count++];
    added->type = type;
    added->size = size;
    memcpy(&added->storage, address, size);
}

static int resolve_path(struct xl_peer *peer, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int error = xl_make_absolute(address.sun_path, sizeof address.sun_path, path);
    if (error)
        return xl_fail(error, "Cannot use the socket '%s', whose full path may have %zu bytes: %s.",
                       path, sizeof address.sun_path - 1, strerror(-error));
    add_address(peer, SOCK_DGRAM, &address, sizeof address);
    add_address(peer, SOCK_STREAM, &address, sizeof address);
    return 0;
}

int xl_peer_resolve(struct xl_peer *peer, const struct xl_syslog_settings *wanted)
{
    if (wanted->transport == XL_SYSLOG_UNIX)
        return resolve_path(peer, wanted->address);
    const struct addrinfo hints = {
        .ai_socktype = wanted->transport == XL_SYSLOG_TCP ? SOCK_STREAM : SOCK_DGRAM,
        .ai_flags = AI_NUMERICSERV,
    };
    char port[sizeof "65535"];
    (void)snprintf(port, sizeof port, "%u", wanted->port);
    struct addrinfo *found = NULL;
    const int failure =
        XL_FAULT("getaddrinfo") ? EAI_SYSTEM : getaddrinfo(wanted->address, port, &hints, &found);
    if (failure)
        return xl_fail(-EHOSTUNREACH, "Cannot resolve the syslog host '%s': %s.", wanted->address,
                       failure == EAI_SYSTEM ? strerror(errno) : gai_strerror(failure));
    /* IPv4 first: more collectors listen there, and UDP cannot tell in time that one does not. */
    for (int ipv4 = 1; ipv4 >= 0; ipv4--)
        for (const struct addrinfo *each = found; each; each = each->ai_next)
            if ((each->ai_family == AF_INET) == ipv4)
                add_address(peer, hints.ai_socktype, each->ai_addr, each->ai_addrlen);
    freeaddrinfo(found);
    return 0;
}

static int start_connecting(struct xl_peer *peer)
{
    const struct xl_peer_address *const address = &peer->addresses[peer->current];
    const int type = address->type | SOCK_NONBLOCK | SOCK_CLOEXEC;
    const int error =
        xl_fd_adopt(&peer->socket, XL_SYS(socket(address->storage.ss_family, type, 0)));
    if (error)
        return error;
    peer->give_up = xl_after(XL_CONNECT_LIMIT);
    const struct sockaddr *const target = (const struct sockaddr *)&address->storage;
    if (XL_SYS(connect(xl_fd_number(&peer->socket), target, address->size)) == 0)
        return 0;
    return errno == EINPROGRESS ? 0 : -errno;
}

int xl_peer_connect(struct xl_peer *peer)
{
    while (xl_fd_number(&peer->socket) < 0) {
        if (xl_monotonic() < peer->retry)
            return peer->error;
        const int error = start_connecting(peer);
        if (error)
            xl_peer_drop(peer, error);
        /* However long the round took, it is over. */
        if (error && peer->current == 0)
            return peer->error;
    }
    return xl_fd_number(&peer->socket);
}

void xl_peer_drop(struct xl_peer *peer, int error)
{
    xl_fd_close(&peer->socket);
    /* A socket of the other type says nothing about the collector. */
    if (error != -EPROTOTYPE || !peer->error)
        peer->error = error == -EAGAIN ? -ECONNREFUSED : error;
    if (peer->proven) {
        peer->proven = false;
        peer->current = 0;
        peer->pause = 0;
    } else if (++peer->current == peer->address_count) {
        peer->current = 0;
        peer->pause = peer->pause ? XL_MIN(2 * peer->pause, XL_RECONNECT_LAST_INTERVAL)
                                  : XL_RECONNECT_FIRST_INTERVAL;
        peer->retry = xl_monotonic() + peer->pause;
    }
}
