/*
 * Debian's mosquitto under the preload. It writes each line to stderr itself, just before it calls
 * syslog(), and that is what the log is held against.
 */
#include <signal.h>
#include <stdlib.h>

#include "migration/namespace.h"

static struct child broker;

static const char *own_path(void)
{
    return temp_path("own.log");
}

static void start_broker(void)
{
    const char *const configuration = temp_path("mosquitto.conf");
    write_file(configuration,
               "listener 1883 127.0.0.1\nallow_anonymous true\nuser root\n"
               "log_dest stderr\nlog_dest syslog\nlog_type all\nlog_timestamp false\n");
    write_file(own_path(), "");
    broker = start_program(ARGV("sh", "-c", "LD_PRELOAD=$0 exec mosquitto -c \"$1\" 2>\"$2\"",
                                REPLACEMENT, configuration, own_path()));
    cr_assert(EVENTUALLY(count_containing(read_lines(own_path()), " running") == 1));
}

/* Returns the broker's own account of what it logged. */
static struct lines stop_broker(int signal)
{
    kill(broker.pid, signal);
    broker = finish_child(broker);
    broker.pid = 0;
    /* What it says before it has read its configuration goes only to stderr. */
    return split_lines(strstr(read_file(own_path(), NULL), "mosquitto version"));
}

static void kill_broker_after_a_failure(void)
{
    if (broker.pid)
        kill(broker.pid, SIGKILL);
}

static void set_up(void)
{
    require_preload();
    setenv("PATH", text_of("%s:/usr/sbin", getenv("PATH")), 1);
    require_program("mosquitto");
    require_program("mosquitto_pub");
    enter_private_namespace();
    /* So that lines are pending when the signal comes. */
    setenv("CROSSLOG", text_of("file=%s pattern='{logger}: {message}' flush=1h", log_path()), 1);
}

static void publish(void)
{
    assert_exited(run_program(ARGV("mosquitto_pub", "-h", "127.0.0.1", "-t", "sensors/1", "-m",
                                   "21.5", "-q", "1", "--repeat", "3000")),
                  0);
}

/* How many of the broker's lines the log has in turn, from `first` on. */
static size_t count_matching(struct lines log, size_t first, struct lines own)
{
    size_t count = 0;
    while (count < own.count && first + count < log.count &&
           strcmp(log.at[first + count], text_of("mosquitto: %s", own.at[count])) == 0)
        count++;
    return count;
}

TestSuite(mosquitto, .init = set_up, .fini = kill_broker_after_a_failure);

Test(mosquitto, every_line_is_there_after_sigterm)
{
    start_broker();
    publish();
    const struct lines own = stop_broker(SIGTERM);
    assert_exited(broker, 0);
    const struct lines log = read_lines(log_path());
    cr_assert_eq(count_containing(own, "Received PUBLISH"), 3000);
    cr_assert(log.count == own.count && count_matching(log, 0, own) == own.count,
              "%zu of %zu lines, in %zu", count_matching(log, 0, own), own.count, log.count);
}

Test(mosquitto, every_line_is_there_after_sigkill_and_a_restart)
{
    start_broker();
    publish();
    const struct lines killed = stop_broker(SIGKILL);
    assert_killed(broker, SIGKILL);
    start_broker();
    const struct lines restarted = stop_broker(SIGTERM);

    const struct lines log = read_lines(log_path());
    const size_t before = count_matching(log, 0, killed);
    cr_assert_eq(count_containing(killed, "Received PUBLISH"), 3000);
    /* The kill may come between the last line's two calls. */
    cr_assert_geq(before + 1, killed.count, "%zu of %zu lines", before, killed.count);
    /* A notice follows the recovered lines, unless a drain had just taken them all. */
    const size_t after = before + (strstr(log.at[before], "crosslog: recovered") != NULL);
    cr_assert_eq(log.count, after + restarted.count, "%s", log.at[before]);
    cr_assert_eq(count_matching(log, after, restarted), restarted.count);
}
