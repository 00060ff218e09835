/* How the program's settings, the environment's and an added sink's go together. */
#include <stdlib.h>

#include "parsing.h"

Test(settings_layers, later_layers_win_key_by_key)
{
    struct xl_settings *const settings = defaults();
    assert_ok(xl_settings_set(settings, "file", "'a, b'.log"));
    assert_ok(xl_settings_set(settings, " Memory ", "8K\r\n"));
    assert_ok(xl_settings_set(settings, "max_line", "1K"));
    setenv("CROSSLOG", "level=debug", 1);
    assert_ok(lay_down(settings, "max_line=2K level=error level.net=warn"));
    cr_assert_str_eq(settings->sink.path, "'a, b'.log");
    cr_assert(settings->memory == 8192 && settings->max_line == 2048);
    cr_assert(level_of(settings, "") == CROSSLOG_LEVEL_DEBUG);
    cr_assert(level_of(settings, "net") == CROSSLOG_LEVEL_WARN);
}

Test(settings_layers, the_variable_can_be_empty_renamed_or_ignored)
{
    setenv("CROSSLOG", "", 1);
    cr_assert(level_of(parsed("level=warn"), "") == CROSSLOG_LEVEL_WARN);
    setenv("CROSSLOG", "level=debug", 1);
    setenv("SHOP_LOG", "level=error", 1);
    cr_assert(level_of(parsed("env=SHOP_LOG"), "") == CROSSLOG_LEVEL_ERROR);
    cr_assert(level_of(parsed("env=none"), "") == NO_RULE);
}

Test(settings_layers, keys_that_could_do_nothing_are_refused)
{
    assert_contains(complaint_about("rotate=1M"), "\"rotate\" works only with a path");
    assert_contains(complaint_about("file=stdout every=daily"), "\"every\" works only with");
    assert_contains(complaint_about("file_mode=600"), "\"file_mode\" works only with");
    assert_contains(complaint_about("file=a keep=3"), "\"keep\" works only with rotation");
    assert_contains(complaint_about("format=json pattern={message}"), "only with format=text");
    setenv("CROSSLOG", "file=stderr rotate=1M", 1);
    assert_contains(complaint_about("file=a"), "\"rotate\" works only with a path");
}

Test(settings_layers, an_override_takes_the_dependent_keys_with_it)
{
    static const char program[] =
        "file=a rotate=1M every=daily keep=3 file_mode=600 pattern={message}";
    setenv("CROSSLOG", "file=stderr format=json", 1);
    const struct xl_sink_settings *sink = &parsed(program)->sink;
    cr_assert(sink->target == XL_TARGET_STDERR && !sink->rotate && sink->every == XL_PERIOD_NONE);
    cr_assert(sink->keep == XL_KEEP_ALL && !sink->file_mode && !sink->pattern[0]);

    setenv("CROSSLOG", "rotate=none every=none", 1);
    cr_assert(parsed(program)->sink.keep == XL_KEEP_ALL);

    setenv("CROSSLOG", "file=b every=none format=text", 1);
    sink = &parsed(program)->sink;
    cr_assert(sink->rotate && sink->keep == 3 && sink->file_mode == 0600 && sink->pattern[0]);
}

Test(settings_layers, an_added_sink_stands_alone)
{
    struct xl_sink_settings sink;
    setenv("CROSSLOG", "format=raw", 1);
    assert_ok(xl_sink_settings_parse(&sink, "file=errors.log level=error"));
    cr_assert(sink.level == CROSSLOG_LEVEL_ERROR && sink.format == XL_FORMAT_TEXT);
    assert_ok(xl_sink_settings_parse(&sink, NULL));
    cr_assert(sink.level == XL_LEVEL_INHERIT && sink.target == XL_TARGET_UNSET);

    static const char *const refused[][2] = {
        {"memory=8M", "belongs to the whole log"}, {"level.net=info", "belongs to the whole log"},
        {"field.a=b", "belongs to the whole log"}, {"rotate=1M", "works only with a path"},
        {"banana=1", "journal, max_frame."},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        cr_assert(xl_sink_settings_parse(&sink, refused[i][0]) == -EINVAL);
        assert_contains(crosslog_error(), refused[i][1]);
    }
}

Test(settings_layers, level_keys_are_told_from_the_rest)
{
    struct xl_level_rule rule;
    cr_assert(xl_level_rule_parse(&rule, "LEVEL", "Warning") == 1);
    cr_assert(!rule.logger[0] && rule.level == CROSSLOG_LEVEL_WARN);
    cr_assert(xl_level_rule_parse(&rule, "level.Net", NULL) == 1);
    cr_assert(strcmp(rule.logger, "net") == 0 && rule.level == XL_LEVEL_INHERIT);
    cr_assert(xl_level_rule_parse(&rule, "level", "loud") == -EINVAL);
    cr_assert(xl_level_rule_parse(&rule, "levels", "info") == 0);
    cr_assert(xl_level_rule_parse(&rule, "sync", "info") == 0);
}

Test(settings_layers, an_operator_turns_a_rotating_text_log_into_json_elsewhere)
{
    const char *const program = text_of("file='%s' rotate=1M pattern={message}", temp_path("a"));
    setenv("CROSSLOG", text_of("file='%s' format=JSON level=Debug", log_path()), 1);
    assert_ok(crosslog_open(program));
    CROSSLOG_DEBUG("detail");
    const struct lines lines = logged_lines();
    cr_assert(lines.count == 1);
    assert_contains(lines.at[0], "\"msg\":\"detail\"");
}
