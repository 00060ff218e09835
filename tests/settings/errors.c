/* What the parser refuses, and what it says. */
#include "parsing.h"
#include "settings/parser.h"

Test(settings_errors, a_bad_value_is_named_with_its_key_and_what_is_accepted)
{
    static const char *const cases[][3] = {
        {"level", "3", "trace, debug, info, warn, error, fatal or off"},
        {"level", "inherit", "fatal or off"},
        {"format", "xml", "text, json or raw"},
        {"pid", "2", "on or off"},
        {"flush", "50", "a time with its unit"},
        {"flush", "0,05s", "0.5s"},
        {"flush", "0.9ms", "from 1ms to 1h"},
        {"flush", "61m", "from 1ms to 1h"},
        {"flush", "-1s", "from 1ms to 1h"},
        {"flush", "1e3ms", "from 1ms to 1h"},
        {"memory", "4095", "from 4K to 1G"},
        {"memory", "1,024K", "from 4K to 1G"},
        {"memory", "8192.000", "from 4K to 1G"},
        {"memory", "4 Mbit", "from 4K to 1G"},
        {"memory", "M", "from 4K to 1G"},
        {"memory", "18446744073713745920", "from 4K to 1G"}, /* 4M more than 2^64 */
        {"memory", "17592186044420M", "from 4K to 1G"},      /* the same */
        {"max_line", "2M", "from 64 bytes to 1M"},
        {"rotate", "100", "such as 100M"},
        {"keep", "7 months", "a number of archives"},
        {"keep", "-1", "all or a number"},
        {"file_mode", "0648", "octal"},
        {"file_mode", "4755", "octal"},
        {"syslog", "udp:localhost", "udp:HOST:PORT"},
        {"syslog", "udp::514", "udp:HOST:PORT"},
        {"syslog", "udp:::1:514", "brackets"},
        {"syslog", "tcp:localhost:65536", "tcp:HOST:PORT"},
        {"syslog", "localhost:514", "tcp:HOST:PORT"},
        {"syslog", "unix:", "unix:PATH"},
        {"loggers", "net.*", "no wildcards"},
        {"name", "a/b", "no space or slash"},
        {"env", "$LOG", "no $"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const sentence = complaint_about(text_of("%s=%s", cases[i][0], cases[i][1]));
        assert_contains(sentence, text_of("\"%s\" cannot be \"%s\"", cases[i][0], cases[i][1]));
        assert_contains(sentence, cases[i][2]);
    }
}

Test(settings_errors, slips_get_the_likely_fix)
{
    static const char *const cases[][2] = {
        {"levle=info", "Did you mean level?"},
        {"loglevel=info", "Did you mean level?"},
        {"maxline=1K", "Did you mean max_line?"},
        {"filename=a", "Did you mean file?"},
        {"max_size=1M", "Did you mean rotate?"},
        {"levl.net=info", "Did you mean level.NAME?"},
        {"fields.app=x", "Did you mean field.KEY?"},
        {"level=dbug", "Did you mean debug?"},
        {"format=JOSN", "Did you mean json?"},
        {"rotate=daily", "Did you mean every=daily?"},
        {"debug", "Did you mean level=debug?"},
        {"level debug", "\"level\" needs an = and a value"},
        {"file=my app.log", "value of \"file\", put that value in quotes"},
        {"file= level=info", "\"file\" has no value"},
        {"file='app.log", "\"file\" has no closing quote"},
        {"file='it's'", "goes on after its closing quote"},
        {"level.net.*=info", "level.net covers all below net"},
        {"level.=info", "needs a logger's name"},
        {"field.=x", "needs a key"},
        {"=info", "no setting \"\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(complaint_about(cases[i][0]), cases[i][1]);
    cr_assert_null(strstr(complaint_about("banana=1"), "Did you mean"));
    cr_assert_null(strstr(complaint_about("format=auto"), "Did you mean"));
}

Test(settings_errors, an_unknown_key_lists_the_known_ones)
{
    const char *const sentence = complaint_about("banana=1");
    assert_contains(sentence, "\"banana\"");
    for (size_t i = 0; i < XL_KEYS; i++)
        assert_contains(sentence, text_of(" %s%c", xl_keys[i].name, i + 1 < XL_KEYS ? ',' : '.'));
}

Test(settings_errors, a_sentence_stays_one_short_line)
{
    assert_contains(complaint_about("level='a\nb\x1b'"), "\"a\\x0ab\\x1b\"");
    assert_contains(complaint_about(text_of("level=%s", padding(100000))), "...\": it takes trace");
    const char *const cut_in_a_character = text_of("level=%s\u65e5\u5fd7", padding(70));
    assert_contains(complaint_about(cut_in_a_character), "\u65e5...\"");
}

Test(settings_errors, text_over_its_limit_is_refused_and_not_cut)
{
    static const struct {
        const char *before;
        size_t longest;
        const char *after;
    } cases[] = {
        {"file=", 4095, ""},       {"spool='", 4095, "'"},     {"pattern=", 511, ""},
        {"name=", 48, ""},         {"env=", 63, ""},           {"level.", 127, "=info"},
        {"field.", 63, "=x"},      {"field.x=", 255, ""},      {"loggers=", 127, ""},
        {"syslog=unix:", 107, ""}, {"syslog=udp:", 255, ":1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        parsed(text_of("%s%s%s", cases[i].before, padding(cases[i].longest), cases[i].after));
        complaint_about(
            text_of("%s%s%s", cases[i].before, padding(cases[i].longest + 1), cases[i].after));
    }
    const char *const name = padding(127);
    parsed(text_of("loggers=%s,%s,%s,%s", name, name, name, name));
    complaint_about(text_of("loggers=%s,%s,%s,-%s", name, name, name, name));
}

Test(settings_errors, levels_and_fields_have_a_stated_cap)
{
    struct xl_settings *const settings = defaults();
    for (int i = 0; i < XL_LEVEL_RULES; i++) {
        assert_ok(xl_settings_set(settings, text_of("level.l%d", i), "info"));
        assert_ok(xl_settings_set(settings, text_of("field.f%d", i % XL_FIXED_FIELDS), "x"));
    }
    assert_ok(xl_settings_set(settings, "level.l0", "warn"));
    cr_assert(xl_settings_set(settings, "level.more", "info") == -EINVAL);
    assert_contains(crosslog_error(), "up to 64 levels");
    cr_assert(xl_settings_set(settings, "field.more", "x") == -EINVAL);
    assert_contains(crosslog_error(), "up to 16 fields");
}

Test(settings_errors, a_refused_pair_changes_nothing)
{
    static const char *const cases[][2] = {
        {"file", "a.log\n"}, {"file", NULL},  {"syslog", "tcp:other:0"}, {"loggers", "a,*"},
        {"level.net", "no"}, {"level", NULL}, {"memory", "2G"},          {NULL, "x"},
    };
    const char *const text = "file=b.log syslog=udp:localhost:1 loggers=db";
    struct xl_settings *const settings = parsed(text);
    const char *const before = (const char *)parsed(text);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert(xl_settings_set(settings, cases[i][0], cases[i][1]) == -EINVAL, "case %zu", i);
        cr_assert(memcmp((const char *)settings, before, sizeof *settings) == 0, "case %zu", i);
    }
}
