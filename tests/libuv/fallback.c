/* io=uring whether or not there is a ring: every line arrives, and the reason is told. */
#include <errno.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/uring.h"
#include "process.h"

#ifdef XL_HAVE_LIBUV
#include <uv.h>
#endif

enum { LINES = 2000 };

static void ask_for_the_ring(void)
{
    setenv("UV_USE_IO_URING", "1", 1);
}

TestSuite(uring_fallback, .init = ask_for_the_ring);

static const char *reason(void)
{
    const char *why = NULL;
    crosslog_backend(&why);
    return why;
}

/* What to expect when `cause` is in the way, unless libuv already is. */
static const char *reason_for(const char *cause)
{
#ifdef XL_HAVE_LIBUV
    return uv_version() < XL_LIBUV_RING_BY_DEFAULT ? "has no io_uring" : cause;
#else
    (void)cause;
    return "built without libuv";
#endif
}

static int log_without_the_ring(const char *cause)
{
    open_log("io=uring");
    log_assorted(0, 0, LINES);
    MUST(crosslog_flush(-1) == 0 && !writes_take_the_ring());
    if (!strstr(reason(), reason_for(cause)))
        die("the reason is \"%s\"", reason());
    MUST(EVENTUALLY(count_threads_of(getpid()).ordinary ==
                    2)); /* this one and the flusher: no pool */
    return 0;
}

Test(uring_fallback, the_forecast_follows_libuv_version_by_version)
{
    static const struct {
        unsigned version;
        const char *variable;
        const char *refusal;
    } cases[] = {
        {0x012c02, "1", "libuv 1.44 has no io_uring"},
        {0x012d00, NULL, NULL},
        {0x013000, "0", "set UV_USE_IO_URING=1"},
        {0x013102, NULL, NULL},
        {0x013102, "", "set UV_USE_IO_URING=1"},
        {0x013200, NULL, "set UV_USE_IO_URING=1"},
        {0x013401, "true", "set UV_USE_IO_URING=1"},
        {0x013401, "-1", "set UV_USE_IO_URING=1"},
        {0x013401, "1", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        xl_uring_reason = "";
        const bool allowed = xl_uring_libuv_allows(cases[i].version, cases[i].variable);
        cr_assert(allowed == !cases[i].refusal, "case %zu", i);
        cr_assert_str_eq(xl_uring_reason, allowed ? "" : cases[i].refusal);
    }
}

static int log_with_the_variable_off(void *unused)
{
    (void)unused;
    setenv("UV_USE_IO_URING", "0", 1);
    log_without_the_ring("set UV_USE_IO_URING=1");
    const char *const after = getenv("UV_USE_IO_URING");
    return !after || strcmp(after, "0") != 0;
}

Test(uring_fallback, the_variable_is_obeyed_and_left_alone)
{
    assert_exited(run_child(log_with_the_variable_off, NULL), 0);
    assert_complete(tally_file(log_path(), 1, LINES));
}

static int log_with_a_call_refused(void *number)
{
    filter_system_call(*(const unsigned *)number, SECCOMP_RET_ERRNO | EPERM);
    return log_without_the_ring("io_uring_");
}

Test(uring_fallback, a_filter_refuses_io_uring_setup)
{
    assert_exited(run_child(log_with_a_call_refused, &(unsigned){SYS_io_uring_setup}), 0);
    assert_complete(tally_file(log_path(), 1, LINES));
}

Test(uring_fallback, a_filter_refuses_only_io_uring_enter)
{
    assert_exited(run_child(log_with_a_call_refused, &(unsigned){SYS_io_uring_enter}), 0);
    assert_complete(tally_file(log_path(), 1, LINES));
}

/* Any libuv loop begins with epoll_create1(). */
static int log_with_defaults_under_a_deadly_filter(void *unused)
{
    (void)unused;
    filter_system_call(SYS_io_uring_setup, SECCOMP_RET_KILL_PROCESS);
    filter_system_call(SYS_epoll_create1, SECCOMP_RET_KILL_PROCESS);
    open_log("level=info");
    log_assorted(0, 0, LINES);
    return writes_take_the_ring();
}

Test(uring_fallback, the_defaults_touch_neither_io_uring_nor_libuv)
{
    assert_exited(run_child(log_with_defaults_under_a_deadly_filter, NULL), 0);
    assert_complete(tally_file(log_path(), 1, LINES));
}

enum { NOT_OPENED = 3 };

static int log_with_few_descriptors(void *spare)
{
    enum { LIMIT = 100 };
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}) == 0);
    int taken[LIMIT];
    int count = 0;
    while ((taken[count] = dup(STDERR_FILENO)) >= 0)
        count++;
    for (int i = 0; i < *(const int *)spare; i++)
        close(taken[--count]);
    const int error = crosslog_open(text_of("file='%s' io=uring", log_path()));
    while (count > 0)
        close(taken[--count]);
    if (error == -EMFILE)
        return NOT_OPENED;
    log_assorted(0, 0, 50);
    return error;
}

Test(uring_fallback, scarce_descriptors_never_abort_the_host)
{
    for (int spare = 1; spare <= 20; spare++) {
        unlink(log_path());
        const struct child child = run_child(log_with_few_descriptors, &spare);
        if (child.code == NOT_OPENED && spare < 8)
            continue;
        assert_exited(child, 0);
        assert_complete(tally_file(log_path(), 1, 50));
    }
}

Test(uring_fallback, only_a_flusher_with_a_regular_file_uses_the_ring)
{
    open_log("io=uring mode=buffered");
    cr_assert(!writes_take_the_ring());
    assert_contains(reason(), "mode=background");
    assert_ok(crosslog_close());

    struct test_pipe *const pipe = make_pipe();
    open_log("io=uring file=%s", pipe->path);
    cr_assert(!writes_take_the_ring());
    assert_contains(reason(), "regular file");
}

Test(uring_fallback, every_back_end_writes_the_same_file)
{
    static const char *const ways[] = {"mode=unbuffered", "mode=buffered", "mode=loop",
                                       "mode=background io=writev", "mode=background io=uring"};
    const char *first = NULL;
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        unlink(log_path());
        open_log("format=raw memory=64K %s", ways[i]);
        log_assorted(0, 0, LINES);
        assert_ok(crosslog_close());
        const char *const text = read_file(log_path(), NULL);
        first = first ? first : text;
        cr_assert(strcmp(text, first) == 0, "%s differs", ways[i]);
    }
    assert_complete(tally_file(log_path(), 1, LINES));
}
