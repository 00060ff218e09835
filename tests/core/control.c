/* The control path's own mechanisms: the barrier, reservations of pages, and assertions. */
#include "core/core.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "drain/drain.h"
#include "log/log.h"

enum { LINES = 2000 };

static atomic_int barrier_calls, barrier_waits;
static atomic_int barrier_error;
static atomic_bool closed;

static int watch_membarrier(const char *call)
{
    if (!strstr(call, "SYS_membarrier"))
        return 0;
    barrier_calls++;
    return barrier_error;
}

static void count_waits(const char *step)
{
    barrier_waits += strcmp(step, "barrier: refused") == 0;
}

static void log_and_stay(int writer, void *unused)
{
    (void)unused;
    log_numbered(writer, 0, LINES);
    MUST(EVENTUALLY(closed));
}

static void close_beside_a_live_thread(void)
{
    open_log("mode=buffered");
    struct team *const team = start_team(1, log_and_stay, NULL);
    cr_assert(EVENTUALLY(log_stats().accepted == LINES));
    xl_hooks.fault = watch_membarrier;
    xl_hooks.step = count_waits;
    assert_ok(crosslog_close());
    closed = true;
    join_team(team);
    assert_complete(tally_file(log_path(), 1, LINES));
    cr_assert_gt(barrier_calls, 0);
}

Test(control, close_fences_other_threads_with_membarrier)
{
    enum { QUERY = 0, PRIVATE_EXPEDITED = 1 << 3 };
    const long commands = syscall(SYS_membarrier, QUERY, 0, 0);
    if (commands < 0 || !(commands & PRIVATE_EXPEDITED))
        cr_skip_test("this kernel refuses membarrier()");
    close_beside_a_live_thread();
    cr_assert_eq(barrier_waits, 0);
}

Test(control, close_waits_instead_where_membarrier_is_refused)
{
    barrier_error = EPERM;
    close_beside_a_live_thread();
    cr_assert_gt(barrier_waits, 0);
}

static int log_behind_a_waiter_that_never_returns(void *mode)
{
    open_log("mode=%s memory=64K", (const char *)mode);
    struct xl_store *const store = xl_log.store;
    MUST(xl_pool_take(store, store->pool_pages + 1, ++store->last_turn) == XL_NO_PAGE);
    MUST(xl_pool_reserved_for(store) != XL_NO_TURN);
    log_numbered(0, 0, LINES);
    return crosslog_close();
}

TEST_MODES(control, pages_kept_for_a_stopped_waiter_go_to_the_others)
{
    assert_exited(run_child(log_behind_a_waiter_that_never_returns, text_of("%s", mode)), 0);
    assert_complete(tally_file(log_path(), 1, LINES));
}

static int make_a_pass_without_the_drain(void *unused)
{
    (void)unused;
    open_log("mode=buffered");
    struct xl_outcome outcome;
    xl_pass(XL_PRIMARY, false, &outcome);
    return 0;
}

Test(control, the_testing_build_stops_at_a_broken_invariant)
{
    const struct child child = run_child(make_a_pass_without_the_drain, NULL);
    cr_assert_eq(child.code, XL_ASSERTION_STATUS, "%s", describe_child(child));
    assert_contains(child.err, "assertion failed: xl_context() & XL_IN_DRAIN");
}
