/* Part of <crosslog.hpp>: passes the values of a `{}` format as the macros of C++ pass printf's. */
#ifndef CROSSLOG_BRACES_HPP
#define CROSSLOG_BRACES_HPP

#include <crosslog.h>

#include <string_view>
#include <type_traits>
#include <utility>

#include "translate.hpp"

namespace crosslog::detail
{

template <typename Type, typename... Others>
constexpr bool is_among = (std::is_same_v<Type, Others> || ...);

template <typename Value> constexpr kind kind_of()
{
    using Type = std::decay_t<Value>;
    if constexpr (std::is_enum_v<Type>)
        return kind_of<decltype(+std::underlying_type_t<Type>())>();
    else if constexpr (is_among<Type, bool, char>)
        return std::is_same_v<Type, bool> ? kind::boolean : kind::character;
    else if constexpr (is_among<Type, signed char, short, int, long, long long>)
        return sizeof(Type) > sizeof(int) ? kind::int64 : kind::int32;
    else if constexpr (is_among<Type, unsigned char, unsigned short, unsigned, unsigned long,
                                unsigned long long>)
        return sizeof(Type) > sizeof(int) ? kind::uint64 : kind::uint32;
    else if constexpr (is_among<Type, float, double>)
        return std::is_same_v<Type, float> ? kind::real32 : kind::real64;
    else if constexpr (is_among<Type, char *, const char *>)
        return kind::c_string;
    else if constexpr (is_among<std::remove_cv_t<std::remove_pointer_t<Type>>, wchar_t, char8_t,
                                char16_t, char32_t>)
        return kind::unknown;
    else if constexpr (std::is_null_pointer_v<Type> ||
                       (std::is_pointer_v<Value> &&
                        std::is_convertible_v<Type, const volatile void *>))
        return kind::pointer;
    else
        return std::is_convertible_v<const Type &, std::string_view> ? kind::view : kind::unknown;
}

/* Makes the call ambiguous for a function that would take the value only by a conversion. */
struct any_value {
    template <typename Value> any_value(const Value &);
};
void crosslog_format_as(any_value) = delete;

/* A type's own function comes first, so that an enum can have names. */
template <typename Value> decltype(auto) resolve(const Value &value)
{
    if constexpr (requires { crosslog_format_as(value); })
        return crosslog_format_as(value);
    else
        return (value);
}

/* The library takes its address. */
struct view {
    const char *data;
    size_t size;
};

template <kind as, typename Value> auto convert(const Value &value)
{
    constexpr kind type = kind_of<Value>();
    if constexpr (as == kind::amount) {
        const auto number = static_cast<unsigned long>(value);
        return static_cast<int>(static_cast<long>(number) < 0 ? 0
                                : number < 999999999          ? number
                                                              : 999999999);
    } else if constexpr (as == kind::view) {
        const std::string_view text = value;
        return view{text.data(), text.size()};
    } else if constexpr (as == kind::c_string && type == kind::boolean) {
        return value ? +"true" : +"false";
    } else if constexpr (as == kind::c_string) {
        return static_cast<const char *>(value);
    } else if constexpr (type == kind::pointer) {
        return reinterpret_cast<uintptr_t>(static_cast<const volatile void *>(value));
    } else if constexpr (type == kind::character) {
        return static_cast<unsigned>(static_cast<unsigned char>(value));
    } else if constexpr (as == kind::real32 || as == kind::real64) {
        return static_cast<double>(value);
    } else if constexpr (as == kind::int64 || as == kind::uint64) {
        return static_cast<long>(value);
    } else {
        return static_cast<int>(value);
    }
}

template <typename Value> auto pass(const Value &value)
{
    if constexpr (std::is_same_v<Value, view>)
        return static_cast<const void *>(&value);
    else
        return value;
}

template <size_t index, typename First, typename... Rest>
const auto &pick(const First &first, const Rest &...rest)
{
    if constexpr (index == 0)
        return first;
    else
        return detail::pick<index - 1>(rest...);
}

template <size_t size> struct literal {
    char text[size] = {};

    constexpr literal(const char (&from)[size]) : literal(from, size)
    {
    }

    constexpr literal(const char *from, size_t count)
    {
        for (size_t i = 0; i < count; i++)
            text[i] = from[i];
    }
};

/* In each file, as sites are: g++ would share a format between the builds of a plugin. */
namespace
{
template <literal format, kind... kinds> struct translated {
    static_assert(((kinds != kind::unknown) && ...),
                  "a {} cannot take this type: declare crosslog_format_as() for it");
    static constexpr kind list[] = {kinds..., kind::unknown};
    static constexpr translation<sizeof format.text - 1> result{format.text, list,
                                                                sizeof...(kinds)};
    static constexpr literal<result.size + 1> for_printf{result.text, result.size};
    static constexpr bool is_valid =
        result.error == fault::none && ((kinds != kind::unknown) && ...);

    static_assert(result.error != fault::unmatched_brace,
                  "the format has a brace with no partner: write {{ or }} for a brace");
    static_assert(result.error != fault::too_few_values, "the format has a {} with no value");
    static_assert(result.error != fault::too_many_values, "a value has no {} in the format");
    static_assert(result.error != fault::mixed_numbering, "the format has both {} and {0}");
    static_assert(result.error != fault::unsuitable,
                  "a {} has a specification that is malformed, or does not suit its value");
    static_assert(
        result.error != fault::unsupported,
        "the format has L, a, A, ?, a NUL, a fill that is not UTF-8, or too long a number");
};

template <literal format, typename Place> struct braces_call {
    const crosslog_gate_v2 *gate;
    int64_t suppressed;
    Place place;

    template <typename... Values> int log(std::nullptr_t none, const Values &...values) const
    {
        return send(none, detail::resolve(values)...);
    }

    template <size_t count, typename... Values>
    int log(crosslog_array_<count> &&fields, std::nullptr_t /*end*/, const Values &...values) const
    {
        return send(&fields, detail::resolve(values)...);
    }

  private:
    template <typename Fields, typename... Values>
    int send(Fields fields, const Values &...values) const
    {
        using plan = translated<format, kind_of<Values>()...>;
        if constexpr (plan::is_valid)
            send_in_order<plan>(std::make_index_sequence<plan::result.count>(), fields, values...);
        return 1;
    }

    /* A view is a temporary, which lasts until the call returns. */
    template <typename plan, size_t... order, typename Fields, typename... Values>
    void send_in_order(std::index_sequence<order...> /*order*/, Fields fields,
                       const Values &...values) const
    {
        call<plan>(fields, detail::pass(detail::convert<plan::result.arguments[order].as>(
                               detail::pick<plan::result.arguments[order].index>(values...)))...);
    }

    template <typename plan, typename Fields, typename... Arguments>
    void call([[maybe_unused]] Fields fields, Arguments... arguments) const
    {
        const crosslog_call_ to = {gate, suppressed, place.template site_<plan>()};
        if constexpr (std::is_null_pointer_v<Fields>)
            to.log_(plan::for_printf.text, arguments...);
        else
            to.log_(std::move(*fields), plan::for_printf.text, arguments...);
    }
};

template <literal format, typename Place>
braces_call<format, Place> braces_call_of(const crosslog_gate_v2 *gate, int64_t suppressed,
                                          Place place)
{
    return {gate, suppressed, place};
}
} // namespace

} // namespace crosslog::detail

/* clang-format off */
#define CROSSLOG_BRACES_STYLE_(enabled, gate, suppressed, place, array, format, ...)               \
    (enabled ? ::crosslog::detail::braces_call_of<"" format>(gate, suppressed, place)              \
                   .log(CROSSLOG_UNWRAP_ array nullptr __VA_OPT__(,) __VA_ARGS__)                  \
             : 1)
/* clang-format on */

#define CROSSLOG_ROOT_FMT_(...) CROSSLOG_ROOT_AS_(CROSSLOG_BRACES_STYLE_, __VA_ARGS__)

#endif
