/* The sinks in both roles, and what they note in a journal, driven as the drain drives them. */
#include <unistd.h>

#include "buffer/thread.h"
#include "os/hooks.h"
#include "os/time.h"
#include "sink/resume.h"
#include "sink/sinks.h"
#include "sinks/helpers.h"

static void add_sink(const char *text)
{
    static struct xl_settings settings;
    xl_settings_init(&settings);
    assert_ok(xl_settings_parse(&settings, text_of("file=%s format=raw %s", log_path(), text)));
    MUST(xl_owner_is(XL_PRIMARY) || xl_owner_acquire(XL_NORMAL, XL_NEVER));
    assert_ok(xl_sinks_add(&settings.sink, &settings, (struct xl_callback){0}));
}

static bool put_at(enum xl_role role, const char *text, int64_t wall)
{
    char body[64 + XL_READ_SLACK] = {0};
    memcpy(body, text, strlen(text) + 1);
    const struct xl_span none = {body, 0};
    const struct xl_source source = {
        .level = CROSSLOG_LEVEL_INFO, .logger = none, .file = none, .function = none};
    const struct xl_origin origin = {.name = none, .context = none};
    const struct xl_line line = {.wall = wall,
                                 .source = &source,
                                 .origin = &origin,
                                 .body = xl_span_of(body),
                                 .fields = none};
    return xl_sinks_put(role, &line);
}

static void put(enum xl_role role, const char *text)
{
    put_at(role, text, xl_wall());
}

static struct xl_spool_header header;
static struct xl_journal journal = {.header = &header};

/* The holder goes on after a takeover, as its next pass would. */
static void write_sealed(enum xl_role role)
{
    struct xl_outcome outcome;
    do {
        MUST(role == XL_TAKEOVER || xl_owner_begin_pass());
        xl_sinks_write(role, &journal, &outcome);
    } while (!xl_owner_may_proceed(role));
    MUST(outcome.progress == XL_SENT);
}

static void seal_and_write(enum xl_role role)
{
    xl_sinks_seal(role, false);
    write_sealed(role);
}

static void take_over_with(const char *text)
{
    const unsigned context = xl_context_enter(XL_IN_HANDLER);
    MUST(xl_owner_take_over(XL_AT_ONCE));
    put(XL_TAKEOVER, text);
    seal_and_write(XL_TAKEOVER);
    xl_owner_release(XL_TAKEOVER);
    xl_context_set(context);
}

static const char *takeover_step;

static void take_over_at_step(const char *step)
{
    if (strcmp(step, takeover_step) != 0)
        return;
    remove_hooks();
    take_over_with("urgent");
}

Test(sink_takeover, a_holder_that_is_interrupted_and_resumes_repeats_nothing)
{
    static const char *const steps[] = {"sink: checking", "sink: before write", "sink: after write",
                                        "sink: marked sent"};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        unlink(log_path());
        for (size_t counter = 0; counter < XL_COUNTERS; counter++)
            xl_counters[counter] = 0;
        add_sink("");
        /* The same text twice, so that the file's end alone cannot tell whether it was written. */
        put(XL_PRIMARY, "same");
        seal_and_write(XL_PRIMARY);
        xl_sinks_ask(XL_RECHECK);
        takeover_step = steps[i];
        xl_hooks.step = take_over_at_step;
        put(XL_PRIMARY, "same");
        seal_and_write(XL_PRIMARY);
        put(XL_PRIMARY, "later");
        seal_and_write(XL_PRIMARY);
        xl_sinks_close();
        const char *const text = read_file(log_path(), NULL);
        cr_assert_str_eq(text, "same\nsame\nurgent\nlater\n", "at %s: %s", steps[i], text);
        cr_assert_eq(xl_counted(XL_WRITTEN), 4);
    }
}

Test(sink_takeover, lines_that_were_not_sealed_are_left_to_the_takeover)
{
    add_sink("");
    put(XL_PRIMARY, "line");
    take_over_with("line");
    xl_sinks_discard(XL_PRIMARY);
    seal_and_write(XL_PRIMARY);
    xl_sinks_close();
    cr_assert_str_eq(read_file(log_path(), NULL), "line\n");
}

Test(sink_batches, one_that_spans_midnight_is_split_there)
{
    const int64_t midnight = 20000 * 86400L * XL_SECOND;
    add_sink("every=daily");
    put_at(XL_PRIMARY, "evening", midnight - 2);
    seal_and_write(XL_PRIMARY);
    cr_assert_not(put_at(XL_PRIMARY, "night", midnight - 1));
    cr_assert(put_at(XL_PRIMARY, "morning", midnight));
    seal_and_write(XL_PRIMARY);
    put_at(XL_PRIMARY, "straggler", midnight - 1);
    seal_and_write(XL_PRIMARY);
    xl_sinks_close();
    const struct lines files = log_files();
    cr_assert_eq(files.count, 2);
    cr_assert_str_eq(read_file(files.at[0], NULL), "evening\nnight\n");
    cr_assert_str_eq(read_file(files.at[1], NULL), "morning\nstraggler\n");
}

static char places[128];

static void list_place(const char *step)
{
    if (strcmp(step, "sink: before write") != 0)
        return;
    const struct xl_spool_place *const place = xl_journal_place(&journal, 0);
    const size_t used = strlen(places);
    snprintf(places + used, sizeof places - used, "line %u at %ld; ", place->lines,
             (long)place->offset);
}

/* The first line follows the torn one's newline, and the notice. */
Test(sink_batches, the_journal_says_where_each_part_of_a_batch_starts)
{
    write_file(log_path(), "torn");
    add_sink("rotate=160");
    xl_count(XL_LOST_OVERFLOW, 1);
    xl_sinks_report_loss(XL_LOST_OVERFLOW, 1);
    for (int i = 0; i < 3; i++)
        put(XL_PRIMARY, padding(50));
    xl_hooks.step = list_place;
    seal_and_write(XL_PRIMARY);
    xl_sinks_close();
    const char *const archive = read_file(log_files().at[0], NULL);
    cr_assert_str_eq(
        places, text_of("line 0 at %td; line 2 at 0; ", strstr(archive, padding(50)) - archive));
}

Test(sink_batches, a_resumed_one_leaves_out_what_the_file_has)
{
    write_file(log_path(), "one\ntw");
    add_sink("");
    xl_sinks_note_places(&journal, false);
    struct xl_spool_place start = *xl_journal_place(&journal, 0);
    start.offset = 0;
    xl_journal_set_place(&journal, 0, &start);

    struct xl_resume resume = {0};
    xl_resume_begin(&resume, &journal, true);
    put(XL_PRIMARY, "one");
    put(XL_PRIMARY, "two");
    put(XL_PRIMARY, "three");
    xl_sinks_seal(XL_PRIMARY, true);
    xl_resume_skip(&resume, &journal);
    write_sealed(XL_PRIMARY);
    cr_assert(xl_resume_check(&resume, &journal, true) && !header.may_repeat);
    xl_sinks_close();
    cr_assert_str_eq(read_file(log_path(), NULL), "one\ntwo\nthree\n");
    cr_assert_eq(xl_counted(XL_WRITTEN), 3);
}
