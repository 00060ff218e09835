/* Any bytes as settings: they are refused in one line, or leave every member within its limits. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "os/time.h"
#include "settings/settings.h"

#define CHECK(condition) ((condition) ? (void)0 : abort())
#define CHECK_TERMINATED(array) CHECK(memchr(array, '\0', sizeof(array)))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool succeeded(int error)
{
    CHECK(error == 0 || (error == -EINVAL && !strpbrk(crosslog_error(), "\r\n\x1b")));
    return error == 0;
}

static void check_sink(const struct xl_sink_settings *sink)
{
    CHECK_TERMINATED(sink->path);
    CHECK_TERMINATED(sink->loggers);
    CHECK_TERMINATED(sink->pattern);
    CHECK_TERMINATED(sink->syslog.address);
    CHECK((sink->target == XL_TARGET_PATH) == (sink->path[0] != '\0'));
    CHECK((sink->syslog.transport == XL_SYSLOG_NONE) == (sink->syslog.address[0] == '\0'));
    CHECK(sink->path[0] || (!sink->rotate && sink->every == XL_PERIOD_NONE));
    CHECK(sink->keep >= XL_KEEP_ALL && sink->file_mode <= 0777);
    CHECK(!strpbrk(sink->loggers, "ABCDEFGHIJKLMNOPQRSTUVWXYZ,") && !strstr(sink->loggers, "  "));
}

static void check_process(const struct xl_settings *settings)
{
    check_sink(&settings->sink);
    CHECK_TERMINATED(settings->spool.path);
    CHECK_TERMINATED(settings->name);
    CHECK(settings->flush >= XL_MS && settings->flush <= 3600 * XL_SECOND);
    CHECK(settings->memory >= 4096 && settings->memory <= 1 << 30);
    CHECK(settings->max_line >= 64 && settings->max_line <= 1 << 20);
    CHECK(settings->rule_count <= XL_LEVEL_RULES && settings->field_count <= XL_FIXED_FIELDS);
    for (size_t i = 0; i < settings->rule_count; i++)
        CHECK_TERMINATED(settings->rules[i].logger);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct xl_settings settings;
    char *const text = strndup((const char *)data, size);
    CHECK(text);

    if (succeeded(xl_sink_settings_parse(&settings.sink, text)))
        check_sink(&settings.sink);

    xl_settings_init(&settings);
    const bool whole = succeeded(xl_settings_parse(&settings, text));
    settings.env[0] = '\0';
    if (whole && succeeded(xl_settings_finish(&settings, &(struct xl_environment){0})))
        check_process(&settings);

    static struct xl_settings defaults;
    size_t line = 0;
    xl_settings_init(&defaults);
    settings = defaults;
    succeeded(xl_settings_override(&settings, text, &line));
    CHECK(line >= 1 && line <= size + 1 && xl_sink_settings_equal(&settings.sink, &settings.sink));
    CHECK(!xl_settings_changes(&settings, &settings).text[0]);
    const struct xl_list_text changes = xl_settings_changes(&settings, &defaults);
    CHECK_TERMINATED(changes.text);

    char *const equals = strchr(text, '=');
    if (equals)
        *equals = '\0';
    succeeded(xl_settings_set(&settings, text, equals ? equals + 1 : NULL));
    free(text);
    return 0;
}
