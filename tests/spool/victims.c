#include "spool/victims.h"

#include <signal.h>
#include <string.h>

#include "os/hooks.h"

void log_series(int writer, long from, long to)
{
    for (long n = from; n < to; n++)
        CROSSLOG_INFO(NUMBERED(writer, n, 30));
}

void run_victim(int (*body)(void *context), void *context)
{
    /* A child would make directories of its own. */
    spool_dir();
    logs_dir();
    const struct child child = run_child(body, context);
    if (child.signal != SIGKILL)
        die("%s", describe_child(child));
}

void open_undrained(const char *settings)
{
    open_spooled(text_of("mode=loop %s", settings));
}

struct order {
    const char *settings;
    long lines;
};

static int log_and_die(void *context)
{
    const struct order *const order = context;
    open_undrained(order->settings);
    log_series(0, 0, order->lines);
    kill_self();
}

const char *leave_spool(const char *settings, long lines)
{
    run_victim(log_and_die, &(struct order){settings, lines});
    const struct lines files = files_in(spool_dir());
    MUST(files.count > 0);
    return files.at[files.count - 1];
}

static const char *fatal_step;

static void kill_at_fatal_step(const char *step)
{
    if (strcmp(step, fatal_step) == 0)
        kill_self();
}

void kill_at(const char *step)
{
    fatal_step = step;
    xl_hooks.step = kill_at_fatal_step;
}
