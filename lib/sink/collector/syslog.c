/*
 * The sink behind `syslog=`. Each line in the buffer is a syslog message and a newline. A
 * datagram carries one message without it (RFC 5426), TCP puts the length in front instead
 * (RFC 6587), and a Unix stream keeps it.
 *
 * The sent mark moves by whole messages, so one that a broken stream cut is sent again in full.
 */
#include <errno.h>
#include <stdlib.h>

#include "buffer/thread.h"
#include "os/deadlines.h"
#include "os/signals.h"
#include "sink/collector/peer.h"
#include "sink/collector/syslog_header.h"
#include "sink/sink.h"
#include "text/format.h"
#include "text/utf8.h"

enum {
    MESSAGES_PER_CALL = 64,
    LONGEST_DATAGRAM = 65507,
    SOCKETS_PER_ATTEMPT = 8,
};

/* The arguments of one system call. They are too large for the stack of a signal handler. */
struct messages {
    struct iovec parts[2 * MESSAGES_PER_CALL];
    struct mmsghdr headers[MESSAGES_PER_CALL];
    char lengths[MESSAGES_PER_CALL][sizeof "4294967295 "];
};

struct syslog {
    struct xl_peer peer;
    enum xl_transport transport;
    size_t frame_sent; /* of the first pending message, on this stream */
    _Atomic bool sending;
    struct messages messages[2]; /* by role */

    struct xl_syslog_header header;
    bool marks_utf8;
};

static bool is_ascii(const char *at, const char *end)
{
    unsigned bits = 0;
    for (; at != end; at++)
        bits |= (unsigned char)*at;
    return bits < 0x80;
}

static char *encode_message(const struct xl_sink *sink, struct xl_encoder *encoder,
                            const struct xl_line *line, char *out)
{
    const struct syslog *const syslog = sink->state;
    const struct xl_span order_mark = XL_SPAN("\xef\xbb\xbf");
    _Static_assert(XL_SYSLOG_HEADER_ROOM + 3 <= XL_FRAMING_SIZE, "the buffer has room");
    out = xl_syslog_header_put(out, &syslog->header, line);
    char *const end = xl_encode(encoder, line, out);
    /* RFC 5424 section 6.4 has UTF-8 start with a byte order mark. ASCII needs none. */
    if (!syslog->marks_utf8 || is_ascii(out, end))
        return end;
    memcpy(out, order_mark.data, order_mark.size);
    return xl_encode(encoder, line, out + order_mark.size);
}

/* Takes the first line off a run, and gives it without its newline. */
static struct xl_span take_message(struct xl_run *run)
{
    const struct xl_run first = xl_run_first(*run);
    run->from = first.to;
    return (struct xl_span){xl_run_text(first).data, xl_run_text(first).size - 1};
}

static void mark_sent(struct xl_sink *sink, struct xl_run run, uint32_t messages)
{
    const uint32_t end = xl_line_start(run.buffer, run.from.lines + messages);
    xl_sink_sent(sink, xl_run_prefix(run, end - run.from.bytes));
}

static int send_datagrams(struct xl_sink *sink, int fd, struct xl_run run, struct messages *call)
{
    unsigned count = 0;
    for (struct xl_run rest = run; !xl_run_is_empty(rest) && count < MESSAGES_PER_CALL; count++) {
        struct xl_span message = take_message(&rest);
        message.size = xl_utf8_cut(message, LONGEST_DATAGRAM);
        call->parts[count] = xl_iovec_of(message);
        call->headers[count].msg_hdr =
            (struct msghdr){.msg_iov = &call->parts[count], .msg_iovlen = 1};
    }
    const int sent = XL_SYS(sendmmsg(fd, call->headers, count, MSG_DONTWAIT | MSG_NOSIGNAL));
    if (sent < 0)
        return -errno;
    for (int i = 0; i < sent; i++)
        xl_count(XL_BYTES, call->headers[i].msg_len);
    mark_sent(sink, run, (uint32_t)sent);
    return 0;
}

/* Takes up to `size` bytes off the front of a part, and returns how many are still to take. */
static size_t skip(struct iovec *part, size_t size)
{
    const size_t taken = XL_MIN(size, part->iov_len);
    *part = (struct iovec){(char *)part->iov_base + taken, part->iov_len - taken};
    return size - taken;
}

static int send_frames(struct xl_sink *sink, int fd, struct xl_run run, struct messages *call)
{
    struct syslog *const syslog = sink->state;
    struct iovec *const parts = call->parts;
    size_t count = 0;
    struct xl_run rest = run;
    do {
        const struct xl_span message = take_message(&rest);
        struct iovec *const frame = &parts[2 * count];
        if (syslog->transport == XL_SYSLOG_TCP) {
            frame[0] = xl_iovec_of(
                xl_format(call->lengths[count], sizeof *call->lengths, "%zu ", message.size));
            frame[1] = xl_iovec_of(message);
        } else {
            frame[0] = xl_iovec_of(message);
            frame[1] = xl_iovec_of(XL_SPAN("\n"));
        }
    } while (++count < MESSAGES_PER_CALL && !xl_run_is_empty(rest));
    skip(&parts[1], skip(&parts[0], syslog->frame_sent));

    const struct msghdr header = {.msg_iov = parts, .msg_iovlen = (uint8_t)(2 * count)};
    const ssize_t sent = XL_SYS(sendmsg(fd, &header, MSG_DONTWAIT | MSG_NOSIGNAL));
    if (sent < 0)
        return -errno;
    xl_count(XL_BYTES, (size_t)sent);
    size_t left = (size_t)sent;
    size_t whole = 0;
    for (; whole < count && left >= parts[2 * whole].iov_len + parts[2 * whole + 1].iov_len;
         whole++) {
        left -= parts[2 * whole].iov_len + parts[2 * whole + 1].iov_len;
        syslog->frame_sent = 0;
    }
    mark_sent(sink, run, (uint32_t)whole);
    syslog->frame_sent += left;
    sink->mid_line = syslog->frame_sent > 0;
    return 0;
}

/* A stream that has part of a message can only be ended. */
static void hang_up(struct xl_sink *sink)
{
    struct syslog *const syslog = sink->state;
    xl_fd_close(&syslog->peer.socket);
    syslog->peer.proven = false;
    syslog->frame_sent = 0;
    sink->mid_line = false;
}

/* The kernel would take one more batch for a collector that has closed, and lose it unseen. */
static int probe(int fd)
{
    char ignored[64];
    const ssize_t size = XL_SYS(recv(fd, ignored, sizeof ignored, MSG_DONTWAIT));
    if (size < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : -errno;
    return size == 0 ? -ECONNRESET : 0;
}

static int send_on(struct xl_sink *sink, int fd, const struct xl_attempt *attempt)
{
    struct syslog *const syslog = sink->state;
    const bool stream = xl_peer_is_stream(&syslog->peer);
    int error = stream && syslog->transport == XL_SYSLOG_TCP ? probe(fd) : 0;
    bool refused = false;
    for (struct xl_run run; !error && !xl_run_is_empty(run = xl_buffer_pending(attempt->buffer));) {
        struct messages *const call = &syslog->messages[attempt->role];
        error = stream ? send_frames(sink, fd, run, call) : send_datagrams(sink, fd, run, call);
        xl_count(XL_WRITES, 1);
        syslog->peer.proven |= !error;
        /* That is about an earlier datagram, which there is no getting back. */
        refused = error == -ECONNREFUSED && syslog->transport == XL_SYSLOG_UDP && !refused;
        if (refused) {
            xl_sink_failed(sink, "reach", error);
            error = 0;
        }
    }
    return error;
}

/* Whatever goes wrong, the lines stay for the next socket. */
static int send_or_reconnect(struct xl_sink *sink, struct xl_attempt *attempt)
{
    struct xl_peer *const peer = &((struct syslog *)sink->state)->peer;
    for (int sockets = 0; sockets < SOCKETS_PER_ATTEMPT; sockets++) {
        const int fd = xl_peer_connect(peer);
        if (fd < 0)
            break;
        int error = send_on(sink, fd, attempt);
        if (!error)
            return 0;
        if (error == -EAGAIN || error == -EINTR) {
            const bool connecting = !peer->proven && !xl_sink_can(sink, XL_HOLDS_UP_DRAIN);
            if (!connecting || xl_monotonic() < peer->give_up) {
                attempt->wait_fd = fd;
                attempt->retry = connecting ? peer->give_up : XL_NEVER;
                return -EAGAIN;
            }
            error = -ETIMEDOUT;
        }
        xl_peer_drop(peer, error);
        hang_up(sink);
    }
    attempt->down = peer->error;
    attempt->retry = XL_MAX(peer->retry, xl_after(XL_RETRY_INTERVAL));
    return -EAGAIN;
}

static int send_messages(struct xl_sink *sink, struct xl_attempt *attempt)
{
    struct syslog *const syslog = sink->state;
    if (!xl_owner_enter_unsafe(attempt->role) && attempt->role == XL_PRIMARY)
        return -EAGAIN;
    /* A hostile takeover cannot tell how much of a frame has gone, and starts a new stream. */
    sigset_t mask;
    if (!xl_is_flusher())
        xl_signals_block(&mask);
    if (atomic_exchange(&syslog->sending, true) || !xl_fd_is_ours(&syslog->peer.socket))
        hang_up(sink);
    if (xl_sink_take_requests(sink))
        syslog->peer.retry = 0;

    const int64_t retry = syslog->peer.retry;
    const int error = send_or_reconnect(sink, attempt);
    if (attempt->down && syslog->peer.retry != retry)
        xl_sink_failed(sink, "reach", attempt->down);

    syslog->sending = false;
    xl_owner_leave_unsafe(attempt->role);
    if (!xl_is_flusher())
        xl_signals_restore(&mask);
    return error;
}

static void forked(struct xl_sink *sink)
{
    struct syslog *const syslog = sink->state;
    if (xl_peer_is_stream(&syslog->peer))
        hang_up(sink);
    syslog->sending = false;
}

static void close_syslog(struct xl_sink *sink)
{
    hang_up(sink);
    free(sink->state);
}

#define SYSLOG_KIND(more)                                                                          \
    .name = "syslog",                                                                              \
    .capabilities = XL_RUNS_IN_HANDLER | XL_TAKES_CALLBACK_LINES | XL_HAS_PEER | (more),           \
    .send = send_messages, .close = close_syslog, .encode = encode_message, .cut = hang_up,        \
    .forked = forked

/* Callers never wait for a remote collector. */
static const struct xl_sink_kind kind = {SYSLOG_KIND(XL_HOLDS_UP_DRAIN)};
static const struct xl_sink_kind tcp_kind = {SYSLOG_KIND(0)};

static void name_sink(struct xl_sink *sink, const struct xl_syslog_settings *wanted)
{
    char name[XL_SINK_NAME_SIZE] = {0};
    if (wanted->transport == XL_SYSLOG_UNIX)
        xl_format(name, sizeof name - 1, "the collector at %s", wanted->address);
    else
        xl_format(name, sizeof name - 1, "the collector at %s, %s port %u", wanted->address,
                  wanted->transport == XL_SYSLOG_TCP ? "TCP" : "UDP", wanted->port);
    xl_sink_name(sink, name);
}

int xl_syslog_open(struct xl_sink *sink, const struct xl_sink_settings *wanted,
                   const struct xl_settings *settings)
{
    struct syslog *const syslog = XL_ALLOC(calloc(1, sizeof *syslog));
    if (!syslog)
        return xl_fail(-ENOMEM, "There is no memory for a syslog sink.");
    sink->kind = wanted->syslog.transport == XL_SYSLOG_TCP ? &tcp_kind : &kind;
    sink->state = syslog;
    /* The header has the time and the level. A message of syslog(3) goes as it is. */
    sink->pattern =
        settings->is_provisional ? "{message} {fields}" : "[{thread}] {logger}: {message} {fields}";
    name_sink(sink, &wanted->syslog);

    syslog->transport = wanted->syslog.transport;
    xl_syslog_header_init(&syslog->header, wanted, settings);
    /* JSON parsers reject the mark. */
    syslog->marks_utf8 = !syslog->header.is_bsd && wanted->format != XL_FORMAT_JSON;

    const int error = xl_peer_resolve(&syslog->peer, &wanted->syslog);
    if (error)
        return error;
    /* Now, in case the host changes its root. One that is down may be up by the first line. */
    (void)xl_peer_connect(&syslog->peer);
    syslog->peer.retry = 0;
    return 0;
}
