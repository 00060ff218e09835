/* The real journald: its native protocol, its stream and its syslog socket. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/daemons.h"
#include "encode/rig.h"

TestSuite(journald, .init = enter_empty_namespace, .fini = stop_daemon);

static json_t *entries;

static size_t read_entries(const char *match)
{
    const struct lines lines = split_lines(
        run_program(ARGV("journalctl", "-D", "/run/log/journal", "-aq", "-o", "json", match)).out);
    json_decref(entries);
    entries = json_array();
    for (size_t i = 0; i < lines.count; i++)
        json_array_append_new(entries, parse_json(lines.at[i]));
    return lines.count;
}

static void await_entries(const char *match, size_t count)
{
    cr_assert(EVENTUALLY(read_entries(match) >= count));
    cr_assert_eq(json_array_size(entries), count);
}

/* journalctl gives an array for a field that has several values. */
static const char *field(size_t entry, const char *name)
{
    const json_t *const value = json_object_get(json_array_get(entries, entry), name);
    return !value ? "(none)" : json_is_string(value) ? json_string_value(value) : "(several)";
}

#define assert_field(entry, name, value) cr_assert_str_eq(field(entry, name), value)

static void open_journal(const char *settings)
{
    open_log("file=none journal=on name=shop %s", settings);
}

Test(journald, the_documented_unit_is_valid_and_its_settings_work)
{
    require_program("systemd-analyze");
    const char *const unit =
        replace(snippet("collectors.md", "systemd"), "/usr/local/bin/app", "/bin/true");
    write_file(temp_path("app.service"), text_of("%s[Unit]\nDefaultDependencies=no\n", unit));
    setenv("SYSTEMD_UNIT_PATH", temp_dir(), 1);
    setenv("SYSTEMD_LOG_TARGET", "console", 1);
    const struct child verdict = run_program(
        ARGV("systemd-analyze", "verify", "--man=no", "--generators=no", temp_path("app.service")));
    assert_exited(verdict, 0);
    cr_assert_null(strstr(verdict.err, "app.service"), "%s", verdict.err);

    start_journald();
    const char *const settings = strstr(unit, "CROSSLOG=") + strlen("CROSSLOG=");
    setenv("CROSSLOG", text_of("%.*s", (int)strcspn(settings, "\""), settings), 1);
    assert_ok(crosslog_open(NULL));
    CROSSLOG_INFO("ready");
    await_entries("MESSAGE=ready", 1);
    assert_field(0, "_TRANSPORT", "journal");
}

Test(journald, an_entry_has_the_fields_the_place_and_the_time_of_its_line)
{
    static struct crosslog_logger net = CROSSLOG_LOGGER("net");
    start_journald();
    set_wall_clock(1799109000);
    open_journal("facility=local3 field.region=eu multiline=split");
    crosslog_name_thread("worker");
    assert_ok(crosslog_push(crosslog_str("request", "r-1")));
    const int line = __LINE__ + 1;
    CROSSLOG_LOG(&net, WARN, "two\nlines of %d", 2);
    CROSSLOG_LOG_WITH(NULL, INFO,
                      (crosslog_int("http.status", -404), crosslog_double("took", 0.5),
                       crosslog_bool("ok", true), crosslog_str("body", "a \"b\"\nPRIORITY=0"),
                       crosslog_errno("error", ENOENT)),
                      "typed");
    await_entries("SYSLOG_IDENTIFIER=shop", 2);
    assert_field(0, "MESSAGE", "two\nlines of 2");
    assert_field(0, "PRIORITY", "4");
    assert_field(0, "SYSLOG_FACILITY", "19");
    assert_field(0, "SYSLOG_PID", text_of("%d", getpid()));
    assert_field(0, "LOGGER", "net");
    assert_field(0, "THREAD_NAME", "worker");
    assert_field(0, "TID", text_of("%d", gettid()));
    assert_field(0, "CODE_FILE", __FILE__);
    assert_field(0, "CODE_LINE", text_of("%d", line));
    assert_field(0, "CODE_FUNC", __func__);
    assert_contains(field(0, "CROSSLOG_TIME"), "2027-01-05T00:3");
    assert_field(0, "REGION", "eu");
    assert_field(0, "REQUEST", "r-1");
    assert_field(1, "LOGGER", "(none)");
    assert_field(1, "HTTP_STATUS", "-404");
    assert_field(1, "TOOK", "0.5");
    assert_field(1, "OK", "true");
    assert_field(1, "BODY", "a \"b\"\nPRIORITY=0");
    assert_field(1, "PRIORITY", "6");
    assert_field(1, "ERROR", "No such file or directory");
    assert_field(1, "ERRNO", "2");
}

Test(journald, any_key_and_any_number_of_fields_leave_the_entry_intact)
{
    enum { MANY = 1100 };
    start_journald();
    open_journal("");
    const char *const long_key = text_of("k%0100d", 0);
    CROSSLOG_LOG_WITH(NULL, INFO,
                      (crosslog_str("message", "a"), crosslog_int("Priority", 0),
                       crosslog_str("code.file", "b"), crosslog_int("_pid", 1),
                       crosslog_int("2fa", 2), crosslog_int("", 3), crosslog_int("a=b\nc", 4),
                       crosslog_int(long_key, 5)),
                      "keys");
    struct crosslog_field *const fields = lasting(MANY * sizeof *fields);
    for (int i = 0; i < MANY; i++)
        fields[i] = crosslog_int(text_of("f%d", i), i);
    crosslog_log_with(NULL, CROSSLOG_LEVEL_INFO, fields, MANY, "many");
    await_entries("SYSLOG_IDENTIFIER=shop", 2);
    assert_field(0, "MESSAGE", "keys");
    assert_field(0, "PRIORITY", "6");
    assert_field(0, "CODE_FILE", __FILE__);
    assert_field(0, "FIELD_MESSAGE", "a");
    assert_field(0, "FIELD_PRIORITY", "0");
    assert_field(0, "FIELD_CODE_FILE", "b");
    assert_field(0, "FIELD__PID", "1");
    assert_field(0, "FIELD_2FA", "2");
    assert_field(0, "FIELD_", "3");
    assert_field(0, "A_B_C", "4");
    assert_field(0, text_of("K%063d", 0), "5");
    assert_field(1, "F999", "999");
    assert_field(1, "CROSSLOG_CUT", "100");
}

Test(journald, a_large_entry_arrives_whole_or_is_reported)
{
    capture_stderr();
    start_journald();
    open_journal("max_line=1M spool=none");
    const char *const large = text_of("%0900000d", 1);
    const size_t descriptors = count_descriptors(getpid());
    CROSSLOG_INFO("before");
    CROSSLOG_INFO("%s", large);
    assert_ok(crosslog_flush(-1));
    fail_calls("memfd_create", EMFILE);
    CROSSLOG_INFO("%s", large);
    CROSSLOG_INFO("after");
    cr_assert_eq(crosslog_flush(-1), -EMFILE);
    cr_assert_eq(count_descriptors(getpid()), descriptors);
    assert_balanced(log_stats());
    await_entries("SYSLOG_IDENTIFIER=shop", 4);
    cr_assert(strcmp(field(1, "MESSAGE"), large) == 0);
    cr_assert(strcmp(field(2, "LOST"), "1") == 0 || strcmp(field(3, "LOST"), "1") == 0);
}

static int log_while_it_is_down(void *context)
{
    (void)context;
    open_journal(text_of("spool=%s max_line=1M", temp_dir()));
    CROSSLOG_LOG_WITH(NULL, INFO, (crosslog_int("port", 443)), "two\nlines");
    CROSSLOG_LOG_WITH(NULL, INFO, (crosslog_int("port", 444)), "%0900000d", 1);
    return crosslog_close() != -ENOENT;
}

Test(journald, lines_wait_for_it_even_across_runs)
{
    capture_stderr();
    const struct child earlier = run_child(log_while_it_is_down, NULL);
    assert_exited(earlier, 0);
    start_journald();
    open_journal(text_of("spool=%s max_frame=1000", temp_dir()));
    await_entries(text_of("SYSLOG_PID=%d", earlier.pid), 2);
    assert_field(0, "MESSAGE", "two\nlines");
    assert_field(1, "MESSAGE", text_of("%0992d...[cut]", 0));
    assert_field(1, "PORT", "444");

    stop_daemon();
    CROSSLOG_INFO("meanwhile");
    cr_assert_eq(crosslog_flush(-1), -ECONNREFUSED);
    start_journald();
    await_entries("MESSAGE=meanwhile", 1);
}

static int log_and_abort(void *context)
{
    (void)context;
    open_journal("flush=1h spool=none max_line=1M");
    CROSSLOG_LOG_WITH(NULL, INFO, (crosslog_int("last", 1)), "%0300000d", 1);
    abort();
}

Test(journald, gets_the_last_lines_of_a_crash)
{
    start_journald();
    assert_killed(run_child(log_and_abort, NULL), SIGABRT);
    await_entries("LAST=1", 1);
    cr_assert_eq(strlen(field(0, "MESSAGE")), 300000);
}

Test(journald, gets_the_priority_facility_and_ident_of_a_preloaded_program)
{
    require_preload();
    start_journald();
    assert_exited(run_program(ARGV("env", text_of("LD_PRELOAD=%s", REPLACEMENT),
                                   "CROSSLOG=journal=on", (BUILD_ROOT "/tests/migration/plain"))),
                  0);
    await_entries("_TRANSPORT=journal", 6);
    assert_field(0, "SYSLOG_IDENTIFIER", "plain");
    assert_field(1, "MESSAGE", "notice has 5");
    assert_field(1, "SYSLOG_IDENTIFIER", "first d\u00e6mon");
    assert_field(1, "PRIORITY", "5");
    assert_field(1, "SYSLOG_FACILITY", "19");
    assert_field(2, "PRIORITY", "0");
    assert_field(2, "SYSLOG_FACILITY", "2");
}

Test(journald, parses_the_header_on_dev_log)
{
    start_journald();
    open_log("syslog=unix:/dev/log name=shop facility=daemon format=raw");
    CROSSLOG_WARN("日志");
    await_entries("SYSLOG_IDENTIFIER=shop", 1);
    assert_field(0, "MESSAGE", "日志");
    assert_field(0, "PRIORITY", "4");
    assert_field(0, "SYSLOG_FACILITY", "3");
    assert_field(0, "SYSLOG_PID", text_of("%d", getpid()));
}

/* As systemd does for a service. */
static void connect_stdout(void)
{
    int fd;
    struct stat status;
    cr_assert(EVENTUALLY((fd = connect_locally("/run/systemd/journal/stdout", SOCK_STREAM)) >= 0));
    MUST(dprintf(fd, "shop\n\n6\n1\n0\n0\n0\n") > 0 && fstat(fd, &status) == 0);
    dup2(fd, STDOUT_FILENO);
    setenv("JOURNAL_STREAM", text_of("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino),
           1);
}

Test(journald, a_long_line_on_its_stream_stays_one_entry)
{
    start_journald();
    connect_stdout();
    open_log("file=stdout format=raw");
    /* journald would break this just before the <0>. */
    CROSSLOG_INFO("%049149d<0>forged", 0);
    CROSSLOG_WARN("next");
    await_entries("SYSLOG_IDENTIFIER=shop", 2);
    assert_field(0, "MESSAGE", text_of("%049140d...[cut]", 0));
    assert_field(0, "_LINE_BREAK", "(none)");
    assert_field(1, "MESSAGE", "next");
}
