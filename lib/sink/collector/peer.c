#include "sink/collector/peer.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/un.h>

#include "os/deadlines.h"
#include "os/socket.h"
#include "os/sys.h"

int xl_peer_add_path(struct xl_peer *peer, const char *path, int type)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int error = xl_make_absolute(address.sun_path, sizeof address.sun_path, path);
    if (error)
        return xl_fail(error, "Cannot use the socket '%s', whose full path may have %zu bytes: %s.",
                       path, sizeof address.sun_path - 1, strerror(-error));
    xl_addresses_add(&peer->addresses, type, &address, sizeof address);
    return 0;
}

int xl_peer_set_host(struct xl_peer *peer, const struct xl_syslog_settings *host)
{
    if (xl_addresses_parse(&peer->addresses, host))
        return 0;
    peer->lookup = xl_lookup_open(host);
    peer->awaits_lookup = true;
    return peer->lookup ? 0 : xl_fail(-ENOMEM, "There is no memory to look up a collector.");
}

/* The count, if it is not among them. */
static size_t index_of(const struct xl_addresses *addresses, const struct xl_address *wanted)
{
    size_t index = 0;
    while (index < addresses->count &&
           memcmp(&addresses->at[index].storage, &wanted->storage, wanted->size) != 0)
        index++;
    return index;
}

bool xl_peer_has_moved(struct xl_peer *peer)
{
    const struct xl_addresses *const found = peer->lookup ? xl_lookup_take(peer->lookup) : NULL;
    if (!found)
        return false;
    peer->awaits_lookup = false;
    if (found->count == 0)
        return false;
    /* Name servers shuffle their answers, and following that could pass over one for good. */
    bool is_same = found->count == peer->addresses.count;
    for (size_t i = 0; is_same && i < found->count; i++)
        is_same = index_of(&peer->addresses, &found->at[i]) < found->count;
    if (is_same)
        return false;
    const size_t index = xl_fd_number(&peer->socket) < 0
                             ? found->count
                             : index_of(found, &peer->addresses.at[peer->current]);
    peer->addresses = *found;
    peer->current = index % found->count;
    peer->retry = 0;
    return index == found->count;
}

static void set_options(const struct xl_peer *peer, int fd, const struct xl_address *address)
{
    if (address->storage.ss_family == AF_UNIX) {
        if (peer->send_buffer)
            XL_SYS_SURE(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &peer->send_buffer, sizeof(int)));
    } else if (address->type == SOCK_DGRAM) {
        xl_udp_keep_errors(fd, address->storage.ss_family);
    } else {
        xl_tcp_keep_alive(fd, XL_PEER_SILENCE_LIMIT);
    }
}

static int start_connecting(struct xl_peer *peer)
{
    if (peer->addresses.count == 0)
        return -EHOSTUNREACH;
    const struct xl_address *const address = &peer->addresses.at[peer->current];
    const int type = address->type | SOCK_NONBLOCK | SOCK_CLOEXEC;
    const int error =
        xl_fd_adopt(&peer->socket, XL_SYS(socket(address->storage.ss_family, type, 0)));
    if (error)
        return error;
    set_options(peer, xl_fd_number(&peer->socket), address);
    /* A silent address must not take all the time that a short program has. */
    const bool has_untried = !peer->pause && peer->current + 1 < peer->addresses.count;
    peer->give_up = xl_after(has_untried ? XL_FIRST_CONNECT_LIMIT : XL_CONNECT_LIMIT);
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
    if (peer->lookup)
        xl_lookup_ask(peer->lookup);
    /* A socket of the other type says nothing about the collector. */
    if (error != -EPROTOTYPE || !peer->error)
        peer->error = error == -EAGAIN ? -ECONNREFUSED : error;
    if (peer->proven) {
        peer->proven = false;
        peer->current = 0;
        peer->pause = 0;
    } else if (++peer->current >= peer->addresses.count) {
        peer->current = 0;
        peer->pause = peer->pause ? XL_MIN(2 * peer->pause, XL_RECONNECT_LAST_INTERVAL)
                                  : XL_RECONNECT_FIRST_INTERVAL;
        peer->retry = xl_monotonic() + peer->pause;
    }
}

void xl_peer_refused(struct xl_peer *peer)
{
    if (peer->lookup)
        xl_lookup_ask(peer->lookup);
    if (peer->addresses.count < 2)
        return;
    xl_fd_close(&peer->socket);
    peer->proven = false;
    peer->current = (peer->current + 1) % peer->addresses.count;
}

bool xl_peer_is_loopback(const struct xl_peer *peer)
{
    const struct sockaddr_storage *const address = &peer->addresses.at[peer->current].storage;
    if (address->ss_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    const uint32_t host = ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
    return host >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}
