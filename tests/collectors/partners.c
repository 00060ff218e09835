/* The real rsyslogd and systemd, with the snippets of docs/collectors.md. */
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sinks/helpers.h"

Test(systemd, the_documented_unit_is_valid_and_its_settings_work)
{
    require_program("systemd-analyze");
    const char *const unit =
        replace(snippet("collectors.md", "systemd"), "/usr/local/bin/app", "/bin/true");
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
    const char *text =
        replace(snippet("collectors.md", "rsyslog"), "/var/log/app/app.log", log_path());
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
