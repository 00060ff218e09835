/* What the parser takes, and what it makes of it. */
#include <inttypes.h>

#include "os/time.h"
#include "parsing.h"
#include "settings/parser.h"

Test(settings, nothing_gives_the_defaults)
{
    const char *const nothing[] = {NULL, "", " ,\r\n", "\ufeff", "# level=debug", "''"};
    for (size_t i = 0; i < COUNT_OF(nothing); i++) {
        const struct xl_settings *const settings = parsed(nothing[i]);
        cr_assert(settings->sink.target == XL_TARGET_UNSET && settings->rule_count == 0);
        cr_assert(settings->mode == XL_MODE_AUTO && settings->io == XL_IO_WRITEV);
        cr_assert(settings->flush == 50 * XL_MS);
        cr_assert(settings->memory == 4194304 && settings->max_line == 65536);
        cr_assert(settings->sink.keep == XL_KEEP_ALL && settings->sink.syslog.facility == 1);
        cr_assert(settings->sink.sync_level == CROSSLOG_LEVEL_OFF);
        cr_assert_str_eq(settings->name, program_invocation_short_name);
        cr_assert_str_eq(settings->env, "CROSSLOG");
    }
}

Test(settings, every_key_reaches_its_member)
{
    const struct xl_settings *const settings =
        parsed("file=app.log level=warn level.net=trace loggers=net,-net.tls pattern={message} "
               "color=never time=local source=on pid=on field.app=shop rotate=3M every=hourly "
               "keep=7 file_mode=0640 sync=error facility=local3 syslog=tcp:localhost:601 "
               "mode=loop io=uring overflow=drop flush=2s memory=8K max_line=100 clock=system "
               "spool=spools name=shop env=SHOP_LOG");
    const struct xl_sink_settings *const sink = &settings->sink;
    cr_assert(sink->target == XL_TARGET_PATH && sink->level == XL_LEVEL_INHERIT);
    cr_assert_str_eq(sink->path, "app.log");
    cr_assert(level_of(settings, "") == CROSSLOG_LEVEL_WARN);
    cr_assert(level_of(settings, "net") == CROSSLOG_LEVEL_TRACE);
    cr_assert_str_eq(sink->loggers, "net -net.tls");
    cr_assert_str_eq(sink->pattern, "{message}");
    cr_assert(sink->color == XL_COLOR_NEVER && sink->time == XL_TIME_LOCAL);
    cr_assert(sink->source && sink->pid && settings->field_count == 1);
    cr_assert_str_eq(settings->fields[0].key, "app");
    cr_assert_str_eq(settings->fields[0].value, "shop");
    cr_assert(sink->rotate == 3145728 && sink->every == XL_PERIOD_HOURLY && sink->keep == 7);
    cr_assert(sink->file_mode == 0640 && sink->sync_level == CROSSLOG_LEVEL_ERROR);
    cr_assert(sink->syslog.transport == XL_SYSLOG_TCP && sink->syslog.facility == 19);
    cr_assert(settings->mode == XL_MODE_LOOP && settings->io == XL_IO_URING);
    cr_assert(settings->overflow == XL_OVERFLOW_DROP && settings->clock == XL_CLOCK_SYSTEM);
    cr_assert(settings->flush == 2 * XL_SECOND);
    cr_assert(settings->memory == 8192 && settings->max_line == 100);
    cr_assert_str_eq(settings->spool.path, "spools");
    cr_assert_str_eq(settings->name, "shop");
    cr_assert_str_eq(settings->env, "SHOP_LOG");
    cr_assert(parsed("format=raw")->sink.format == XL_FORMAT_RAW);
}

Test(settings, many_ways_to_type_the_same_thing)
{
    static const char *const ways[] = {
        "file=App.log level=warn max_line=4K flush=50ms",
        "FILE=App.log LEVEL=WARNING Max-Line=4kb Flush=50MS",
        "file = App.log\tlevel =warn max_line= 4KiB flush  =  0.05s",
        ",file=App.log,,level=warn, max_line=4096 ,flush=.05s,",
        "file=App.log;level=warn; max_line=4096B;flush=50000us;",
        "\ufefffile=App.log\r\nlevel=warn\r\nmax_line=4 KB\r\nflush=50 ms\r\n",
        "file='App.log' level=\"warn\" max_line='4 K' flush=\" 50ms \"",
        "file=\u201cApp.log\u201d\u00a0level=\u2018warn\u2019 max_line=4Ki flush=50msec",
        "\"file=App.log level=warn max_line=4k flush=50ms\"",
        "# the log\nfile=App.log # here\nlevel=warn\nmax_line=4K # small\nflush=50ms",
        "file=old.log level=trace flush=1h file=App.log level=warn max_line=4K flush=50ms",
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const struct xl_settings *const settings = parsed(ways[i]);
        cr_assert_str_eq(settings->sink.path, "App.log", "%s", ways[i]);
        cr_assert(settings->rule_count == 1 && level_of(settings, "") == CROSSLOG_LEVEL_WARN);
        cr_assert(settings->max_line == 4096 && settings->flush == 50 * XL_MS, "%s", ways[i]);
    }
}

Test(settings, values_keep_their_bytes)
{
    static const char *const cases[][2] = {
        {"field.x=a=b", "a=b"},
        {"field.x=a;b", "a;b"},
        {"field.x=#1", "#1"},
        {"field.x=it's", "it's"},
        {"field.x='a, b=c'", "a, b=c"},
        {"field.x='say \"hi\"'", "say \"hi\""},
        {"field.x='it\\'s'", "it's"},
        {"field.x='a\\\\'", "a\\"},
        {"field.x='C:\\new'", "C:\\new"},
        {"field.x=\u65e5\u5fd7", "\u65e5\u5fd7"},
        {"field.x=''", ""},
        {"field.x= level=info", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_str_eq(parsed(cases[i][0])->fields[0].value, cases[i][1], "%s", cases[i][0]);
}

Test(settings, any_text_survives_quoting)
{
    static const char alphabet[] = "ab =,;#'\"\\\n\xe2\x80\x9d";
    struct xl_settings *const settings = defaults();
    uint64_t seed = 2;
    for (int round = 0; round < 3000; round++) {
        const char quote = random_below(&seed, 2) ? '"' : '\'';
        char value[16] = "";
        char escaped[32] = "";
        for (size_t i = 0, at = 0, size = random_below(&seed, sizeof value); i < size; i++) {
            value[i] = alphabet[random_below(&seed, sizeof alphabet - 1)];
            if (value[i] == quote || value[i] == '\\')
                escaped[at++] = '\\';
            escaped[at++] = value[i];
        }
        assert_ok(xl_settings_parse(settings, text_of("field.x=%c%s%c", quote, escaped, quote)));
        cr_assert_str_eq(settings->fields[0].value, value);
    }
}

Test(settings, fractions_are_exact)
{
    uint64_t seed = 3;
    for (int round = 0; round < 3000; round++) {
        const int64_t millionths = (int64_t)random_below(&seed, 4000000000);
        const char *const number =
            text_of("%" PRId64 ".%06" PRId64, millionths / 1000000, millionths % 1000000);
        cr_assert(xl_read_duration(xl_span_of(text_of("%ss", number))) == millionths * 1000);
        cr_assert(xl_read_size(xl_span_of(text_of("%sG", number))) == (millionths << 30) / 1000000);
    }
    cr_assert(xl_read_size(XL_SPAN("0.99999999999999999999999999K")) == 1023);
    cr_assert(xl_read_size(XL_SPAN("9223372036854775807")) == INT64_MAX);
    cr_assert(xl_read_duration(XL_SPAN("9223372036.854775807s")) == INT64_MAX);
    cr_assert(xl_read_duration(XL_SPAN("9223372036.854775808s")) == XL_NOT_A_NUMBER);
}

Test(settings, limits_are_inclusive)
{
    cr_assert(parsed("memory=4K")->memory == 4096 && parsed("memory=1G")->memory == 1073741824);
    cr_assert(parsed("flush=1ms")->flush == XL_MS);
    cr_assert(parsed("flush=60min")->flush == 3600 * XL_SECOND);
    cr_assert(parsed("max_line=64")->max_line == 64);
    cr_assert(parsed("file=a rotate=5G keep=0")->sink.rotate == UINT64_C(5368709120));
    cr_assert(strlen(parsed(text_of("file='%s'", padding(4095)))->sink.path) == 4095);
}

Test(settings, loggers_lose_their_case_and_fields_keep_it)
{
    const struct xl_settings *const settings =
        parsed("Level.Net.TLS=debug level.net.tls=error Field.Id=A field.id=b field.Id=C "
               "loggers=Net, -DB.Pool level=off");
    cr_assert(settings->rule_count == 2 && level_of(settings, "net.tls") == CROSSLOG_LEVEL_ERROR);
    cr_assert_str_eq(settings->sink.loggers, "net -db.pool");
    cr_assert(settings->field_count == 2);
    cr_assert_str_eq(settings->fields[0].key, "Id");
    cr_assert_str_eq(settings->fields[0].value, "C");
}

Test(settings, file_takes_words_and_paths)
{
    cr_assert(parsed("file=STDERR")->sink.target == XL_TARGET_STDERR);
    cr_assert(parsed("file=stdout")->sink.target == XL_TARGET_STDOUT);
    cr_assert(parsed("file=-")->sink.target == XL_TARGET_STDOUT);
    cr_assert(parsed("file=none")->sink.target == XL_TARGET_NONE);
    cr_assert_str_eq(parsed("file=./stderr")->sink.path, "./stderr");
    cr_assert_str_empty(parsed("spool=here spool=none")->spool.path);
    cr_assert(parsed("spool=False")->spool.choice == XL_SPOOL_NONE);
    cr_assert(parsed("spool=here spool=on")->spool.choice == XL_SPOOL_AUTO);
    cr_assert(parsed("spool=./on")->spool.choice == XL_SPOOL_NAMED);
}

Test(settings, syslog_addresses)
{
    static const struct {
        const char *text;
        const char *address;
        enum xl_transport transport;
        int port;
    } cases[] = {
        {"syslog=unix:Run/Log", "Run/Log", XL_SYSLOG_UNIX, 0},
        {"syslog=unix:///tmp/log", "/tmp/log", XL_SYSLOG_UNIX, 0},
        {"syslog=/tmp/log", "/tmp/log", XL_SYSLOG_UNIX, 0},
        {"syslog=UDP:127.0.0.1:514", "127.0.0.1", XL_SYSLOG_UDP, 514},
        {"syslog=tcp://localhost:65535", "localhost", XL_SYSLOG_TCP, 65535},
        {"syslog=udp:[::1]:1", "::1", XL_SYSLOG_UDP, 1},
        {"syslog=udp:localhost:514 syslog=none", "", XL_SYSLOG_NONE, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct xl_syslog_settings *const syslog = &parsed(cases[i].text)->sink.syslog;
        cr_assert(syslog->transport == cases[i].transport && syslog->port == cases[i].port);
        cr_assert_str_eq(syslog->address, cases[i].address);
    }
}

Test(settings_accepted, keep_takes_a_count_or_an_age_with_a_clear_unit)
{
    static const char *const ages[] = {"14d", "14 Days", "2w", "336h", "20160min", "'14 d'"};
    for (size_t i = 0; i < COUNT_OF(ages); i++) {
        const struct xl_settings *const settings =
            parsed(text_of("file=a every=daily keep=3 keep=%s", ages[i]));
        cr_assert(settings->sink.keep == XL_KEEP_ALL && settings->sink.keep_age == 14 * XL_DAY,
                  "%s", ages[i]);
    }
    cr_assert_eq(parsed("file=a every=daily keep=1d keep=3")->sink.keep_age, 0);
    static const char *const unclear[] = {"6m", "100M", "0d", "-1d", "99999d", "d"};
    for (size_t i = 0; i < COUNT_OF(unclear); i++)
        assert_contains(complaint_about(text_of("file=a every=daily keep=%s", unclear[i])), "14d");
    assert_contains(complaint_about("file=a rotate=2G max_total=1G"), "less than \"rotate\"");
    assert_contains(complaint_about("file=a compress=gz"), "only with rotation");
}
