/* A log macro stands wherever a call of printf can, in C and in C++. See anywhere.txt. */
#include <crosslog.h>

static struct crosslog_logger loggers[] = {CROSSLOG_LOGGER("a"), CROSSLOG_LOGGER("b")};

/* In C this is an inline definition, which may neither have nor use anything static. */
inline void from_inline(struct crosslog_logger *logger, int n)
{
    CROSSLOG_INFO("inline %d", n);
    CROSSLOG_LOG_WITH(logger, INFO, (crosslog_str("key", "value")), "inline");
    CROSSLOG_LIMITED(CROSSLOG_ONCE, logger, INFO, "inline once %d",
                     crosslog_enabled(logger, CROSSLOG_LEVEL_INFO));
}
#ifndef __cplusplus
extern void from_inline(struct crosslog_logger *logger, int n);
#endif

/* Names that programs give their own macros. */
#define log(level, ...) crosslog_printf(level, __VA_ARGS__)
#define site (1)
#define limit (1)

#ifdef __x86_64__
__attribute__((target("arch=core2")))
#endif
static void
for_another_target(void)
{
    CROSSLOG_LIMITED_WITH(CROSSLOG_ONCE, &loggers[0], INFO, (crosslog_int("n", 1)), "target");
}

static void in_parallel(void)
{
#ifdef _OPENMP
#pragma omp parallel default(none) num_threads(1)
#endif
    CROSSLOG_INFO("parallel");
}

static int returned(void)
{
    return CROSSLOG_INFO("returned");
}

static void in_expressions(int yes)
{
    yes ? CROSSLOG_INFO("then") : CROSSLOG_WARN("else");
    (void)(!yes || CROSSLOG_INFO("or"));
    (void)(yes && CROSSLOG_DEBUG("disabled") && CROSSLOG_INFO("and"));
    for (int i = 0; CROSSLOG_INFO("condition %d", i), i < 1; CROSSLOG_INFO("step"), i++)
        continue;
    CROSSLOG_INFO("outer %d", CROSSLOG_INFO("inner"));
    CROSSLOG_INFO("size %d", sizeof(CROSSLOG_INFO("never")) == sizeof(int));
    switch (yes) {
    case 0:
        CROSSLOG_INFO("skipped");
        break;
    default:
        CROSSLOG_INFO("case %d", returned());
    }
}

static int log_to_b(void)
{
    return CROSSLOG_LIMITED(CROSSLOG_EVERY(1), &loggers[1], INFO, "meanwhile");
}

/* The logger is evaluated once, and is not mixed up with that of a call among the arguments. */
static void in_arguments(void)
{
    int next = 0;
    CROSSLOG_LOG(&loggers[next++], INFO, "first %d", log_to_b());
    CROSSLOG_LOG(&loggers[next++], DEBUG, "disabled %d", log_to_b());
    CROSSLOG_LOG(&loggers[0], INFO, "next %d %d", next, CROSSLOG_LOG(&loggers[1], INFO, "nested"));
    for (int i = 0; i < 3; i++)
        CROSSLOG_LIMITED_WITH(CROSSLOG_EVERY(i == 2 ? log_to_b() + 1 : 2), &loggers[0], INFO,
                              (crosslog_int("i", i * log_to_b())), "limited");
}

struct bits {
    unsigned small : 3;
};

static void with_values(void)
{
    static const struct bits bits = {5};
    struct crosslog_field (*const make)(const char *, int64_t) = crosslog_int;
    CROSSLOG_LOG_WITH(&loggers[0], INFO, (make("by", 1)), "bits %d, char %c", bits.small, 'x');
    /* The preprocessor takes this comma for the end of an argument. */
#ifdef __cplusplus
    CROSSLOG_INFO("comma %s", "ok");
#else
    CROSSLOG_INFO("comma %s", (const char[]){'o', 'k', 0});
#endif
}

int main(int count, char **arguments)
{
    (void)arguments;
    if (crosslog_open("file=stdout pattern='{time} {function} {logger}: {message} {fields}'") != 0)
        return 1;
    from_inline(&loggers[0], 1);
    in_expressions(count);
    in_arguments();
    with_values();
    for_another_target();
    in_parallel();
    return crosslog_close() != 0;
}
