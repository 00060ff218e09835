/* crosslog_syslog(), and where its priorities go. */
#include <errno.h>
#include <signal.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include "fields/expect.h"
#include "migration/namespace.h"
#include "sinks/helpers.h"

Test(priorities, each_has_its_level)
{
    open_log(STEADY "level=debug");
    for (int priority = LOG_EMERG; priority <= LOG_DEBUG; priority++)
        crosslog_syslog(LOG_LOCAL7 | priority, "%d", priority);
    assert_ok(crosslog_set("level", "info"));
    crosslog_syslog(LOG_DEBUG, "hidden");
    assert_log("FATAL 0\nFATAL 1\nFATAL 2\nERROR 3\nWARN  4\nINFO  5\nINFO  6\nDEBUG 7\n");
}

/* ISO C has no %m. */
#pragma GCC diagnostic ignored "-Wformat"

Test(priorities, m_is_the_errno_of_each_call)
{
    open_log(STEADY "mode=loop");
    for (int i = 0; i < 300; i++) {
        errno = i % 150;
        crosslog_syslog(LOG_INFO, "%d <%-30m> %s", i, "end");
        MUST(errno == i % 150);
    }
    const struct lines lines = logged_lines();
    cr_assert_eq(lines.count, 300);
    for (int i = 0; i < 300; i++)
        cr_assert_str_eq(lines.at[i], text_of("INFO  %d <%-30s> end", i, strerror(i % 150)));
}

static int listen_for_syslog(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", temp_path("socket"));
    return listen_on(AF_UNIX, SOCK_DGRAM, &address, sizeof address);
}

/* The first call with a format is recorded as text, and later ones by their site. */
static int log_priorities(void *dies)
{
    open_log("syslog=unix:%s name=shop facility=daemon format=raw mode=loop", temp_path("socket"));
    for (int i = 0; i < 3; i++) {
        crosslog_syslog(LOG_NOTICE, "%d", i);
        crosslog_syslog(LOG_AUTH | LOG_INFO, "%d", i);
    }
    return dies ? raise(SIGKILL) : crosslog_close();
}

static const char sent[] =
    "<29>shop[]: 0\n<38>shop[]: 0\n<29>shop[]: 1\n<38>shop[]: 1\n<29>shop[]: 2\n<38>shop[]: 2\n";

Test(priorities, a_syslog_sink_gets_the_original)
{
    const int collector = listen_for_syslog();
    assert_ok(log_priorities(NULL));
    cr_assert_str_eq(received(collector), sent);
}

Test(priorities, they_survive_a_kill)
{
    const int collector = listen_for_syslog();
    assert_killed(run_child(log_priorities, &(bool){true}), SIGKILL);
    cr_assert_str_eq(received(collector), "");
    open_log("syslog=unix:%s name=shop facility=daemon format=raw", temp_path("socket"));
    assert_ok(crosslog_close());
    assert_contains(received(collector), sent);
}

Test(priorities, the_journal_gets_the_original)
{
    const int journal = make_stderr_a_journal();
    open_log("file=stderr format=raw mode=loop");
    for (int i = 0; i < 3; i++) {
        CROSSLOG_INFO("a");
        crosslog_write(CROSSLOG_LEVEL_INFO, "b", 1);
        crosslog_syslog(LOG_NOTICE, "c");
        crosslog_syslog(LOG_INFO, "c");
    }
    crosslog_syslog(LOG_ALERT, "d");
    assert_ok(crosslog_close());
    shutdown(STDERR_FILENO, SHUT_WR);
#define ROUND "<6>a\n<6>b\n<5>c\n<6>c\n"
    cr_assert_str_eq(read_fd(journal, NULL), ROUND ROUND ROUND "<1>d\n");
}
