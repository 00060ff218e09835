/*
 * Fails the Nth system call or allocation of a small life, for every N: once, and for good. Each
 * time the lines have to be whole and accounted for, in the counters and in the log.
 */
#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "os/hooks.h"
#include "sinks/helpers.h"

enum { ROUNDS = 3, LINES_PER_ROUND = 3, LINES = ROUNDS * LINES_PER_ROUND, NEVER_FAILED = 77 };

struct trial {
    const char *settings;
    long failing_call;
    bool for_good;
    int collector; /* a datagram socket that the log writes to, or -1 */
};

static struct trial trial;
static atomic_long calls;

static int fail_the_nth(const char *call)
{
    const long number = calls++;
    if (number < trial.failing_call || (number > trial.failing_call && !trial.for_good))
        return 0;
    return strstr(call, "alloc") || strstr(call, "mmap") ? ENOMEM : EIO;
}

static void collect(void)
{
    FILE *const copy = fopen(log_path(), "ae");
    char message[1024];
    for (ssize_t size; (size = recv(trial.collector, message, sizeof message, MSG_DONTWAIT)) > 0;)
        fprintf(copy, "%.*s\n", (int)size, message);
    fclose(copy);
}

static int live_with_a_fault(void *context)
{
    (void)context;
    xl_hooks.fault = fail_the_nth;
    if (crosslog_open(trial.settings) < 0) {
        remove_hooks();
        MUST(crosslog_open(trial.settings) == 0);
    }
    for (long round = 0; round < ROUNDS; round++) {
        log_range(0, round * LINES_PER_ROUND, (round + 1) * LINES_PER_ROUND, 60);
        crosslog_flush(-1);
        crosslog_reopen();
        if (trial.collector >= 0)
            collect();
    }
    remove_hooks();
    crosslog_close();
    if (trial.collector >= 0)
        collect();

    const struct crosslog_stats stats = log_stats();
    const struct tally tally = tally_log_files(1, LINES);
    long notices = 0;
    for (size_t i = 0; i < log_files().count; i++) {
        const struct lines lines = read_lines(log_files().at[i]);
        notices += (long)(count_containing(lines, "] crosslog: ") -
                          count_containing(lines, "] crosslog: lost "));
    }
    if (!is_accounted(tally) || tally.other != notices)
        die("%s", describe_tally(tally));
    MUST(stats.accepted == LINES);
    MUST(stats.written == (uint64_t)tally.seen && stats.lost == (uint64_t)tally.lost);
    return calls > trial.failing_call ? 0 : NEVER_FAILED;
}

static void sweep(const char *settings, int collector)
{
    for (int for_good = 0; for_good < 2; for_good++) {
        for (trial = (struct trial){settings, 0, for_good, collector};; trial.failing_call++) {
            const struct child child = run_child(live_with_a_fault, NULL);
            const struct lines files = log_files();
            for (size_t i = 0; i < files.count; i++)
                unlink(files.at[i]);
            if (child.code == NEVER_FAILED)
                break;
            cr_assert_eq(child.code, 0, "failing call %ld %s: %s", trial.failing_call,
                         for_good ? "for good" : "once", describe_child(child));
        }
        cr_assert_gt(trial.failing_call, 10);
    }
}

Test(fault_sweep, unbuffered_to_a_rotating_file)
{
    sweep(text_of("file=%s mode=unbuffered rotate=700 keep=9 file_mode=0600", log_path()), -1);
}

Test(fault_sweep, buffered_to_a_file)
{
    sweep(text_of("file=%s mode=buffered", log_path()), -1);
}

Test(fault_sweep, in_the_background_to_a_rotating_file)
{
    sweep(text_of("file=%s mode=background rotate=700", log_path()), -1);
}

Test(fault_sweep, buffered_to_syslog)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", temp_path("socket"));
    const int collector = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    cr_assert_eq(bind(collector, (const struct sockaddr *)&address, sizeof address), 0);
    sweep(text_of("syslog=unix:%s mode=buffered", address.sun_path), collector);
}
