/* What all formats share: messages from plans, the cache of frames, and the room. */
#include "support/support.h"

#include <limits.h>

#include "encode/rig.h"
#include "text/reference.h"
#include "text/sample.h"

Test(encoder, a_message_is_snprintf_then_cut_then_escaped)
{
    struct rig *const rigs[] = {open_rig("format=raw max_line=64"), open_rig("format=raw")};
    struct rig *const json = open_rig("format=json");
    uint64_t state = 6;
    for (int round = 0; round < 30000; round++) {
        const struct sample sample = random_sample(random_next(&state), &state);
        char text[SAMPLE_SIZE];
        static char expected[6 * SAMPLE_SIZE];
        const struct xl_span printed = print_sample(text, &sample);

        struct rig *const rig = rigs[round % 2];
        rig->source.plan = capture_sample(&sample, &rig->line.body);
        reference_message(expected, printed, round % 2 ? SAMPLE_SIZE : 64, AS_TEXT);
        if (strcmp(encode(rig), expected) != 0)
            cr_assert_fail("\"%s\" gave \"%s\", not \"%s\"", sample.format, rig->out, expected);

        json->line = rig->line;
        json_t *const object = parse_json(encode(json));
        const size_t size = reference_message(expected, printed, SAMPLE_SIZE, AS_PARSED).size;
        MUST(json_string_length(json_object_get(object, "msg")) == size);
        MUST(memcmp(json_string_value(json_object_get(object, "msg")), expected, size) == 0);
        json_decref(object);
    }
}

Test(encoder, a_character_may_span_pieces_of_a_format)
{
    struct rig *const rig = open_rig("format=raw");
    const struct sample sample = {"\xe6%s%c \xc2%s", {(long)"\x97", 0xa5, (long)"\x85"}, {0}};
    rig->source.plan = capture_sample(&sample, &rig->line.body);
    cr_assert_str_eq(encode(rig), "日 \\u0085");
}

Test(encoder, huge_widths_stay_within_max_line)
{
    struct rig *const rig = open_rig("format=raw max_line=64");
    const struct sample sample = {
        "%0*d%s%.*f%*s", {INT_MAX, 1, (long)padding(4000), INT_MAX, INT_MIN, (long)""}, {1e308}};
    rig->source.plan = capture_sample(&sample, &rig->line.body);
    cr_assert_str_eq(encode(rig), text_of("%064d...[cut]", 0));
}

/* Many more sources and origins than the cache has slots, under a clock that also steps back. */
static void compare_cached_with_fresh(const char *settings)
{
    struct rig *const cached = open_rig(settings);
    struct rig *const fresh = open_rig(settings);
    const struct xl_span fields[] = {
        {0}, STORED(crosslog_int("id", 1)), STORED(crosslog_str("long", padding(490)))};
    uint64_t state = 7;
    for (int round = 0; round < 10000; round++) {
        const size_t variety = round % 100 < 80 ? 3 : 200;
        const size_t source = random_below(&state, variety);
        /* Origins that are 31 apart are one thread with different contexts. */
        const size_t origin = random_below(&state, variety) + 31 * random_below(&state, 2);
        fresh->source.level = (enum crosslog_level)(source % CROSSLOG_LEVEL_OFF);
        fresh->source.logger = xl_span_of(padding(source));
        fresh->origin.name = xl_span_of(padding(origin % 31));
        fresh->origin.context = fields[origin % COUNT_OF(fields)];
        fresh->line.fields = fields[random_below(&state, COUNT_OF(fields))];
        fresh->line.wall += (int64_t)random_below(&state, 50000000) - 20000000;

        cached->source = fresh->source;
        cached->origin = fresh->origin;
        cached->source.serial = cached->source.logger_serial = source;
        cached->origin.serial = origin;
        cached->origin.thread_serial = origin ? origin % 31 + 1 : 0;
        cached->line.fields = fresh->line.fields;
        cached->line.wall = fresh->line.wall;
        if (strcmp(encode(cached), encode(fresh)) != 0)
            cr_assert_fail("%s is not %s", cached->out, fresh->out);
    }
}

Test(encoder, the_cache_changes_nothing)
{
    compare_cached_with_fresh("time=local color=always");
    compare_cached_with_fresh(text_of("format=json source=on field.a=%s", padding(200)));
    compare_cached_with_fresh("pattern='<{fields}> {logger} {message} {thread} {time}'");
}

Test(encoder, sources_with_no_serial_are_told_apart)
{
    struct rig *const rig = open_rig("pattern='{level}|{logger}|{file}|{message}'");
    rig->origin.serial = 1;
    rig->source = (struct xl_source){.level = CROSSLOG_LEVEL_INFO};
    cr_assert_str_eq(encode(rig), "INFO|||hello");
    rig->source.level = CROSSLOG_LEVEL_WARN;
    cr_assert_str_eq(encode(rig), "WARN|||hello");
    rig->source.logger = XL_SPAN("net");
    cr_assert_str_eq(encode(rig), "WARN|net||hello");
    rig->source = (struct xl_source){.level = CROSSLOG_LEVEL_WARN, .file = XL_SPAN("a.c")};
    cr_assert_str_eq(encode(rig), "WARN||a.c|hello");
}

Test(encoder, a_reset_forgets_the_cache)
{
    struct rig *const rig = open_rig("pattern='{thread} {message}'");
    rig->source.serial = rig->source.logger_serial = rig->origin.serial = 1;
    encode(rig);
    rig->origin.name = XL_SPAN("other");
    cr_assert_str_eq(encode(rig), "worker-3 hello");
    xl_encoder_reset(rig->encoder);
    cr_assert_str_eq(encode(rig), "other hello");
}

static struct xl_span repeated(struct crosslog_field field, size_t room)
{
    const size_t count = room / STORED(field).size;
    struct crosslog_field *const list = lasting((count + 1) * sizeof *list);
    for (size_t i = 0; i < count; i++)
        list[i] = field;
    return stored(list);
}

Test(encoder, the_longest_lines_fit_the_room)
{
    char *const controls = memset(lasting(4097), '\x01', 4096);
    const struct crosslog_field fields[] = {crosslog_errno("", 84), crosslog_str("", NULL),
                                            crosslog_strn(controls + 4096 - 255, controls, 250)};
    for (size_t i = 0; i < 2 * COUNT_OF(fields); i++) {
        struct rig *const rig =
            open_rig(text_of("format=%s source=on pid=on max_line=4K", i % 2 ? "json" : "text"));
        rig->source.logger = rig->source.file = rig->source.function =
            (struct xl_span){controls, 255};
        rig->origin.name = (struct xl_span){controls, XL_THREAD_NAME_MAX};
        rig->origin.context = repeated(fields[i / 2], XL_CONTEXT_MAX);
        rig->line.fields = repeated(fields[i / 2], 4096);
        rig->line.body = (struct xl_span){controls, 4096};
        cr_assert_gt(strlen(encode(rig)), 4 * 4096);
    }
}
