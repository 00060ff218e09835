/* Collectors that go by a name, in a hosts file that the test changes. */
#include <errno.h>
#include <linux/filter.h>
#include <unistd.h>

#include "collectors/daemons.h"
#include "os/deadlines.h"

static _Atomic int lookups;
static _Atomic pid_t held_process; /* its lookups wait, as for a silent name server */

static void watch_lookups(const char *step)
{
    if (strcmp(step, "lookup: started") != 0)
        return;
    lookups++;
    while (held_process == getpid())
        sleep_ms(1);
}

static void set_up(void)
{
    enter_empty_namespace();
    capture_stderr();
    xl_hooks.step = watch_lookups;
}

TestSuite(names, .init = set_up);

static int listen_as(const char *host, int type)
{
    return listen_at(endpoint_at(host, 514), type);
}

static void expect_and_hang_up(int listener, const char *text)
{
    FILE *const stream = accept_stream(listener);
    cr_assert_str_eq(body_of(receive_frame(stream)), text);
    fclose(stream);
}

Test(names, one_that_does_not_resolve_yet_fails_neither_open_nor_the_file)
{
    const int listener = listen_as("127.0.0.2", SOCK_STREAM);
    open_log("file=%s syslog=tcp:logs.test:514 format=raw", log_path());
    CROSSLOG_INFO("early");
    cr_assert_eq(crosslog_flush(-1), -EHOSTUNREACH);
    assert_contains(crosslog_error(), "resolve the name of the collector at logs.test");
    cr_assert_str_eq(read_file(log_path(), NULL), "early\n");
    set_hosts("127.0.0.2 logs.test\n");
    expect_and_hang_up(listener, "early");
}

Test(names, close_looks_once_more)
{
    const int collector = listen_as("127.0.0.2", SOCK_DGRAM);
    open_log("syslog=udp:logs.test:514 format=raw mode=buffered");
    CROSSLOG_INFO("last");
    set_hosts("127.0.0.2 logs.test\n");
    assert_ok(crosslog_close());
    cr_assert_str_eq(body_of(receive(collector)), "last");
}

Test(names, a_collector_that_moves_is_followed_and_a_failed_lookup_changes_nothing)
{
    const int old = listen_as("127.0.0.2", SOCK_STREAM);
    const int new = listen_as("127.0.0.3", SOCK_STREAM);
    set_hosts("127.0.0.2 logs.test\n");
    open_log("syslog=tcp:logs.test:514 format=raw");
    CROSSLOG_INFO("one");
    expect_and_hang_up(old, "one");
    close(old);
    cr_assert(EVENTUALLY(collector_has_hung_up()));
    set_hosts("127.0.0.3 logs.test\n");
    CROSSLOG_INFO("two");
    expect_and_hang_up(new, "two");

    close(new);
    cr_assert(EVENTUALLY(collector_has_hung_up()));
    set_hosts("");
    const int before = lookups;
    CROSSLOG_INFO("three");
    cr_assert(EVENTUALLY((crosslog_flush(-1), lookups >= before + 2)));
    const int restarted = listen_as("127.0.0.3", SOCK_STREAM);
    crosslog_flush(-1);
    expect_and_hang_up(restarted, "three");
}

Test(names, each_address_is_tried)
{
    const int listener = listen_as("127.0.0.4", SOCK_STREAM);
    const int collector = listen_as("127.0.0.4", SOCK_DGRAM);
    set_hosts("127.0.0.2 logs.test\n127.0.0.3 logs.test\n127.0.0.4 logs.test\n");
    open_log("syslog=tcp:logs.test:514 format=raw");
    assert_ok(crosslog_add_sink("syslog=udp:logs.test:514 format=raw"));
    CROSSLOG_INFO("found");
    expect_and_hang_up(listener, "found");
    cr_assert_str_eq(body_of(receive(collector)), "found");
}

Test(names, a_short_program_gets_past_an_address_that_is_silent)
{
    struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
    const struct sock_fprog program = {1, &drop};
    MUST(setsockopt(listen_as("127.0.0.2", SOCK_STREAM), SOL_SOCKET, SO_ATTACH_FILTER, &program,
                    sizeof program) == 0);
    const int listener = listen_as("127.0.0.3", SOCK_STREAM);
    set_hosts("127.0.0.2 logs.test\n127.0.0.3 logs.test\n");
    open_log("syslog=tcp:logs.test:514 format=raw");
    CROSSLOG_INFO("found");
    assert_ok(crosslog_close());
    expect_and_hang_up(listener, "found");
}

Test(names, lookups_back_off_however_often_the_program_flushes)
{
    const int64_t start = now_ms();
    open_log("syslog=tcp:logs.test:514 mode=unbuffered");
    CROSSLOG_INFO("waits");
    cr_assert(EVENTUALLY((crosslog_flush(-1), lookups >= 4)));
    cr_assert_geq(now_ms() - start, 50 + 100 + 200);
}

Test(names, an_address_needs_no_lookup_and_a_name_needs_no_thread)
{
    const int collector = listen_as("127.0.0.1", SOCK_DGRAM);
    open_log("syslog=udp:127.0.0.1:514 mode=unbuffered");
    assert_ok(crosslog_close());
    cr_assert_eq(lookups, 0);
    fail_calls("pthread_create", EAGAIN);
    open_log("syslog=udp:localhost:514 mode=unbuffered");
    CROSSLOG_INFO("found");
    assert_ok(crosslog_close());
    assert_contains(receive(collector), "found");
}

static int log_in_a_new_root(void *context)
{
    (void)context;
    open_log("syslog=udp:localhost:514 mode=unbuffered");
    MUST(chroot("/run") == 0);
    CROSSLOG_INFO("confined");
    return crosslog_flush(-1);
}

Test(names, a_program_may_change_its_root_after_open)
{
    const int collector = listen_as("127.0.0.1", SOCK_DGRAM);
    assert_exited(run_child(log_in_a_new_root, NULL), 0);
    assert_contains(receive(collector), "confined");
}

static int leave_a_backlog(void *settings)
{
    open_log("%s", (const char *)settings);
    CROSSLOG_INFO("kept");
    return crosslog_close() != -EHOSTUNREACH;
}

Test(names, a_short_run_delivers_the_backlog_of_an_earlier_one)
{
    const int collector = listen_as("127.0.0.2", SOCK_DGRAM);
    char *const settings =
        text_of("syslog=udp:logs.test:514 format=raw mode=auto spool=%s", temp_dir());
    assert_exited(run_child(leave_a_backlog, settings), 0);
    set_hosts("127.0.0.2 logs.test\n");
    open_log("%s", settings);
    CROSSLOG_INFO("new");
    assert_ok(crosslog_close());
    cr_assert_str_eq(body_of(receive(collector)), "kept");
}

static int log_and_exit(void *context)
{
    (void)context;
    CROSSLOG_INFO("child");
    return 0;
}

Test(names, a_lookup_that_hangs_holds_up_no_line_and_no_child)
{
    const int collector = listen_as("127.0.0.2", SOCK_DGRAM);
    open_log("file=%s syslog=udp:logs.test:514 format=raw mode=unbuffered", log_path());
    held_process = getpid();
    CROSSLOG_INFO("parent");
    cr_assert(EVENTUALLY((crosslog_flush(-1), lookups == 2)));
    log_range(0, 0, 100, 40);
    cr_assert_eq(count_lines(log_path()), 101);

    set_hosts("127.0.0.2 logs.test\n");
    assert_exited(run_child(log_and_exit, NULL), 0);
    cr_assert_str_eq(body_of(receive(collector)), "child");
    held_process = 0;
    crosslog_close();
    cr_assert_str_eq(body_of(receive(collector)), "parent");
}
