/* Uses every public macro, as C and as C++. Its lines are in every_macro.txt. */
#ifdef SYSLOG_FIRST
#include <syslog.h>
#endif

#include <crosslog.h>

#include <errno.h>
#include <string.h>
#include <syslog.h>

#if CROSSLOG_VERSION_MAJOR < 1 || CROSSLOG_VERSION_MINOR < 0 || CROSSLOG_VERSION_PATCH < 0
#error "The preprocessor must be able to compare versions."
#endif

static struct crosslog_logger net = CROSSLOG_LOGGER("net");

static void use_levels(int number)
{
    CROSSLOG_TRACE("trace");
    CROSSLOG_DEBUG("debug %d", number);
    CROSSLOG_INFO("info %s", "text");
    CROSSLOG_WARN("warn %zu", sizeof(char));
    /* Each macro is one statement. */
    if (number)
        CROSSLOG_ERROR("error %.1f", 0.5);
    else
        CROSSLOG_LOG(&net, ERROR, "not reached");
    CROSSLOG_FATAL("fatal");
}

static void use_fields(int number)
{
    CROSSLOG_LOG(&net, INFO, "plain");
    CROSSLOG_AT(&net, number ? CROSSLOG_LEVEL_WARN : CROSSLOG_LEVEL_ERROR, "at %d", number);
    CROSSLOG_AT(&net, number, "an int");
    CROSSLOG_LOG_WITH(&net, INFO, (crosslog_int("int", -number)), "one field");
    CROSSLOG_LOG_WITH(&net, INFO,
                      (crosslog_uint("uint", 2), crosslog_double("double", 0.25),
                       crosslog_bool("bool", true), crosslog_str("str", "abc"),
                       crosslog_strn("strn", "abc", 2), crosslog_errno("errno", EINTR)),
                      "%d fields", 6);
}

/* No level that a program may pass is taken for a syslog priority. */
static int count_enabled(enum crosslog_level l)
{
    const struct {
        __extension__ enum crosslog_level level : 3;
    } packed = {CROSSLOG_LEVEL_WARN};
    return crosslog_enabled(&net, l) + crosslog_enabled(&net, packed.level) +
           crosslog_enabled(&net, CROSSLOG_LEVEL_OFF);
}

static void use_limits(int round)
{
    CROSSLOG_LIMITED(CROSSLOG_ONCE, &net, WARN, "once");
    CROSSLOG_LIMITED(CROSSLOG_EVERY_MS(3600000), &net, WARN, "hourly %d", round);
    CROSSLOG_LIMITED_WITH(CROSSLOG_EVERY(2), &net, WARN, (crosslog_int("round", round)), "second");
}

int main(void)
{
    if (strcmp(crosslog_version(), CROSSLOG_VERSION) != 0)
        return 1;
    if (crosslog_open("file=stdout level=trace") != 0)
        return 1;
    use_levels(1);
    if (count_enabled(CROSSLOG_MIN_LEVEL) == 2)
        use_fields(1);
    for (int round = 0; round < 3; round++)
        use_limits(round);
    return crosslog_close() != 0;
}
