/* examples/http.c under load, with each reply matched to its line in the log. */
#include <arpa/inet.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "process.h"

static const char example[] = BUILD_ROOT "/examples/http";
static struct child server;
static uint16_t port;

static const char *text_in(const json_t *line, const char *key)
{
    const char *const text = json_string_value(json_object_get(line, key));
    return text ? text : "";
}

static json_int_t number_in(const json_t *line, const char *key)
{
    return json_integer_value(json_object_get(line, key));
}

/* Every line has to be JSON. The caller releases the array. */
static json_t *lines_saying(const char *message)
{
    json_t *const found = json_array();
    const struct lines lines = read_lines(log_path());
    for (size_t i = 0; i < lines.count; i++) {
        json_t *const line = json_loads(lines.at[i], JSON_REJECT_DUPLICATES, NULL);
        cr_assert(line && strcmp(text_in(line, "service"), "http") == 0, "%s", lines.at[i]);
        if (strcmp(text_in(line, "msg"), message) == 0)
            json_array_append(found, line);
        json_decref(line);
    }
    return found;
}

static json_int_t number_in_the_line_saying(const char *message, const char *key)
{
    json_t *const lines = lines_saying(message);
    cr_assert(json_array_size(lines) == 1, "%zu lines say %s", json_array_size(lines), message);
    const json_int_t number = number_in(json_array_get(lines, 0), key);
    json_decref(lines);
    return number;
}

static void start_server(void)
{
    setenv("CROSSLOG", text_of("file='%s'", log_path()), 1);
    server = start_program(ARGV(example, "0"));
    cr_assert(EVENTUALLY(count_lines(log_path()) == 1));
    port = (uint16_t)number_in_the_line_saying("listening", "port");
}

static void stop_server(void)
{
    kill(server.pid, SIGTERM);
    server = finish_child(server);
    server.pid = 0;
    assert_exited(server, 0);
}

static void kill_server_after_a_failure(void)
{
    if (server.pid)
        kill(server.pid, SIGKILL);
}

TestSuite(http, .fini = kill_server_after_a_failure);

static int send_request(const char *request)
{
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    MUST(fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof address) == 0);
    MUST(send(fd, request, strlen(request), MSG_NOSIGNAL) == (ssize_t)strlen(request));
    return fd;
}

static long number_after(const char *text, const char *label)
{
    const char *const found = strstr(text, label);
    MUST(found);
    return strtol(found + strlen(label), NULL, 10);
}

struct reply {
    long status;
    long id;
};

static struct reply ask(const char *request)
{
    const int fd = send_request(request);
    const char *const text = read_fd(fd, NULL);
    close(fd);
    return (struct reply){number_after(text, "HTTP/1.1 "), number_after(text, "X-Request-Id: ")};
}

enum { CLIENTS = 4, EACH = 150, REQUESTS = CLIENTS * EACH };

static struct {
    const char *path;
    long status;
} exchanges[REQUESTS + 1];

static void act_as_a_client(int client, void *unused)
{
    (void)unused;
    for (int n = 0; n < EACH; n++) {
        const char *const path = n % 2 ? "/" : text_of("/%d/%d/\"\\\x1b\u65e5", client, n);
        const struct reply reply = ask(text_of("GET %s HTTP/1.1\r\nHost: test\r\n\r\n", path));
        MUST(reply.status == (n % 2 ? 200 : 404) && reply.id >= 1 && reply.id <= REQUESTS);
        exchanges[reply.id].path = path;
        exchanges[reply.id].status = reply.status;
    }
}

Test(http, every_request_has_its_line_after_sigterm, .init = start_server)
{
    const int unfinished = send_request("GET / HT");
    run_team(CLIENTS, act_as_a_client, NULL);
    stop_server();
    close(unfinished);

    json_t *const served = lines_saying("served");
    cr_assert(json_array_size(served) == REQUESTS);
    for (size_t i = 0; i < REQUESTS; i++) {
        const json_t *const line = json_array_get(served, i);
        const json_int_t id = number_in(line, "request");
        cr_assert(id >= 1 && id <= REQUESTS && exchanges[id].path, "request %lld", id);
        cr_assert_str_eq(text_in(line, "path"), exchanges[id].path);
        cr_assert_str_eq(text_in(line, "logger"), "http.access");
        cr_assert(number_in(line, "status") == exchanges[id].status);
        cr_assert(json_is_true(json_object_get(line, "sent")));
        cr_assert(json_is_number(json_object_get(line, "ms")));
        exchanges[id].path = NULL;
    }
    json_decref(served);
    cr_assert(number_in_the_line_saying("stopping", "signal") == SIGTERM);
    cr_assert(number_in_the_line_saying("stopped", "requests") == REQUESTS);
}

Test(http, a_request_with_a_traceparent_has_its_ids_and_no_other_does, .init = start_server)
{
#define TRACEPARENT "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
    ask("GET / HTTP/1.1\r\nHost: test\r\nTraceparent: " TRACEPARENT "\r\n\r\n");
    ask("GET / HTTP/1.1\r\ntraceparent: " TRACEPARENT "0\r\n\r\n");
    ask("GET / HTTP/1.1\r\n\r\n");
    stop_server();
    json_t *const served = lines_saying("served");
    cr_assert(json_array_size(served) == 3);
    for (size_t i = 0; i < 3; i++) {
        const json_t *const line = json_array_get(served, i);
        cr_assert_str_eq(
            text_of("00-%s-%s-01", text_in(line, "trace_id"), text_in(line, "span_id")),
            number_in(line, "request") == 1 ? TRACEPARENT : "00---01");
    }
    json_decref(served);
    cr_assert(number_in_the_line_saying("stopping", "request") == 0);
}

Test(http, one_thread_serves_and_writes_the_log, .init = start_server)
{
    ask("GET / HTTP/1.1\r\n\r\n");
    cr_assert(EVENTUALLY(count_lines(log_path()) == 2));
    cr_assert(EVENTUALLY(count_threads_of(server.pid).ordinary == 1));
    stop_server();
}

Test(http, bad_requests_cannot_flood_the_log_with_warnings, .init = start_server)
{
    const int64_t began = now_ms();
    for (int i = 0; i < 50; i++)
        cr_assert(ask("nonsense\r\n\r\n").status == 400);
    stop_server();
    const size_t warnings = count_containing(read_lines(log_path()), "malformed request");
    cr_assert(warnings >= 1 && warnings <= 2 + (size_t)(now_ms() - began) / 10000);
}

Test(http, sighup_reopens_the_log, .init = start_server)
{
    cr_assert(rename(log_path(), temp_path("old.log")) == 0);
    kill(server.pid, SIGHUP);
    cr_assert(EVENTUALLY(count_lines(log_path()) == 1));
    assert_contains(read_file(log_path(), NULL), "reopened the log");
    stop_server();
}

Test(http, a_port_in_use_is_logged_and_ends_the_program, .init = start_server)
{
    unsetenv("CROSSLOG");
    const struct child second = run_program(ARGV(example, text_of("%d", port)));
    assert_exited(second, 1);
    assert_contains(second.err, "Address already in use");
    assert_exited(run_program(ARGV(example, "eighty")), 2);
    stop_server();
}
