/* Lines that are cut to what a collector takes. */
#include "encode/cut.h"
#include "encode/rig.h"
#include "support/support.h"
#include "text/escape.h"

static struct xl_span repeated(const char *piece, size_t count)
{
    char *const text = lasting(count * strlen(piece) + XL_READ_SLACK);
    char *end = text;
    while (count-- > 0)
        end = stpcpy(end, piece);
    return xl_span_between(text, end);
}

static const char *encode_within(struct rig *rig, size_t limit)
{
    char *const end = xl_encode_within(rig->encoder, &rig->line, rig->out, limit) - 1;
    const struct xl_span line = xl_span_between(rig->out, end);
    cr_assert(line.size <= limit && *end == '\n');
    cr_assert_eq(xl_escape_span(line, XL_ESCAPE_TEXT), line.size, "a character is broken");
    *end = '\0';
    return rig->out;
}

Test(cut, a_line_that_just_fits_stays_whole)
{
    struct rig *const rig = open_rig("format=raw");
    rig->line.body = repeated("x", 200);
    cr_assert_str_eq(encode_within(rig, 200), rig->line.body.data);
    cr_assert_str_eq(encode_within(rig, 199), text_of("%.191s...[cut]", rig->line.body.data));
}

Test(cut, text_loses_its_message_first_and_keeps_characters_and_escapes_whole)
{
    struct rig *const rig = open_rig("");
    struct rig *const swapped = open_rig("pattern='{fields} <{message}> {level}'");
    rig->line.fields = swapped->line.fields = STORED(crosslog_int("port", 443));
    rig->line.body = repeated("日", 500);
    swapped->line.body = repeated("\1", 500);
    for (size_t limit = 300; limit < 308; limit++) {
        assert_contains(encode_within(rig, limit), "日...[cut] port=443");
        cr_assert_gt(strlen(rig->out), limit - 3);
        assert_contains(encode_within(swapped, limit), "port=443 <\\x01");
        assert_contains(swapped->out, "\\x01...[cut]> INFO");
    }
}

Test(cut, a_long_field_does_not_cost_a_short_message)
{
    struct rig *const text = open_rig("");
    struct rig *const json = open_rig("format=json");
    text->line.fields = json->line.fields =
        STORED(crosslog_str("body", repeated("x", 900).data), crosslog_int("port", 443));
    assert_contains(encode_within(text, 400), "hello body=xxx");
    cr_assert_str_eq(text->out + 391, "x...[cut]");
    assert_contains(encode_within(json, 400), "\"hello\",\"body\":\"xxx");
    assert_contains(json->out, "x...[cut]\",\"port\":443}");
}

Test(cut, json_stays_valid_at_every_limit)
{
    struct rig *const rig = open_rig("format=json");
    rig->line.body = repeated("日\"\\\1", 60);
    rig->line.fields = STORED(crosslog_str("a\":", repeated("\\", 150).data),
                              crosslog_double("took", 0.5), crosslog_str("last", "kept"));
    for (size_t limit = XL_LEAST_CUT + 3; limit < 1200; limit++) {
        json_t *const object = parse_json(encode_within(rig, limit));
        assert_contains(rig->out, "...[cut]");
        const bool lost_members = json_object_get(object, "...[cut]");
        cr_assert_neq(lost_members, json_object_get(object, "last") != NULL);
        cr_assert(limit < 300 || (!lost_members && strlen(rig->out) > limit - 16), "%s", rig->out);
        json_decref(object);
    }
}

Test(cut, a_recovered_line_for_the_journal_keeps_its_priority_and_its_form)
{
    struct rig *const rig = open_rig_for("max_frame=480", (struct xl_destination){.journal = true});
    const char *const line = text_of("<4>{\"msg\":\"%0900d\",\"port\":443}\n", 0);
    *xl_encoder_load(rig->encoder, xl_span_of(line), rig->out, 4096) = '\0';
    cr_assert_str_eq(rig->out, text_of("<4>{\"msg\":\"%0448d...[cut]\",\"port\":443}\n", 0));
}
