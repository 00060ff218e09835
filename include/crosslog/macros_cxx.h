/*
 * Part of <crosslog.h>: the log macros in C++.
 *
 * In C++ a macro declares nothing, since it may stand in a constexpr function or in no function.
 * A static variable there would also be shared by every build of a plugin that g++ made.
 */
extern "C++" {

namespace
{
template <typename Place, typename Variant, int line, int level> struct crosslog_sites_ {
    static crosslog_site_v2 one;
    static crosslog_site_v2 by_level[CROSSLOG_LEVEL_OFF];
};

template <typename Place, typename Variant, int line, int level>
crosslog_site_v2 crosslog_sites_<Place, Variant, line, level>::one = {
    crosslog_log_v2, nullptr, 0, 0, nullptr, nullptr, line, level};

template <typename Place, typename Variant, int line, int level>
crosslog_site_v2 crosslog_sites_<Place, Variant, line, level>::by_level[CROSSLOG_LEVEL_OFF];

/* Where a macro stands. In a template, a `{}` format has a variant for each set of types. */
template <int number, int line, int level> struct crosslog_place_ {
    const char *file;
    const char *function;

    /* Strings cannot be arguments of a template. Threads that race here store the same ones. */
    template <typename Variant = void> crosslog_site_v2 *site_() const
    {
        crosslog_site_v2 &site = crosslog_sites_<crosslog_place_, Variant, line, level>::one;
        if (__builtin_expect(!__atomic_load_n(&site.file, __ATOMIC_ACQUIRE), 0)) {
            __atomic_store_n(&site.function, function, __ATOMIC_RELAXED);
            __atomic_store_n(&site.file, file, __ATOMIC_RELEASE);
        }
        return &site;
    }
};

template <int number, int line, bool is_priority> struct crosslog_place_at_ {
    static_assert(!is_priority, "a syslog priority is not a level: use crosslog_syslog()");
    const char *file;
    const char *function;
    int level;

    template <typename Variant = void> crosslog_site_v2 *site_() const
    {
        return crosslog_site_at_(crosslog_sites_<crosslog_place_at_, Variant, line, 0>::by_level,
                                 level, file, line, function);
    }
};

/*
 * A logger, a level and a limit are evaluated once, and before the values. With no variable to keep
 * the results in, they pass through here. Inlined code reads them back from its registers.
 * Otherwise this has to be a stack, since a signal handler may log in between.
 */
template <typename Value> struct crosslog_held_ {
#if defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__) && !defined(__NO_INLINE__)
    enum { most = 1 };
#else
    enum { most = 4 };
#endif
    static __thread Value values[most];
    static __thread unsigned depth;

    static bool push_(Value value)
    {
        values[most > 1 ? depth++ % most : 0] = value;
        return true;
    }

    static Value pop_()
    {
        const Value value = values[most > 1 ? (depth - 1) % most : 0];
        if (most > 1)
            depth--;
        return value;
    }
};

template <typename Value> __thread Value crosslog_held_<Value>::values[most];
template <typename Value> __thread unsigned crosslog_held_<Value>::depth;

template <typename Gate> struct crosslog_check_ {
    const Gate *gate;

    static bool admits_(crosslog_logger *logger, crosslog_level level)
    {
        const Gate *const found = crosslog_gate_of_(logger);
        return crosslog_admits_(found, level) && crosslog_held_<const Gate *>::push_(found);
    }

    template <typename Level> static bool admits_at_(crosslog_logger *logger, Level level)
    {
        const int number = static_cast<int>(level);
        return CROSSLOG_IS_LEVEL_(number) && admits_(logger, static_cast<crosslog_level>(number)) &&
               crosslog_held_<int>::push_(number);
    }

    bool passes_(crosslog_limit_v2 *limit, int kind, int64_t amount) const
    {
        const int64_t count = crosslog_pass_v2(limit, kind, amount);
        return count >= 0 && crosslog_held_<const Gate *>::push_(gate) &&
               crosslog_held_<int64_t>::push_(count);
    }
};
} // namespace

/* The type of a lambda makes one limit for each call site, as a static variable would. */
template <typename Site>
__attribute__((__visibility__("hidden"))) inline crosslog_limit_v2 *crosslog_limit_(Site)
{
    static crosslog_limit_v2 limit;
    return &limit;
}

template <size_t count> struct crosslog_array_ {
    crosslog_field fields[count + 1];
};

template <typename... Fields>
inline crosslog_array_<sizeof...(Fields)> crosslog_array_of_(Fields... fields)
{
    return {{fields..., crosslog_end_()}};
}

template <typename Value> struct crosslog_value_ {
    static_assert(!__is_class(Value) && !__is_union(Value),
                  "a printf format cannot take an object: for a std::string, pass its c_str()");
    typedef Value type;
};
template <> struct crosslog_value_<float> {
    typedef double type;
};

struct crosslog_call_ {
    const crosslog_gate_v2 *gate;
    int64_t suppressed;
    crosslog_site_v2 *site;

    template <typename... Values> int log_(const char *format, Values... values) const
    {
        CROSSLOG_ENTRY_(*site)
        (site, gate, format, static_cast<typename crosslog_value_<Values>::type>(values)...);
        return 1;
    }

    /* The array is part of the call's expression, so temporaries in it outlive the call. */
    template <size_t count, typename... Values>
    int log_(crosslog_array_<count> &&array, const char *format, Values... values) const
    {
        if (suppressed > 0)
            array.fields[count - 1] = crosslog_suppressed_(suppressed);
        crosslog_log_with_v2(site, gate, array.fields, format,
                             static_cast<typename crosslog_value_<Values>::type>(values)...);
        return 1;
    }
};

/* For the text of an expression. That of a level has a name in it, and that of a priority none. */
/* NOLINTNEXTLINE(misc-no-recursion): a constexpr function of C++11 has no loops. */
constexpr bool crosslog_is_bare_number_(const char *text)
{
    return !*text || ((*text < 'A' || *text == '|') && crosslog_is_bare_number_(text + 1));
}

/* Never called: a template cannot have its format checked. */
CROSSLOG_PRINTF_(1, 2) inline int crosslog_check_format_(const char *, ...)
{
    return 1;
}
}

/* Each is the function's bare name, and draws no warning outside a function. */
#ifdef __clang__
#define CROSSLOG_FUNCTION_ __builtin_FUNCTION()
#else
#define CROSSLOG_FUNCTION_ (__extension__ __FUNCTION__)
#endif

/*
 * Each kind of call is given a `style` of format. A style takes the condition, the parts of a
 * crosslog_call_, any fields, and the format with its values. Inside a call or an `&&`, g++ 12
 * would evaluate a co_await that the conditional skips.
 */
/* clang-format off */
#define CROSSLOG_PRINTF_STYLE_(enabled, gate, suppressed, place, array, ...)                       \
    (enabled ? crosslog_call_{gate, suppressed, place.site_()}                                     \
                   .log_(CROSSLOG_UNWRAP_ array "" __VA_ARGS__)                                    \
             : false ? crosslog_check_format_("" __VA_ARGS__) : 1)

#define CROSSLOG_IF_(style, enabled, number, gate, suppressed, level, array, ...)                  \
    style((CROSSLOG_ABOVE_FLOOR_(level) && (enabled)), gate, suppressed,                           \
        (crosslog_place_<number, __LINE__, level>{__FILE__, CROSSLOG_FUNCTION_}), array,           \
        __VA_ARGS__)

#define CROSSLOG_CHECK_ crosslog_check_<crosslog_gate_v2>
#define CROSSLOG_GATE_ crosslog_held_<const crosslog_gate_v2 *>::pop_()

#define CROSSLOG_ROOT_AS_(style, level, ...)                                                       \
    CROSSLOG_IF_(style, crosslog_admits_(crosslog_gate_of_(nullptr), level), __COUNTER__,          \
        crosslog_gate_of_(nullptr), 0, level, (), __VA_ARGS__)

#define CROSSLOG_LOG_AS_(style, number, logger, level, ...)                                        \
    CROSSLOG_IF_(style, CROSSLOG_CHECK_::admits_(logger, level), number, CROSSLOG_GATE_, 0, level, \
        (), __VA_ARGS__)

#define CROSSLOG_WITH_AS_(style, number, logger, level, fields, ...)                               \
    CROSSLOG_IF_(style, CROSSLOG_CHECK_::admits_(logger, level), number, CROSSLOG_GATE_, 0, level, \
        (crosslog_array_of_ fields,), __VA_ARGS__)

#define CROSSLOG_LIMITED_AS_(style, number, limit, logger, level, fields, ...)                     \
    CROSSLOG_IF_(style,                                                                            \
        CROSSLOG_CHECK_::admits_(logger, level) &&                                                 \
            CROSSLOG_CHECK_{CROSSLOG_GATE_}.passes_(crosslog_limit_([] {}),                        \
                                                    CROSSLOG_UNWRAP_ limit),                       \
        number, CROSSLOG_GATE_, crosslog_held_<int64_t>::pop_(), level,                            \
        (crosslog_array_of_(CROSSLOG_UNWRAP_ fields crosslog_end_()),), __VA_ARGS__)

#define CROSSLOG_IS_PRIORITY_(level)                                                               \
    (CROSSLOG_HAS_SYSLOG_H_ && crosslog_is_bare_number_(CROSSLOG_EXPANDED_(level)))

#define CROSSLOG_AT_AS_(style, number, logger, level, ...)                                         \
    style((CROSSLOG_CHECK_::admits_at_(logger, level)), CROSSLOG_GATE_, 0,                         \
        (crosslog_place_at_<number, __LINE__, CROSSLOG_IS_PRIORITY_(level)>{                       \
            __FILE__, CROSSLOG_FUNCTION_, crosslog_held_<int>::pop_()}),                           \
        (), __VA_ARGS__)
/* clang-format on */

#define CROSSLOG_LOG_ROOT_(...) CROSSLOG_ROOT_AS_(CROSSLOG_PRINTF_STYLE_, __VA_ARGS__)
#define CROSSLOG_LOG_(...) CROSSLOG_LOG_AS_(CROSSLOG_PRINTF_STYLE_, __VA_ARGS__)
#define CROSSLOG_LOG_WITH_(...) CROSSLOG_WITH_AS_(CROSSLOG_PRINTF_STYLE_, __VA_ARGS__)
#define CROSSLOG_LIMITED_(...) CROSSLOG_LIMITED_AS_(CROSSLOG_PRINTF_STYLE_, __VA_ARGS__)
#define CROSSLOG_AT_(...) CROSSLOG_AT_AS_(CROSSLOG_PRINTF_STYLE_, __VA_ARGS__)
