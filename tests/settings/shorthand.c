/* Levels in the environment, as people type them for other loggers. */
#include <stdlib.h>

#include "parsing.h"

static const char *complaints;

static void note(const char *variable, const char *message)
{
    (void)variable;
    complaints = text_of("%s%s\n", complaints, message);
}

static const struct xl_settings *from_environment(const char *text)
{
    struct xl_settings *const settings = defaults();
    complaints = "";
    setenv("CROSSLOG", text, 1);
    assert_ok(xl_settings_finish(
        settings,
        &(struct xl_environment){.text = xl_settings_variable(settings), .complain = note}));
    return settings;
}

Test(shorthand, a_bare_level_and_a_loggers_name)
{
    static const char *const spellings[] = {
        "warn,net=debug",
        "net=debug,warn",
        " WARNING ; Net = Debug\r\n",
        "\"warn, net=debug\"",
        "flush=10 ms warn net=debug",
        "memory=1M,warn,net='debug'",
        "field.a=b,warn net=debug",
        "info,warn,net=debug,",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const struct xl_settings *const settings = from_environment(spellings[i]);
        cr_assert_str_eq(complaints, "", "%s: %s", spellings[i], complaints);
        cr_assert(settings->rule_count == 2 && level_of(settings, "") == CROSSLOG_LEVEL_WARN &&
                      level_of(settings, "net") == CROSSLOG_LEVEL_DEBUG,
                  "%s", spellings[i]);
    }
}

Test(shorthand, usual_names_are_loggers)
{
    static const char *const names[] = {"db",   "http.access", "pool",    "files",
                                        "auth", "io_loop",     "net.tls", "cache"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        cr_assert_eq(level_of(from_environment(text_of("%s=trace", names[i])), names[i]),
                     CROSSLOG_LEVEL_TRACE, "%s", complaints);
    cr_assert_eq(level_of(from_environment("net=off"), "net"), CROSSLOG_LEVEL_OFF);
}

Test(shorthand, a_mistyped_key_is_reported_and_is_no_logger)
{
    static const struct {
        const char *text, *complaint;
    } cases[] = {
        {"levle=debug", "Did you mean level?"},
        {"lvl=debug", "Did you mean level?"},
        {"LOG_LEVEL=debug", "Did you mean level?"},
        {"verbosity=debug", "Did you mean level?"},
        {"levle.net=debug", "Did you mean level.NAME?"},
        {"level_net=debug", "no setting \"level_net\""},
        {"snyc=error", "Did you mean sync?"},
        {"singals=none", "Did you mean signals?"},
        {"spol=off", "Did you mean spool?"},
        {"colr=off", "Did you mean color?"},
        {"feild.kind=error", "Did you mean field.KEY?"},
        {"fromat=json", "Did you mean format?"},
        {"net.level=debug", "no setting \"net.level\""},
        {"flush_on=error", "Did you mean sync?"},
        {"console=off", "Did you mean file?"},
        {"net=dbug", "Did you mean debug?"},
        {"mode=debug", "\"mode\" cannot be"},
        {"dbug", "\"dbug\" is not one"},
        {"sync error", "may belong to \"sync\""},
        {"field.kind=fatal error", "may belong to \"field.kind\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_eq(from_environment(cases[i].text)->rule_count, 0, "%s", cases[i].text);
        assert_contains(complaints, cases[i].complaint);
    }
}

Test(shorthand, a_program_spells_its_settings_out)
{
    assert_contains(complaint_about("debug"), "Did you mean level=debug?");
    assert_contains(complaint_about("net=debug"), "no setting \"net\"");
}
