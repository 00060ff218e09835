/* The syslog sink against collectors of the test's own, which check every byte. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/mocks.h"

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
    open_log("syslog=udp:%s:%u mode=buffered format=raw max_frame=1M", endpoint.host,
             endpoint.port);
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
    open_tcp(endpoint, "mode=unbuffered overflow=block max_frame=64K");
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
    open_tcp(endpoint, "mode=unbuffered max_frame=64K");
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
