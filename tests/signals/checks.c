#include "signals/checks.h"

void expect_death(int (*body)(void *), struct fixture *fixture, int signal)
{
    const struct child child = run_child(body, fixture);
    cr_assert(child.signal == signal, "%s\n%s", describe_child(child), describe_fixture(fixture));
}

void expect_exit(int (*body)(void *), struct fixture *fixture, int code)
{
    const struct child child = run_child(body, fixture);
    cr_assert(child.code == code, "%s\n%s", describe_child(child), describe_fixture(fixture));
}

static void expect_tally(const struct fixture *fixture, bool (*is_good)(struct tally))
{
    const struct tally tally = tally_fixture(fixture);
    cr_assert(is_good(tally) && tally.seen > 0, "%s\n%s", describe_tally(tally),
              describe_fixture(fixture));
}

void expect_complete(const struct fixture *fixture)
{
    expect_tally(fixture, is_complete);
}

void expect_kept(const struct fixture *fixture)
{
    expect_tally(fixture, is_kept);
}

void expect_logged(const struct fixture *fixture, const char *part, size_t times)
{
    const size_t found = count_logged(fixture, part);
    cr_assert(found == times, "\"%s\" is in %zu lines, not %zu; %s", part, found, times,
              describe_fixture(fixture));
}

void expect_complete_in_each_mode(int (*body)(void *))
{
    for (EACH_MODE(fixture)) {
        expect_exit(body, fixture, 0);
        expect_complete(fixture);
    }
}
