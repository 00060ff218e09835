/* Short ways to run the settings parser. */
#pragma once

#include <errno.h>

#include "settings/settings.h"
#include "support/support.h"

static inline struct xl_settings *defaults(void)
{
    struct xl_settings *const settings = lasting(sizeof *settings);
    xl_settings_init(settings);
    return settings;
}

/* As crosslog_open() does: the string, then the environment. */
static inline int lay_down(struct xl_settings *settings, const char *text)
{
    const int error = xl_settings_parse(settings, text);
    return error ? error
                 : xl_settings_finish(
                       settings, &(struct xl_environment){.text = xl_settings_variable(settings)});
}

static inline struct xl_settings *parsed(const char *text)
{
    struct xl_settings *const settings = defaults();
    cr_assert(lay_down(settings, text) == 0, "%s: %s", text, crosslog_error());
    return settings;
}

/* The sentence for settings that must be refused. */
static inline const char *complaint_about(const char *text)
{
    cr_assert(lay_down(defaults(), text) == -EINVAL, "accepted: %.200s", text);
    return crosslog_error();
}

enum { NO_RULE = -2 };

static inline int level_of(const struct xl_settings *settings, const char *logger)
{
    for (size_t i = 0; i < settings->rule_count; i++)
        if (strcmp(settings->rules[i].logger, logger) == 0)
            return settings->rules[i].level;
    return NO_RULE;
}
