/* Closes the log again and again, with an emergency flush at each reading of a clock in turn. */
#include "signals/fixture.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t readings_left;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (readings_left > 0 && --readings_left == 0)
        raise(SIGUSR1);
    return (int)syscall(SYS_clock_gettime, clock, now);
}

static void flush_at_once(int number)
{
    (void)number;
    crosslog_emergency_flush();
}

int main(void)
{
    struct fixture *const fixture = make_fixture(BUFFERED);
    handle(SIGUSR1, flush_at_once, 0);
    int reading = 0;
    while (readings_left == 0) {
        open_fixture(fixture, "");
        log_next(fixture, 0, 1);
        readings_left = ++reading;
        MUST(crosslog_close() == 0);
    }
    readings_left = 0;
    MUST(reading > 1 && is_kept(tally_fixture(fixture)));
    return 0;
}
