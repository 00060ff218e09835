/* The syslog sink against collectors of the test's own, which check every byte. */
#include <errno.h>
#include <netdb.h>
#include <regex.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

#include "sinks/helpers.h"

static int listen_locally(int type)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", temp_path("socket"));
    unlink(address.sun_path);
    return listen_on(AF_UNIX, type, &address, sizeof address);
}

static void open_tcp(struct endpoint endpoint, const char *settings)
{
    open_log("syslog=tcp:%s:%u %s", endpoint.host, endpoint.port, settings);
}

static FILE *accept_stream(int listener)
{
    FILE *const stream = fdopen(accept4(listener, NULL, NULL, SOCK_CLOEXEC), "r");
    cr_assert_not_null(stream);
    return stream;
}

static const char *receive(int fd)
{
    static char datagram[1 << 17];
    const ssize_t size = recv(fd, datagram, sizeof datagram - 1, 0);
    cr_assert_gt(size, 0);
    datagram[size] = '\0';
    return datagram;
}

/* RFC 6587 section 3.4.1. NULL at the end of the stream. */
static const char *receive_frame(FILE *stream)
{
    static char message[1 << 17];
    int next = fgetc(stream);
    if (next == EOF)
        return NULL;
    MUST(next >= '1' && next <= '9');
    size_t size = 0;
    for (; next >= '0' && next <= '9'; next = fgetc(stream))
        size = size * 10 + (size_t)(next - '0');
    MUST(next == ' ' && size < sizeof message && fread(message, 1, size, stream) == size);
    message[size] = '\0';
    MUST(message[0] == '<' && !strchr(message, '\n'));
    return message;
}

/* Checks the header by the grammar of RFC 5424 section 6, and returns what follows it. */
static const char *body_of(const char *message)
{
    regex_t header;
    cr_assert_eq(regcomp(&header,
                         "^<[0-9]{1,3}>1 [0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}"
                         "\\.[0-9]{1,6}(Z|[-+][0-9]{2}:[0-9]{2}) [!-~]{1,255} [!-~]{1,48} "
                         "[!-~]{1,128} - - ",
                         REG_EXTENDED),
                 0);
    regmatch_t match;
    const int mismatch = regexec(&header, message, 1, &match, 0);
    regfree(&header);
    cr_assert_eq(mismatch, 0, "%.200s", message);
    return message + match.rm_eo;
}

static void log_two_messages(const char *target)
{
    static struct crosslog_logger net = CROSSLOG_LOGGER("net");
    open_log("syslog=%s name=shop facility=local3", target);
    crosslog_name_thread("worker");
    CROSSLOG_LOG_WITH(&net, WARN, (crosslog_int("port", 443)), "two\nlines");
    CROSSLOG_INFO("日志");
    assert_ok(crosslog_flush(-1));
}

Test(syslog, messages_over_a_network_follow_rfc_5424)
{
    const struct endpoint endpoint = find_endpoint();
    const int collector = listen_at(endpoint, SOCK_DGRAM);
    log_two_messages(text_of("udp:%s:%u", endpoint.host, endpoint.port));

    const char *message = receive(collector);
    cr_assert_str_eq(body_of(message), "[worker] net: two\\nlines port=443");
    assert_contains(message, "<156>1 ");
    assert_contains(message, text_of(" shop %d - - ", getpid()));
    message = receive(collector);
    assert_contains(message, "<158>1 ");
    cr_assert_str_eq(body_of(message), "\xef\xbb\xbf[worker] 日志");
}

Test(syslog, messages_on_a_unix_socket_have_the_bsd_header_in_local_time)
{
    const int collector = listen_locally(SOCK_DGRAM);
    setenv("TZ", "<+0545>-5:45", 1);
    set_wall_clock(1799109000); /* 2027-01-05T00:30:00Z */
    log_two_messages(text_of("unix:%s", temp_path("socket")));

    const char *const message = receive(collector);
    assert_contains(text_of("^%s", message), "^<156>Jan  5 06:1");
    const size_t after_time = strlen("<156>Jan  5 06:15:00");
    cr_assert_str_eq(message + after_time,
                     text_of(" shop[%d]: [worker] net: two\\nlines port=443", getpid()));
    cr_assert_str_eq(receive(collector) + after_time,
                     text_of(" shop[%d]: [worker] 日志", getpid()));
}

Test(syslog, json_has_no_byte_order_mark)
{
    const struct endpoint endpoint = find_endpoint();
    const int collector = listen_at(endpoint, SOCK_DGRAM);
    open_log("syslog=udp:%s:%u format=json", endpoint.host, endpoint.port);
    CROSSLOG_INFO("日志");
    cr_assert_eq(body_of(receive(collector))[0], '{');
}

Test(syslog, a_unix_stream_gets_a_line_for_each_message)
{
    const int listener = listen_locally(SOCK_STREAM);
    open_log("syslog=unix:%s format=raw", temp_path("socket"));
    CROSSLOG_INFO("one");
    CROSSLOG_INFO("two");
    assert_ok(crosslog_close());
    const struct lines lines = split_lines(read_fd(accept(listener, NULL, NULL), NULL));
    cr_assert_eq(lines.count, 2);
    cr_assert_str_eq(strstr(lines.at[1], "]: "), "]: two");
}

Test(syslog, a_slow_local_collector_gets_every_line)
{
    const int collector = listen_locally(SOCK_DGRAM);
    open_log("syslog=unix:%s", temp_path("socket"));
    log_range(0, 0, 2000, 40);
    struct tally_builder *const builder = start_tally(1);
    for (int i = 0; i < 2000; i++)
        tally_add_line(builder, receive(collector));
    assert_complete(finish_tally(builder));
}

Test(syslog, udp_sends_a_batch_of_datagrams_in_one_call)
{
    const struct endpoint endpoint = find_endpoint();
    const int collector = listen_at(endpoint, SOCK_DGRAM);
    open_log("syslog=udp:%s:%u mode=buffered format=raw", endpoint.host, endpoint.port);
    for (int i = 0; i < 40; i++)
        CROSSLOG_INFO("%d", i);
    assert_ok(crosslog_flush(-1));
    cr_assert_eq(log_stats().writes, 1);
    long sum = 0;
    for (int i = 0; i < 40; i++)
        sum += strtol(body_of(receive(collector)), NULL, 10);
    cr_assert_eq(sum, 39 * 40 / 2);

    CROSSLOG_INFO("%s", padding(65536));
    assert_ok(crosslog_flush(-1));
    cr_assert_eq(strlen(receive(collector)), 65507);
}

Test(syslog, udp_reports_a_port_that_nobody_listens_on)
{
    capture_stderr();
    const struct endpoint endpoint = find_endpoint();
    open_log("syslog=udp:%s:%u", endpoint.host, endpoint.port);
    cr_assert(EVENTUALLY((log_range(0, 0, 1, 1), crosslog_flush(-1) == -ECONNREFUSED)));
    assert_balanced(log_stats());
}

Test(syslog, tcp_keeps_lines_while_the_collector_is_down_and_reconnects_unaided)
{
    const char *const complaints = capture_stderr();
    const struct endpoint endpoint = find_endpoint();
    open_tcp(endpoint, "format=raw");
    CROSSLOG_INFO("early");
    cr_assert_eq(crosslog_flush(-1), -ECONNREFUSED);
    assert_contains(read_file(complaints, NULL), endpoint.host);

    const int listener = listen_at(endpoint, SOCK_STREAM);
    FILE *const stream = accept_stream(listener);
    cr_assert_str_eq(body_of(receive_frame(stream)), "early");
    fclose(stream);
}

Test(syslog, close_does_not_wait_out_a_pause_between_connections)
{
    capture_stderr();
    const struct endpoint endpoint = find_endpoint();
    open_tcp(endpoint, "format=raw mode=unbuffered");
    CROSSLOG_INFO("last");
    for (int i = 0; i < 8; i++)
        cr_assert_eq(crosslog_flush(-1), -ECONNREFUSED);
    const int listener = listen_at(endpoint, SOCK_STREAM);
    crosslog_close();
    cr_assert_eq(log_stats().written, 1);
    close(listener);
}

static void collect_frames(int number, void *stream)
{
    (void)number;
    FILE *const copy = fopen(log_path(), "we");
    for (const char *message; (message = receive_frame(stream));)
        fprintf(copy, "%s\n", message);
    fclose(copy);
    fclose(stream);
}

Test(syslog, a_tcp_collector_that_stalls_blocks_no_caller_and_hears_what_it_missed)
{
    capture_stderr();
    const struct endpoint endpoint = find_endpoint();
    const int listener = listen_at(endpoint, SOCK_STREAM);
    open_tcp(endpoint, "mode=unbuffered overflow=block");
    long logged = 0;
    for (; log_stats().lost_stalled < 10; logged++)
        log_range(0, logged, logged + 1, 30011);

    struct team *const reader = start_team(1, collect_frames, accept_stream(listener));
    cr_assert_eq(crosslog_flush(-1), -ENOBUFS);
    assert_ok(crosslog_close());
    join_team(reader);
    const struct tally tally = tally_file(log_path(), 1, logged);
    assert_accounted(tally);
    cr_assert_eq(tally.lost, 10);
}

Test(syslog, a_frame_that_a_broken_stream_cut_is_sent_again_whole)
{
    capture_stderr();
    const struct endpoint endpoint = find_endpoint();
    const int listener = listen_at(endpoint, SOCK_STREAM);
    open_tcp(endpoint, "mode=unbuffered");
    long logged = 0;
    for (; log_stats().accepted < log_stats().written + 3; logged++)
        log_range(0, logged, logged + 1, 30011);
    fclose(accept_stream(listener));
    cr_assert(EVENTUALLY(collector_has_hung_up()));
    crosslog_flush(0);
    struct team *const reader = start_team(1, collect_frames, accept_stream(listener));
    assert_ok(crosslog_flush(-1));
    assert_ok(crosslog_close());
    join_team(reader);
    const struct tally tally = tally_file(log_path(), 1, logged);
    cr_assert(tally.seen == 3 && tally.torn == 0, "%s", describe_tally(tally));
}

static int log_in_child(void *context)
{
    (void)context;
    CROSSLOG_INFO("child");
    return crosslog_flush(-1);
}

Test(syslog, a_forked_child_makes_its_own_connection)
{
    const struct endpoint endpoint = find_endpoint();
    const int listener = listen_at(endpoint, SOCK_STREAM);
    open_tcp(endpoint, "format=raw mode=buffered");
    FILE *const parent = accept_stream(listener);
    assert_exited(run_child(log_in_child, NULL), 0);
    FILE *const child = accept_stream(listener);
    CROSSLOG_INFO("parent");
    assert_ok(crosslog_close());
    cr_assert_str_eq(body_of(receive_frame(parent)), "parent");
    cr_assert_str_eq(body_of(receive_frame(child)), "child");
    fclose(parent);
    fclose(child);
}

Test(syslog, a_host_name_is_resolved_at_open)
{
    if (!gethostbyname("localhost"))
        cr_skip_test("needs localhost to resolve");
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int collector = listen_on(AF_INET, SOCK_DGRAM, &address, size);
    cr_assert_eq(getsockname(collector, (struct sockaddr *)&address, &size), 0);
    const char *const settings = text_of("syslog=udp:localhost:%u", ntohs(address.sin_port));

    fail_calls("getaddrinfo", EIO);
    cr_assert_eq(crosslog_open(settings), -EHOSTUNREACH);
    assert_contains(crosslog_error(), "'localhost'");
    remove_hooks();
    assert_ok(crosslog_open(settings));
    CROSSLOG_INFO("found");
    assert_contains(receive(collector), "found");
}
