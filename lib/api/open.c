/* Settings in, open log out. Everything here belongs to xl_log.control. */
#include <crosslog.h>
#include <errno.h>

#include "api/add_sink.h"
#include "api/control.h"
#include "buffer/loggers.h"
#include "log/lifetime.h"
#include "os/error.h"
#include "sink/sinks.h"

/* What crosslog_set() has given for the next open. Levels go straight to the loggers. */
static struct xl_settings presets;
static bool have_presets;

static struct xl_settings *preset(void)
{
    if (!have_presets)
        xl_settings_init(&presets);
    have_presets = true;
    return &presets;
}

static int add_all_sinks(void)
{
    const struct xl_settings *const settings = &xl_active_settings;
    const int error = xl_sinks_add(&settings->sink, settings, (struct xl_callback){0});
    return error ? error : xl_added_sinks_open();
}

/* It comes last, so that a failed open leaves the levels as they were. */
static int set_levels(void)
{
    int error = 0;
    for (size_t i = 0; !error && i < xl_active_settings.rule_count; i++)
        error = xl_loggers_set(&xl_active_settings.rules[i]);
    xl_added_sinks_admit();
    return error;
}

static int close_log(const void *unused)
{
    (void)unused;
    if (!xl_log.store)
        return 0;
    const int error = xl_lifetime_stop();
    if (!xl_log.store) {
        have_presets = false;
        xl_added_sinks_forget();
        xl_loggers_reset();
    }
    return error;
}

static int open_log(const void *text)
{
    if (xl_log.store)
        return xl_fail(-EALREADY, "The log is open already.");
    xl_active_settings = *preset();
    int error = xl_settings_parse(&xl_active_settings, text);
    if (!error)
        error = xl_settings_finish(&xl_active_settings);
    if (!error)
        error = xl_lifetime_start(add_all_sinks);
    if (error)
        return error;
    error = set_levels();
    if (error)
        close_log(NULL);
    return error;
}

int crosslog_open(const char *settings)
{
    return xl_run_in_control(open_log, settings);
}

int crosslog_close(void)
{
    return xl_run_in_control(close_log, NULL);
}

struct pair {
    const char *key;
    const char *value;
};

static int set_before_open(const void *argument)
{
    const struct pair *const pair = argument;
    /* It is tried even on an open log, since an unknown key is the better thing to be told of. */
    const int error = xl_settings_set(preset(), pair->key, pair->value);
    if (error || !xl_log.store)
        return error;
    return xl_fail(-EBUSY, "Cannot set \"%.64s\" while the log is open: only levels can change.",
                   pair->key);
}

int crosslog_set(const char *key, const char *value)
{
    if (!key)
        return xl_fail(-EINVAL, "A setting needs a key.");
    const int host_errno = errno;
    struct xl_level_rule rule;
    int result = xl_level_rule_parse(&rule, key, value);
    errno = host_errno;
    if (result > 0)
        result = xl_loggers_set(&rule);
    else if (result == 0)
        result = xl_run_in_control(set_before_open, &(const struct pair){key, value});
    return result;
}
