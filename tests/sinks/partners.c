/* The real logrotate, rsyslogd and systemd, with the snippets of docs/operations.md. */
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sinks/helpers.h"

static const char *snippet(const char *language)
{
    const char *const fence = text_of("```%s\n", language);
    const char *start = strstr(read_file(SOURCE_ROOT "/docs/operations.md", NULL), fence);
    cr_assert_not_null(start);
    start += strlen(fence);
    return text_of("%.*s", (int)(strstr(start, "```") - start), start);
}

static const char *replace(const char *text, const char *old, const char *new)
{
    assert_contains(text, old);
    const char *done = "";
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
        done = text_of("%s%.*s%s", done, (int)(at - text), text, new);
    return text_of("%s%s", done, text);
}

/* Daemons live in a directory that is not on every user's path. */
static void require_daemon(const char *name)
{
    setenv("PATH", text_of("%s:/usr/sbin", getenv("PATH")), 1);
    require_program(name);
}

static void run_logrotate(const char *more)
{
    const char *const text = replace(snippet("logrotate"), "/var/log/app/app.log", log_path());
    const char *const path = temp_path("logrotate.conf");
    write_file(path, replace(text, "}", text_of("%s\n}", more)));
    chmod(path, 0600);
    assert_exited(run_program(ARGV("logrotate", "--force", "--state", temp_path("state"), path)),
                  0);
}

Test(logrotate, the_documented_snippet_needs_no_signal)
{
    require_daemon("logrotate");
    open_log("flush=1ms");
    long logged = 0;
    for (int round = 0; round < 3; round++) {
        for (; size_of(log_path()) == 0; logged++) {
            log_range(0, logged, logged + 1, 40);
            sleep_ms(1);
        }
        if (round < 2)
            run_logrotate("");
    }
    assert_ok(crosslog_close());
    assert_exited(run_program(ARGV("gunzip", temp_path("test.log.2.gz"))), 0);
    struct tally_builder *const builder = start_tally(1);
    tally_expect(builder, 0, logged);
    tally_add_file(builder, temp_path("test.log.2"));
    tally_add_file(builder, temp_path("test.log.1"));
    tally_add_file(builder, log_path());
    assert_complete(finish_tally(builder));
}

Test(logrotate, sighup_switches_at_once)
{
    require_daemon("logrotate");
    reopen_on_sighup();
    open_log("mode=unbuffered format=raw");
    CROSSLOG_INFO("old");
    run_logrotate(text_of("create\npostrotate\nkill -HUP %d\nendscript", getpid()));
    cr_assert(EVENTUALLY(got_sighup()));
    CROSSLOG_INFO("new");
    cr_assert_str_eq(read_file(temp_path("test.log.1"), NULL), "old\n");
    cr_assert_str_eq(read_file(log_path(), NULL), "new\n");
}

Test(logrotate, copytruncate_leaves_no_nul_bytes)
{
    require_daemon("logrotate");
    open_log("mode=unbuffered format=raw");
    CROSSLOG_INFO("old");
    run_logrotate("copytruncate");
    CROSSLOG_INFO("new");
    cr_assert_str_eq(read_file(temp_path("test.log.1"), NULL), "old\n");
    cr_assert_str_eq(read_file(log_path(), NULL), "new\n");
}

Test(systemd, the_documented_unit_is_valid_and_its_settings_work)
{
    require_program("systemd-analyze");
    const char *const unit = replace(snippet("systemd"), "/usr/local/bin/app", "/bin/true");
    write_file(temp_path("app.service"), text_of("%s[Unit]\nDefaultDependencies=no\n", unit));
    /* Only this unit, and no word to the machine's own log. */
    setenv("SYSTEMD_UNIT_PATH", temp_dir(), 1);
    setenv("SYSTEMD_LOG_TARGET", "console", 1);
    const struct child verdict = run_program(
        ARGV("systemd-analyze", "verify", "--man=no", "--generators=no", temp_path("app.service")));
    assert_exited(verdict, 0);
    cr_assert_null(strstr(verdict.err, "app.service"), "%s", verdict.err);

    const char *const settings = strstr(unit, "CROSSLOG=") + strlen("CROSSLOG=");
    setenv("CROSSLOG", text_of("%.*s file=%s", (int)strcspn(settings, "\""), settings, log_path()),
           1);
    assert_ok(crosslog_open(NULL));
    crosslog_name_thread("main");
    CROSSLOG_INFO("ready");
    cr_assert_str_eq(logged_lines().at[0], "[main] ready");
}

static struct child rsyslogd;

static void stop_rsyslogd(void)
{
    if (!rsyslogd.pid)
        return;
    kill(rsyslogd.pid, SIGTERM);
    finish_child(rsyslogd);
    rsyslogd.pid = 0;
}

static bool is_listening(struct endpoint endpoint)
{
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct sockaddr *const address = (const struct sockaddr *)&endpoint.address;
    const bool connected = connect(fd, address, sizeof endpoint.address) == 0;
    close(fd);
    return connected;
}

/* TCP is the last of its inputs to open. */
static void start_rsyslogd(struct endpoint endpoint)
{
    const char *text = replace(snippet("rsyslog"), "/var/log/app/app.log", log_path());
    text = replace(text, "/run/app/syslog", temp_path("socket"));
    text = replace(text, "5514", text_of("%u", endpoint.port));
    text = replace(text, "\"127.0.0.1\"", text_of("\"%s\"", endpoint.host));
    /* It looks up no names, and its own messages stay out of the machine's log. */
    const char *const path = temp_path("rsyslog.conf");
    write_file(path, text_of("global(processInternalMessages=\"on\" net.enableDNS=\"off\")\n"
                             "%saction(type=\"omfile\" file=\"%s\")\n",
                             text, temp_path("internal")));
    setenv("RSYSLOG_DFLT_LOG_INTERNAL", "1", 1);
    rsyslogd = start_program(ARGV("rsyslogd", "-n", "-iNONE", "-f", path));
    cr_assert(EVENTUALLY(is_listening(endpoint)));
}

/* Lines logged while it is down have to wait for it, except over UDP. */
static void log_across_a_restart(struct endpoint endpoint, const char *target, long while_down)
{
    enum { LINES = 50 };
    require_daemon("rsyslogd");
    capture_stderr();
    start_rsyslogd(endpoint);
    open_log("syslog=%s name=shop facility=daemon", target);
    log_range(0, 0, LINES, 40);
    cr_assert(EVENTUALLY(count_lines(log_path()) == LINES));

    stop_rsyslogd();
    if (strncmp(target, "tcp", 3) == 0)
        cr_assert(EVENTUALLY(collector_has_hung_up()));
    log_range(0, LINES, LINES + while_down, 40);
    cr_assert_eq(crosslog_flush(-1) < 0, while_down > 0);
    start_rsyslogd(endpoint);
    const long total = 2L * LINES + while_down;
    log_range(0, LINES + while_down, total, 40);
    cr_assert(EVENTUALLY(count_lines(log_path()) == (size_t)total));

    /* Its workers may swap batches, so order is left to the tests with collectors of our own. */
    const struct tally tally = tally_file(log_path(), 1, total);
    cr_assert(tally.seen == total && !tally.torn, "%s", describe_tally(tally));
    const char *const parsed = text_of(" shop[%d] daemon.info [", getpid());
    cr_assert_eq(count_containing(read_lines(log_path()), parsed), (size_t)total, "%s",
                 read_lines(log_path()).at[0]);
}

TestSuite(rsyslog, .fini = stop_rsyslogd);

Test(rsyslog, over_its_socket_with_a_restart)
{
    log_across_a_restart(find_endpoint(), text_of("unix:%s", temp_path("socket")), 50);
}

Test(rsyslog, over_udp_with_a_restart)
{
    const struct endpoint endpoint = find_endpoint();
    log_across_a_restart(endpoint, text_of("udp:%s:%u", endpoint.host, endpoint.port), 0);
}

Test(rsyslog, over_tcp_with_a_restart)
{
    const struct endpoint endpoint = find_endpoint();
    log_across_a_restart(endpoint, text_of("tcp:%s:%u", endpoint.host, endpoint.port), 50);
}
