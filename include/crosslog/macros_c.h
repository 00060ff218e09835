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
                CROSSLOG_STATIC_(struct crosslog_site_v2 CROSSLOG_NAME_(site, number) =            \
                    {crosslog_log_v2, NULL, 0, 0, __FILE__, __func__, __LINE__, level})            \
                __VA_ARGS__                                                                        \
            }                                                                                      \
        }                                                                                          \
        CROSSLOG_ONE_;                                                                             \
    })

#ifdef __clang__
#define CROSSLOG_CALL_(number, site, ...)                                                          \
    CROSSLOG_ENTRY_()(site, CROSSLOG_NAME_(gate, number), __VA_ARGS__)
#else
#define CROSSLOG_CALL_(number, site, ...)                                                          \
    crosslog_entry_v2 *const CROSSLOG_NAME_(entry, number) CROSSLOG_PRINTF_(3, 4) =                \
        CROSSLOG_ENTRY_(*site);                                                                    \
    CROSSLOG_NAME_(entry, number)(site, CROSSLOG_NAME_(gate, number), __VA_ARGS__)
#endif

#define CROSSLOG_LOG_ROOT_(level, ...) CROSSLOG_LOG_(__COUNTER__, NULL, level, __VA_ARGS__)

#define CROSSLOG_LOG_(number, logger, level, ...)                                                  \
    CROSSLOG_IF_ENABLED_(number, logger, level,                                                    \
        CROSSLOG_CALL_(number, &CROSSLOG_NAME_(site, number), "" __VA_ARGS__);)

#define CROSSLOG_AT_(number, logger, level, ...)                                                   \
    __extension__({                                                                                \
        const int CROSSLOG_NAME_(at, number) = (int)(CROSSLOG_NO_PRIORITY_(level));                \
        if (CROSSLOG_IS_LEVEL_(CROSSLOG_NAME_(at, number))) {                                      \
            const struct crosslog_gate_v2 *const CROSSLOG_NAME_(gate, number) =                    \
                crosslog_gate_of_(logger);                                                         \
            if (crosslog_admits_(CROSSLOG_NAME_(gate, number),                                     \
                                 (enum crosslog_level)CROSSLOG_NAME_(at, number))) {               \
                CROSSLOG_STATIC_(                                                                  \
                    struct crosslog_site_v2 CROSSLOG_NAME_(sites, number)[CROSSLOG_LEVEL_OFF])     \
                struct crosslog_site_v2 *const CROSSLOG_NAME_(site, number) =                      \
                    crosslog_site_at_(CROSSLOG_NAME_(sites, number), CROSSLOG_NAME_(at, number),   \
                                      __FILE__, __LINE__, __func__);                               \
                CROSSLOG_CALL_(number, CROSSLOG_NAME_(site, number), "" __VA_ARGS__);              \
            }                                                                                      \
        }                                                                                          \
        CROSSLOG_ONE_;                                                                             \
    })

#define CROSSLOG_CALL_WITH_(number, fields, ...)                                                   \
    crosslog_log_with_v2(&CROSSLOG_NAME_(site, number), CROSSLOG_NAME_(gate, number),              \
        (const struct crosslog_field[]){CROSSLOG_UNWRAP_ fields, crosslog_end_()}, "" __VA_ARGS__)

#define CROSSLOG_LOG_WITH_(number, logger, level, fields, ...)                                     \
    CROSSLOG_IF_ENABLED_(number, logger, level,                                                    \
        CROSSLOG_CALL_WITH_(number, fields, __VA_ARGS__);)

#define CROSSLOG_LIMITED_(number, limit_of, logger, level, fields, ...)                            \
    CROSSLOG_IF_ENABLED_(number, logger, level,                                                    \
        CROSSLOG_STATIC_(struct crosslog_limit_v2 CROSSLOG_NAME_(limit, number))                   \
        const int64_t CROSSLOG_NAME_(count, number) =                                              \
            crosslog_pass_v2(&CROSSLOG_NAME_(limit, number), CROSSLOG_UNWRAP_ limit_of);           \
        if (CROSSLOG_NAME_(count, number) >= 0)                                                    \
            CROSSLOG_CALL_WITH_(number,                                                            \
                (CROSSLOG_UNWRAP_ fields crosslog_suppressed_(CROSSLOG_NAME_(count, number))),     \
                __VA_ARGS__);)

/* Whether it is a constant int. Only a constant makes the cast a null pointer constant. */
#define CROSSLOG_IS_CONSTANT_(level)                                                               \
    (__builtin_types_compatible_p(__typeof__(+(level)), int) &&                                    \
     __builtin_types_compatible_p(__typeof__(1 ? (void *)(0L * (level)) : (int *)0), int *))

#define CROSSLOG_IS_DIGIT_IN_(left, text, right)                                                   \
    (sizeof(text) == sizeof(left "0" right) && __builtin_strcmp(text, left "0" right) >= 0 &&      \
     __builtin_strcmp(text, left "9" right) <= 0)

/* Each wrapper macro on the way adds its parentheses. */
#define CROSSLOG_IS_DIGIT_(text)                                                                   \
    (CROSSLOG_IS_DIGIT_IN_("", text, "") || CROSSLOG_IS_DIGIT_IN_("(", text, ")") ||               \
     CROSSLOG_IS_DIGIT_IN_("((", text, "))") || CROSSLOG_IS_DIGIT_IN_("(((", text, ")))"))

#define CROSSLOG_IS_PRIORITY_(level)                                                               \
    (CROSSLOG_HAS_SYSLOG_H_ && CROSSLOG_IS_CONSTANT_(level) &&                                     \
     (CROSSLOG_IS_DIGIT_(CROSSLOG_EXPANDED_(level)) ||                                             \
      __builtin_choose_expr(CROSSLOG_IS_CONSTANT_(level), level, 0) > CROSSLOG_LEVEL_OFF))

/* Gives the level. C99 has no static assertion, so the name of a bit-field is the message. */
#define CROSSLOG_NO_PRIORITY_(level)                                                               \
    __extension__ __builtin_choose_expr(                                                           \
        sizeof(struct {                                                                            \
            int a_syslog_priority_is_not_a_level_use_crosslog_syslog                               \
                : CROSSLOG_IS_PRIORITY_(level) ? -1 : 1;                                           \
        }), (level), 0)

#define crosslog_write(level, ...) crosslog_write(CROSSLOG_NO_PRIORITY_(level), __VA_ARGS__)
#define crosslog_printf(level, ...) crosslog_printf(CROSSLOG_NO_PRIORITY_(level), __VA_ARGS__)
#define crosslog_vprintf(level, ...) crosslog_vprintf(CROSSLOG_NO_PRIORITY_(level), __VA_ARGS__)
#define crosslog_emergency(level, ...) crosslog_emergency(CROSSLOG_NO_PRIORITY_(level), __VA_ARGS__)
#define crosslog_enabled(logger, level) crosslog_enabled(logger, CROSSLOG_NO_PRIORITY_(level))
#define crosslog_fopen(logger, level) crosslog_fopen(logger, CROSSLOG_NO_PRIORITY_(level))
#define crosslog_vlog(logger, level, ...)                                                          \
    crosslog_vlog(logger, CROSSLOG_NO_PRIORITY_(level), __VA_ARGS__)
#define crosslog_hexdump(logger, level, ...)                                                       \
    crosslog_hexdump(logger, CROSSLOG_NO_PRIORITY_(level), __VA_ARGS__)
#define crosslog_log_with(logger, level, ...)                                                      \
    crosslog_log_with(logger, CROSSLOG_NO_PRIORITY_(level), __VA_ARGS__)
#define crosslog_vlog_with(logger, level, ...)                                                     \
    crosslog_vlog_with(logger, CROSSLOG_NO_PRIORITY_(level), __VA_ARGS__)

/*
 * Compilers warn of a static variable in an inline function, since each file may get its own.
 * That does no harm here. gcc has no option for the warning, but spares a system header.
 */
#ifdef __clang__
#define CROSSLOG_STATIC_(...)                                                                      \
    _Pragma("clang diagnostic push")                                                               \
    _Pragma("clang diagnostic ignored \"-Wstatic-local-in-inline\"")                               \
    static __VA_ARGS__;                                                                            \
    _Pragma("clang diagnostic pop")
#else
#if __INCLUDE_LEVEL__
#pragma GCC system_header
#endif
#define CROSSLOG_STATIC_(...) static __VA_ARGS__;
#endif
/* clang-format on */
