/* The flusher stops in the middle of a pass, and goes on while a takeover is under way. */
#include "buffer/store.h"
#include "log/log.h"
#include "os/hooks.h"
#include "signals/checks.h"

enum { IN_PAGES, IN_SLOTS };

struct schedule {
    const char *pause_at;   /* a step of the flusher */
    const char *release_at; /* a step of the takeover */
    bool may_repeat;
    struct fixture *fixture;
    struct child child;
};

static const struct schedule *schedule;
static atomic_bool may_begin_pass, paused, released, went_on;

static void step_of_the_flusher(const char *step)
{
    if (strcmp(step, "drain: acquired") == 0) {
        MUST(EVENTUALLY(may_begin_pass));
    } else if (!paused && strcmp(step, schedule->pause_at) == 0) {
        may_begin_pass = false;
        paused = true;
        MUST(EVENTUALLY(released));
    } else if (released && strcmp(step, "drain: releasing") == 0) {
        went_on = true;
    }
}

static void step_of_the_takeover(const char *step)
{
    if (released || strcmp(step, schedule->release_at) != 0)
        return;
    released = true;
    MUST(EVENTUALLY(went_on));
    /* This reuses a slot, if the flusher has freed one. */
    log_next_emergency(schedule->fixture, IN_SLOTS);
}

static void follow_the_schedule(const char *step)
{
    if (gettid() != getpid())
        step_of_the_flusher(step);
    else if (xl_owner_is(XL_TAKEOVER))
        step_of_the_takeover(step);
}

static void log_in_slots_and_pages(struct fixture *fixture, long lines_in_pages)
{
    for (int i = 0; i < 4; i++)
        log_next_emergency(fixture, IN_SLOTS);
    log_next(fixture, IN_PAGES, lines_in_pages);
}

static void flush_and_check_for_leaks(void)
{
    MUST(crosslog_flush(-1) == 0);
    /* With the drain held, no page or slot is halfway to being free. */
    MUST(xl_owner_acquire(XL_URGENT, XL_NEVER));
    const struct xl_store *const store = xl_log.store;
    MUST(xl_pool_available(store) == store->grown);
    for (uint32_t slot = 0; slot < XL_SLOTS; slot++)
        MUST(xl_slot_claim() == slot);
    for (uint32_t slot = 0; slot < XL_SLOTS; slot++)
        xl_slot_cancel(slot);
    xl_owner_release(XL_PRIMARY);
}

static int take_over_from_the_flusher(void *context)
{
    enum { SEVERAL_PAGES = 400 };
    schedule = context;
    struct fixture *const fixture = schedule->fixture;
    xl_hooks.step = follow_the_schedule;
    open_fixture(fixture, "");
    log_in_slots_and_pages(fixture, SEVERAL_PAGES);
    may_begin_pass = true;
    MUST(EVENTUALLY(paused));

    log_in_slots_and_pages(fixture, 10);
    snapshot_returned(fixture);
    crosslog_emergency_flush();
    /* The flusher has not begun another pass, which could make up for missing lines. */
    MUST(went_on && is_kept(tally_fixture(fixture)));
    fixture->has_snapshot = false;

    may_begin_pass = true;
    flush_and_check_for_leaks();
    log_in_slots_and_pages(fixture, SEVERAL_PAGES);
    flush_and_check_for_leaks();
    return crosslog_close();
}

/* Side by side, since each waits about a second for the flusher before it takes over. */
static void expect_no_harm(struct schedule *schedules, size_t count)
{
    for (struct schedule *each = schedules; each < schedules + count; each++) {
        each->fixture = make_fixture(BACKGROUND);
        each->child = start_child(take_over_from_the_flusher, each);
    }
    for (struct schedule *each = schedules; each < schedules + count; each++) {
        const struct child child = finish_child(each->child);
        const struct tally tally = tally_fixture(each->fixture);
        cr_expect(child.code == 0 && (each->may_repeat ? is_kept(tally) : is_complete(tally)),
                  "paused at \"%s\", released at \"%s\": %s\n%s", each->pause_at, each->release_at,
                  describe_child(child), describe_tally(tally));
    }
}

Test(signals, a_holder_frees_nothing_that_a_takeover_is_reading)
{
    struct schedule schedules[] = {
        {.pause_at = "commit: page unlinked", .release_at = "drain: gathered"},
        {.pause_at = "commit: slot unlinked", .release_at = "drain: gathered"},
    };
    expect_no_harm(schedules, COUNT_OF(schedules));
}

Test(signals, a_holder_that_goes_on_during_a_takeover_loses_and_tears_no_line)
{
    const char *const pauses[] = {"drain: encoded", "drain: sealed", "sink: before write",
                                  "sink: after write", "commit: written"};
    const char *const releases[] = {"drain: gathered", "drain: staged", "sink: before write"};
    struct schedule schedules[COUNT_OF(pauses) * COUNT_OF(releases)];
    for (size_t i = 0; i < COUNT_OF(schedules); i++) {
        const char *const pause_at = pauses[i / COUNT_OF(releases)];
        schedules[i] = (struct schedule){
            .pause_at = pause_at,
            .release_at = releases[i % COUNT_OF(releases)],
            /* There the lines are in the sink's buffer, and not yet staged in their pages. */
            .may_repeat = strcmp(pause_at, "drain: sealed") == 0,
        };
    }
    expect_no_harm(schedules, COUNT_OF(schedules));
}

Test(signals, a_write_that_both_sides_account_for_covers_no_later_line)
{
    struct schedule schedules[] = {
        {.pause_at = "sink: after write", .release_at = "sink: write claimed"},
        {.pause_at = "sink: counted", .release_at = "sink: write claimed"},
    };
    expect_no_harm(schedules, COUNT_OF(schedules));
}
