/* Part of <crosslog.h>: the log macros in C. */

/* clang warns of a macro's unused value unless a call gives it. */
#ifdef __clang__
CROSSLOG_PART_ int crosslog_one_(void)
{
    return 1;
}
#define CROSSLOG_ONE_ crosslog_one_()
#else
#define CROSSLOG_ONE_ 1
#endif

/* The number keeps the names of a macro apart from those of one among its values. */
#define CROSSLOG_NAME_(name, number) crosslog_##name##_##number##_

/* clang-format off */
#define CROSSLOG_IF_ENABLED_(number, logger, level, ...)                                           \
    __extension__({                                                                                \
        if (CROSSLOG_ABOVE_FLOOR_(level)) {                                                        \
            const struct crosslog_gate_v2 *const CROSSLOG_NAME_(gate, number) =                    \
                crosslog_gate_of_(logger);                                                         \
            if (crosslog_admits_(CROSSLOG_NAME_(gate, number), level)) {                           \
                CROSSLOG_STATIC_(site, number,                                                     \
                    {crosslog_log_v2, NULL, 0, 0, __FILE__, __func__, __LINE__, level})            \
                __VA_ARGS__                                                                        \
            }                                                                                      \
        }                                                                                          \
        CROSSLOG_ONE_;                                                                             \
    })

#define CROSSLOG_WHERE_(number) &CROSSLOG_NAME_(site, number), CROSSLOG_NAME_(gate, number)

#ifdef __clang__
#define CROSSLOG_CALL_(number, ...) CROSSLOG_ENTRY_()(CROSSLOG_WHERE_(number), __VA_ARGS__)
#else
#define CROSSLOG_CALL_(number, ...)                                                                \
    crosslog_entry_v2 *const CROSSLOG_NAME_(entry, number) CROSSLOG_PRINTF_(3, 4) =                \
        CROSSLOG_ENTRY_(CROSSLOG_NAME_(site, number));                                             \
    CROSSLOG_NAME_(entry, number)(CROSSLOG_WHERE_(number), __VA_ARGS__)
#endif

#define CROSSLOG_LOG_ROOT_(level, ...) CROSSLOG_LOG_(__COUNTER__, NULL, level, __VA_ARGS__)

#define CROSSLOG_LOG_(number, logger, level, ...)                                                  \
    CROSSLOG_IF_ENABLED_(number, logger, level,                                                    \
        CROSSLOG_CALL_(number, "" __VA_ARGS__);)

#define CROSSLOG_CALL_WITH_(number, fields, ...)                                                   \
    crosslog_log_with_v2(CROSSLOG_WHERE_(number),                                                  \
        (const struct crosslog_field[]){CROSSLOG_UNWRAP_ fields, crosslog_end_()}, "" __VA_ARGS__)

#define CROSSLOG_LOG_WITH_(number, logger, level, fields, ...)                                     \
    CROSSLOG_IF_ENABLED_(number, logger, level,                                                    \
        CROSSLOG_CALL_WITH_(number, fields, __VA_ARGS__);)

#define CROSSLOG_LIMITED_(number, limit_of, logger, level, fields, ...)                            \
    CROSSLOG_IF_ENABLED_(number, logger, level,                                                    \
        CROSSLOG_STATIC_(limit, number, {0, 0})                                                    \
        const int64_t CROSSLOG_NAME_(count, number) =                                              \
            crosslog_pass_v2(&CROSSLOG_NAME_(limit, number), CROSSLOG_UNWRAP_ limit_of);           \
        if (CROSSLOG_NAME_(count, number) >= 0)                                                    \
            CROSSLOG_CALL_WITH_(number,                                                            \
                (CROSSLOG_UNWRAP_ fields crosslog_suppressed_(CROSSLOG_NAME_(count, number))),     \
                __VA_ARGS__);)

/*
 * Compilers warn of a static variable in an inline function, since each file may get its own.
 * That does no harm here. gcc has no option for the warning, but spares a system header.
 */
#ifdef __clang__
#define CROSSLOG_STATIC_(kind, number, ...)                                                        \
    _Pragma("clang diagnostic push")                                                               \
    _Pragma("clang diagnostic ignored \"-Wstatic-local-in-inline\"")                               \
    static struct crosslog_##kind##_v2 crosslog_##kind##_##number##_ = __VA_ARGS__;                \
    _Pragma("clang diagnostic pop")
#else
#if __INCLUDE_LEVEL__
#pragma GCC system_header
#endif
#define CROSSLOG_STATIC_(kind, number, ...)                                                        \
    static struct crosslog_##kind##_v2 crosslog_##kind##_##number##_ = __VA_ARGS__;
#endif
/* clang-format on */
