/* The rescue hand and the witness, driven as the drain drives them. */
#include <unistd.h>

#include "os/hooks.h"
#include "os/time.h"
#include "sink/sinks.h"
#include "sinks/helpers.h"

static void add_sink(const char *text)
{
    static struct xl_settings settings;
    xl_settings_init(&settings);
    assert_ok(xl_settings_parse(&settings, text_of("file=%s format=raw %s", log_path(), text)));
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

static void seal_and_write(enum xl_role role)
{
    struct xl_wait wait;
    xl_sinks_seal(role);
    MUST(xl_sinks_write(role, role == XL_TAKEOVER ? XL_IN_HANDLER : XL_IN_CALLER, &wait) ==
         XL_SENT);
}

static const char *rescue_step;

static void rescue_at_step(const char *step)
{
    if (strcmp(step, rescue_step) != 0)
        return;
    remove_hooks();
    put(XL_TAKEOVER, "rescued");
    seal_and_write(XL_TAKEOVER);
}

Test(sink_rescue, a_holder_that_is_interrupted_and_resumes_repeats_nothing)
{
    static const char *const steps[] = {"sink: checking", "sink: before write", "sink: after write",
                                        "sink: marked sent"};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        unlink(log_path());
        xl_counters_reset();
        add_sink("");
        /* The same text twice, so that the file's end alone cannot tell whether it was written. */
        put(XL_PRIMARY, "same");
        seal_and_write(XL_PRIMARY);
        xl_sinks_recheck();
        rescue_step = steps[i];
        xl_hooks.step = rescue_at_step;
        put(XL_PRIMARY, "same");
        seal_and_write(XL_PRIMARY);
        put(XL_PRIMARY, "later");
        seal_and_write(XL_PRIMARY);
        xl_sinks_close();
        const char *const text = read_file(log_path(), NULL);
        cr_assert_str_eq(text, "same\nsame\nrescued\nlater\n", "at %s: %s", steps[i], text);
        cr_assert_eq(xl_counted(XL_WRITTEN), 4);
    }
}

Test(sink_rescue, lines_that_were_not_sealed_are_left_to_the_rescuer)
{
    add_sink("");
    put(XL_PRIMARY, "line");
    put(XL_TAKEOVER, "line");
    seal_and_write(XL_TAKEOVER);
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

static char witnessed[128];

static void note_write(unsigned sink, int fd, uint64_t lines_sent, size_t lead)
{
    const size_t used = strlen(witnessed);
    snprintf(witnessed + used, sizeof witnessed - used, "sink %u at %ld sent %ld lead %zu; ", sink,
             (long)lseek(fd, 0, SEEK_END), (long)lines_sent, lead);
}

Test(sink_batches, the_witness_hears_where_each_part_of_a_batch_starts)
{
    write_file(log_path(), "torn");
    add_sink("rotate=128");
    xl_sinks_set_witness((struct xl_witness){.before_write = note_write});
    xl_sinks_put_notice(XL_PRIMARY, CROSSLOG_LEVEL_WARN, XL_SPAN("note"));
    for (int i = 0; i < 3; i++)
        put(XL_PRIMARY, padding(50));
    seal_and_write(XL_PRIMARY);
    xl_sinks_close();
    cr_assert_str_eq(witnessed, "sink 0 at 4 sent 0 lead 6; sink 0 at 112 sent 2 lead 0; "
                                "sink 0 at 0 sent 2 lead 0; ");
}

static size_t match_the_file(unsigned sink, int fd, struct xl_span line)
{
    (void)sink;
    (void)fd;
    static size_t left = sizeof "one\ntw" - 1;
    const size_t had = XL_MIN(left, line.size);
    left -= had;
    return had;
}

Test(sink_batches, what_the_witness_finds_in_the_file_is_left_out)
{
    write_file(log_path(), "one\ntw");
    add_sink("");
    xl_sinks_set_witness((struct xl_witness){.already_written = match_the_file});
    put(XL_PRIMARY, "one");
    put(XL_PRIMARY, "two");
    put(XL_PRIMARY, "three");
    seal_and_write(XL_PRIMARY);
    xl_sinks_close();
    cr_assert_str_eq(read_file(log_path(), NULL), "one\ntwo\nthree\n");
    cr_assert_eq(xl_counted(XL_WRITTEN), 3);
}
