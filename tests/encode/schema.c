/* The settings that make lines look as a collector or a parser already expects. */
#include <errno.h>
#include <stdlib.h>

#include "encode/rig.h"
#include "settings/parsing.h"

static const struct {
    const char *format, *time, *later; /* at RIG_TIME, and 100,100,100 ns after it */
} times[] = {
    {"us", RIG_TIME, "2026-12-25T04:07:59.882556Z"},
    {"s", "2026-12-25T04:07:59Z", "2026-12-25T04:07:59Z"},
    {"MS", "2026-12-25T04:07:59.782Z", "2026-12-25T04:07:59.882Z"},
    {"ns", "2026-12-25T04:07:59.782456789Z", "2026-12-25T04:07:59.882556889Z"},
    {"epoch", "1798171679.782456", "1798171679.882556"},
    {"epoch_s", "1798171679", "1798171679"},
    {"epoch-ms", "1798171679782", "1798171679882"},
    {"epoch_us", "1798171679782456", "1798171679882556"},
    {"epoch_ns", "1798171679782456789", "1798171679882556889"},
    {"'%d %b %Y %T.%3N'", "25 Dec 2026 04:07:59.782", "25 Dec 2026 04:07:59.882"},
    {"'%f|%T%:z'", "782456|04:07:59+00:00", "882556|04:07:59+00:00"},
};

/* The second line of each pair comes from the encoder's cache, where there is one. */
Test(schema, time_formats_in_each_place)
{
    static const struct {
        const char *settings, *before, *after;
    } places[] = {
        {"pattern={time}>{message}", "", ">hello"},
        {"pattern={message}<{time}", "hello<", ""},
        {"format=json", "{\"time\":",
         ",\"level\":\"info\",\"thread\":\"worker-3\",\"logger\":\"net\",\"msg\":\"hello\"}"},
    };
    for (size_t i = 0; i < COUNT_OF(times) * COUNT_OF(places); i++) {
        const size_t t = i / COUNT_OF(places);
        const size_t p = i % COUNT_OF(places);
        const char *const quote = p == 2 && !strstr(times[t].format, "epoch") ? "\"" : "";
        struct rig *const rig =
            open_rig(text_of("%s time_format=%s", places[p].settings, times[t].format));
        rig->source.serial = rig->source.logger_serial = rig->origin.serial = 1;
        for (int round = 0; round < 2; round++, rig->line.wall += 100100100)
            cr_assert_str_eq(encode(rig), text_of("%s%s%s%s%s", places[p].before, quote,
                                                  round ? times[t].later : times[t].time, quote,
                                                  places[p].after));
    }
}

Test(schema, a_time_format_follows_the_zone)
{
    setenv("TZ", "CET-1", 1);
    cr_assert_str_eq(encode(open_rig("pattern={time}{message} time=local time_format=ms")),
                     "2026-12-25T05:07:59.782+01:00hello");
    cr_assert_str_eq(encode(open_rig("pattern={time}{message} time=local time_format=epoch_s")),
                     "1798171679hello");
}

Test(schema, a_time_layout_that_cannot_work_is_refused)
{
    static const char *const layouts[] = {"millis", "%Q", "%T%", "%3N%6N", "%2N", "%T\\\"", "%T\n"};
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        assert_contains(complaint_about(text_of("time_format='%s'", layouts[i])), "%F %T.%3N");
    assert_contains(complaint_about(text_of("time_format=%%T%s", padding(62))), "63 bytes");
    assert_contains(complaint_about("time=epoch"), "time_format=epoch");
}

Test(schema, a_pattern_shows_the_threads_id)
{
    cr_assert_str_eq(encode(open_rig("pattern='{pid}/{tid} {thread} {message}'")),
                     "1234/1237 worker-3 hello");
}

Test(schema, json_keys_are_renamed_and_stay_unique)
{
    struct rig *const rig = open_rig("format=json source=on pid=on time_format=epoch_s "
                                     "json.time=@timestamp json.level=log.level "
                                     "JSON.Thread=t json.logger=log.logger json.message=message "
                                     "json.pid=p json.file=f json.line=l "
                                     "json.function=fn");
    rig->source.logger = XL_SPAN("");
    rig->line.fields = STORED(crosslog_int("@timestamp", 1), crosslog_int("log.logger", 2),
                              crosslog_int("message", 3), crosslog_int("msg", 4),
                              crosslog_int("time", 5), crosslog_int("logger", 6));
    cr_assert_str_eq(
        encode(rig),
        "{\"@timestamp\":1798171679,\"log.level\":\"info\",\"t\":\"worker-3\","
        "\"message\":\"hello\",\"p\":1234,\"f\":\"src/net.c\",\"l\":42,\"fn\":\"serve\","
        "\"@timestamp_2\":1,\"log.logger_2\":2,\"message_2\":3,\"msg\":4,\"time\":5,\"logger\":6}");
}

Test(schema, json_keys_that_cannot_work_are_refused)
{
    assert_contains(complaint_about("format=json json.host=h"), "none of JSON's own keys");
    assert_contains(complaint_about("format=json json.msg=level"),
                    "json.level and json.msg are both");
    assert_contains(complaint_about("format=json json.msg='a\"b'"), "no double quote");
    assert_contains(complaint_about("json.msg=message"), "only with format=json");
    setenv("CROSSLOG", "format=text", 1);
    cr_assert_eq(parsed("format=json json.msg=message")->sink.format, XL_FORMAT_TEXT);
}
