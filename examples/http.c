/*
 * A small HTTP service on libuv that logs from its own event loop, with no library thread.
 *
 *     http 8080 &
 *     curl http://127.0.0.1:8080/
 *     curl -H traceparent:00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01 127.0.0.1:8080
 *     kill %1
 *
 * The log is JSON on stderr. Try CROSSLOG="file=http.log level.http=debug format=text".
 */
#include <crosslog.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <uv.h>

static struct crosslog_logger server_log = CROSSLOG_LOGGER("server");
static struct crosslog_logger http_log = CROSSLOG_LOGGER("http");
static struct crosslog_logger access_log = CROSSLOG_LOGGER("http.access");

/* The log, in the loop: wait for its descriptor or its timeout, drain, and ask again. */

static uv_poll_t log_poll;
static uv_timer_t log_timer;

static void drain_log(uv_timer_t *timer)
{
    crosslog_loop_drain(); /* a failing sink says so on stderr, and the service goes on */
    const int timeout = crosslog_loop_timeout();
    if (timeout < 0)
        uv_timer_stop(timer);
    else
        uv_timer_start(timer, drain_log, (uint64_t)timeout, 0);
}

static void on_log_ready(uv_poll_t *poll, int status, int events)
{
    (void)poll, (void)status, (void)events;
    drain_log(&log_timer);
}

static int watch_log(uv_loop_t *loop)
{
    const int fd = crosslog_loop_fd();
    if (fd < 0)
        return 0; /* CROSSLOG chose another mode, which needs nothing from the loop */
    const int error = uv_poll_init(loop, &log_poll, fd);
    if (error)
        return error;
    uv_timer_init(loop, &log_timer);
    drain_log(&log_timer);
    return uv_poll_start(&log_poll, UV_READABLE, on_log_ready);
}

/* Requests: one to a connection. */

struct client {
    uv_tcp_t socket;
    uv_write_t reply;
    bool replying;
    struct crosslog_context *context; /* the fields of every line about this request */
    uint64_t id;
    uint64_t began;
    int status;
    char method[16];
    char path[256];
    size_t size;
    char text[4096]; /* the request, and then the response */
};

static uint64_t requests;

static void free_client(uv_handle_t *handle)
{
    struct client *const client = handle->data;
    if (client)
        crosslog_context_free(client->context);
    free(client);
}

static void close_client(struct client *client)
{
    uv_close((uv_handle_t *)&client->socket, free_client);
}

/* Callbacks of many requests take turns on this thread, so each swaps its own context in. */
static void on_replied(uv_write_t *reply, int error)
{
    struct client *const client = reply->data;
    struct crosslog_context *const previous = crosslog_context_swap(client->context);
    if (error)
        CROSSLOG_LOG_WITH(&http_log, WARN, (crosslog_errno("error", -error)), "reply failed");
    CROSSLOG_LOG_WITH(&access_log, INFO,
                      (crosslog_str("method", client->method), crosslog_str("path", client->path),
                       crosslog_int("status", client->status), crosslog_bool("sent", !error),
                       crosslog_double("ms", (double)(uv_hrtime() - client->began) / 1e6)),
                      "served");
    crosslog_context_swap(previous);
    close_client(client);
}

/* Sets the status, and returns its reason phrase. */
static const char *route(struct client *client, bool complete)
{
    if (!complete || sscanf(client->text, "%15s %255s", client->method, client->path) != 2) {
        /* Anyone can send these, so they must not be able to flood the log with warnings. */
        CROSSLOG_LIMITED_WITH(CROSSLOG_EVERY_MS(10000), &http_log, WARN,
                              (crosslog_uint("bytes", client->size)), "malformed request");
        client->status = 400;
        return "Bad Request";
    }
    CROSSLOG_LOG(&http_log, DEBUG, "routing %s %s", client->method, client->path);
    const bool found = strcmp(client->method, "GET") == 0 && strcmp(client->path, "/") == 0;
    client->status = found ? 200 : 404;
    return found ? "OK" : "Not Found";
}

/* Adds trace_id and span_id, if the caller sent them. */
static void join_trace(const char *request)
{
    static const char name[] = "\r\ntraceparent:";
    const char *line = strstr(request, "\r\n");
    /* An empty line ends the headers. */
    while (line && strncasecmp(line, name, strlen(name)) != 0)
        line = line[2] == '\r' ? NULL : strstr(line + 2, "\r\n");
    const char *const value = line ? line + strlen(name) : NULL;
    if (value && crosslog_push_traceparent(value, strcspn(value, "\r")) != 0)
        CROSSLOG_LOG(&http_log, DEBUG, "%s", crosslog_error());
}

static void respond(struct client *client, bool complete)
{
    client->id = ++requests;
    client->replying = true;
    /* These pushes need no pops: they go when the context is freed. */
    struct crosslog_context *const previous = crosslog_context_swap(client->context);
    crosslog_push(crosslog_uint("request", client->id));
    join_trace(client->text);
    const char *const reason = route(client, complete);
    crosslog_context_swap(previous);

    const int size = snprintf(client->text, sizeof client->text,
                              "HTTP/1.1 %d %s\r\nX-Request-Id: %" PRIu64 "\r\n"
                              "Content-Length: %zu\r\nConnection: close\r\n\r\n%s\n",
                              client->status, reason, client->id, strlen(reason) + 1, reason);
    const uv_buf_t response = uv_buf_init(client->text, (unsigned)size);
    const int error =
        uv_write(&client->reply, (uv_stream_t *)&client->socket, &response, 1, on_replied);
    if (error)
        on_replied(&client->reply, error);
}

static void lend_buffer(uv_handle_t *handle, size_t wanted, uv_buf_t *buffer)
{
    (void)wanted;
    struct client *const client = handle->data;
    *buffer = uv_buf_init(client->text + client->size,
                          (unsigned)(sizeof client->text - 1 - client->size));
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    (void)buffer;
    struct client *const client = stream->data;
    if (size < 0) {
        CROSSLOG_LOG(&http_log, DEBUG, "client left early: %s", uv_strerror((int)size));
        close_client(client);
        return;
    }
    client->size += (size_t)size;
    const bool complete = strstr(client->text, "\r\n\r\n") != NULL;
    if (complete || client->size == sizeof client->text - 1) {
        uv_read_stop(stream);
        respond(client, complete);
    }
}

static void on_connection(uv_stream_t *listener, int error)
{
    if (error) {
        CROSSLOG_LIMITED_WITH(CROSSLOG_EVERY_MS(1000), &server_log, ERROR,
                              (crosslog_errno("error", -error)), "cannot accept");
        return;
    }
    struct client *const client = calloc(1, sizeof *client);
    if (!client || !(client->context = crosslog_context_new())) {
        CROSSLOG_LOG(&server_log, FATAL, "out of memory");
        abort();
    }
    uv_tcp_init(listener->loop, &client->socket);
    client->socket.data = client->reply.data = client;
    client->began = uv_hrtime();
    uv_stream_t *const stream = (uv_stream_t *)&client->socket;
    if (uv_accept(listener, stream) != 0 || uv_read_start(stream, lend_buffer, on_read) != 0)
        close_client(client);
}

static int listen_on(uv_loop_t *loop, int port)
{
    static uv_tcp_t listener;
    struct sockaddr_in address;
    int size = sizeof address;
    uv_ip4_addr("127.0.0.1", port, &address);
    uv_tcp_init(loop, &listener);
    int error = uv_tcp_bind(&listener, (struct sockaddr *)&address, 0);
    if (!error)
        error = uv_listen((uv_stream_t *)&listener, SOMAXCONN, on_connection);
    if (!error)
        error = uv_tcp_getsockname(&listener, (struct sockaddr *)&address, &size);
    if (!error)
        CROSSLOG_LOG_WITH(&server_log, INFO, (crosslog_int("port", ntohs(address.sin_port))),
                          "listening");
    return error;
}

/* Signals arrive as bytes on a pipe, so that this is ordinary code and not a handler. */

static int signal_fd;

/* Replies under way finish first. With nothing else left, the loop then returns. */
static void close_unless_replying(uv_handle_t *handle, void *unused)
{
    (void)unused;
    const struct client *const client = handle->data;
    if (!uv_is_closing(handle) && !(client && client->replying))
        uv_close(handle, free_client);
}

static void on_signal(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    for (unsigned char number; read(signal_fd, &number, 1) == 1;) {
        if (number == SIGHUP) {
            crosslog_reopen();
            CROSSLOG_LOG(&server_log, INFO, "reopened the log");
        } else {
            CROSSLOG_LOG_WITH(&server_log, INFO, (crosslog_int("signal", number)), "stopping");
            uv_walk(poll->loop, close_unless_replying, NULL);
        }
    }
}

static int watch_signals(uv_loop_t *loop)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP};
    static uv_poll_t poll;
    (void)signal(SIGPIPE, SIG_IGN); /* for the sockets; the log never raises it */
    signal_fd = crosslog_signal_pipe(signals, sizeof signals / sizeof *signals);
    const int error = signal_fd < 0 ? signal_fd : uv_poll_init(loop, &poll, signal_fd);
    return error ? error : uv_poll_start(&poll, UV_READABLE, on_signal);
}

int main(int argc, char **argv)
{
    char *end = NULL;
    const long port = argc == 2 ? strtol(argv[1], &end, 10) : -1;
    if (port < 0 || port > UINT16_MAX || end == argv[1] || *end) {
        (void)fprintf(stderr, "usage: %s PORT (0 picks a free one)\n", argv[0]);
        return 2;
    }
    if (crosslog_open("mode=loop format=json field.service=http field.version=1.0") != 0 ||
        crosslog_catch_crashes() != 0) {
        (void)fprintf(stderr, "%s\n", crosslog_error());
        return 1;
    }

    uv_loop_t *const loop = uv_default_loop();
    int error = watch_log(loop);
    if (!error)
        error = watch_signals(loop);
    if (!error)
        error = listen_on(loop, (int)port);
    if (error) {
        CROSSLOG_LOG_WITH(&server_log, FATAL, (crosslog_errno("error", -error)), "cannot start");
        return 1;
    }

    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    CROSSLOG_LOG_WITH(&server_log, INFO, (crosslog_uint("requests", requests)), "stopped");
    return crosslog_close() == 0 ? 0 : 1;
}
