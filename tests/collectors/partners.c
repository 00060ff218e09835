/* The real rsyslog and syslog-ng, with the inputs of docs/collectors.md. */
#include <unistd.h>

#include "collectors/daemons.h"
#include "encode/rig.h"

static const char *const targets[] = {"unix:/dev/log", "udp:127.0.0.1:514", "tcp:127.0.0.1:514"};

/* The text of the one line that has `part`. Workers may swap lines. */
static const char *text_with(const char *part)
{
    const struct lines lines = read_lines(log_path());
    const char *const header = text_of("shop[%d] daemon.warning ", getpid());
    cr_assert_eq(count_containing(lines, part), 1, "%s", part);
    size_t i = 0;
    while (!strstr(lines.at[i], part))
        i++;
    cr_assert(strncmp(lines.at[i], header, strlen(header)) == 0, "%.200s", lines.at[i]);
    return lines.at[i] + strlen(header);
}

/* Escaping makes these messages 160 and 240 KB, far beyond what either daemon takes. */
static void log_long_lines_by_each_transport(void)
{
    char *const controls = memset(lasting(40001), '\1', 40000);
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        open_log("syslog=%s name=shop facility=daemon", targets[i]);
        crosslog_name_thread("main");
        CROSSLOG_LOG_WITH(NULL, WARN, (crosslog_int("port", 443)), "plain-%zu %s", i,
                          padding(60000));
        CROSSLOG_WARN("escaped-%zu %s", i, controls);
        CROSSLOG_WARN("short-%zu", i);
        assert_ok(crosslog_close());
        open_log("syslog=%s name=shop facility=daemon format=json", targets[i]);
        CROSSLOG_LOG_WITH(NULL, WARN, (crosslog_int("port", 443)), "json-%zu %s", i, controls);
        assert_ok(crosslog_close());
        cr_assert(EVENTUALLY(count_lines(log_path()) >= 4 * (i + 1)));

        const char *const plain = text_with(text_of("plain-%zu", i));
        assert_ends_with(plain, "...[cut] port=443");
        cr_assert_gt(strlen(plain), 7900);
        assert_ends_with(text_with(text_of("escaped-%zu", i)), "\\x01...[cut]");
        cr_assert_str_eq(text_with(text_of("short-%zu", i)), text_of("[main] short-%zu", i));
        json_t *const object = parse_json(text_with(text_of("json-%zu", i)));
        cr_assert_eq(json_integer_value(json_object_get(object, "port")), 443);
        json_decref(object);
    }
    cr_assert_eq(count_lines(log_path()), 4 * COUNT_OF(targets));
}

/* Lines logged while it is down have to wait for it, except over UDP. */
static void log_across_a_restart(const char *target, long while_down)
{
    enum { LINES = 50 };
    capture_stderr();
    start_rsyslog();
    open_log("syslog=%s name=shop facility=daemon", target);
    log_range(0, 0, LINES, 40);
    cr_assert(EVENTUALLY(count_lines(log_path()) == LINES));

    stop_daemon();
    if (strncmp(target, "tcp", 3) == 0)
        cr_assert(EVENTUALLY(collector_has_hung_up()));
    log_range(0, LINES, LINES + while_down, 40);
    cr_assert_eq(crosslog_flush(-1) < 0, while_down > 0);
    start_rsyslog();
    const long total = 2L * LINES + while_down;
    log_range(0, LINES + while_down, total, 40);
    const char *const parsed = text_of("shop[%d] daemon.info [", getpid());
    cr_assert(EVENTUALLY(count_lines(log_path()) >= (size_t)total &&
                         count_containing(read_lines(log_path()), parsed) == (size_t)total));

    /* Its workers may swap batches, so order is left to the tests with collectors of our own. */
    const struct tally tally = tally_file(log_path(), 1, total);
    cr_assert(tally.seen == total && !tally.torn, "%s", describe_tally(tally));
}

TestSuite(rsyslog, .init = enter_empty_namespace, .fini = stop_daemon);
TestSuite(syslog_ng, .init = enter_empty_namespace, .fini = stop_daemon);

Test(rsyslog, over_its_socket_with_a_restart)
{
    log_across_a_restart(targets[0], 50);
}

Test(rsyslog, over_udp_with_a_restart)
{
    log_across_a_restart(targets[1], 0);
}

Test(rsyslog, over_tcp_with_a_restart)
{
    log_across_a_restart(targets[2], 50);
}

Test(rsyslog, parses_each_header_and_keeps_a_long_line_as_one)
{
    start_rsyslog();
    log_long_lines_by_each_transport();
}

Test(syslog_ng, parses_each_header_and_keeps_a_long_line_as_one)
{
    start_syslog_ng();
    log_long_lines_by_each_transport();
}
