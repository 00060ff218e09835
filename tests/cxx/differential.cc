/*
 * Seeded formats and values against libfmt. Its shortest form of a float differs from that of
 * std::format, which is defined as std::to_chars(), so those are held against that.
 */
#include <bit>
#include <charconv>
#include <cmath>
#include <fmt/core.h>
#include <random>

#include "check.hpp"

namespace
{

std::mt19937_64 &chance()
{
    static std::mt19937_64 engine(1);
    return engine;
}

uint64_t below(uint64_t limit)
{
    return chance()() % limit;
}

uint64_t any_integer()
{
    const uint64_t magnitude = chance()() >> below(64);
    return below(2) == 0 ? magnitude : -magnitude;
}

template <typename Real> Real any_real(bool finite)
{
    using Bits = std::conditional_t<sizeof(Real) == sizeof(uint32_t), uint32_t, uint64_t>;
    using limits = std::numeric_limits<Real>;
    const Real sign = below(2) == 0 ? 1 : -1;
    const Real some = static_cast<Real>(chance()() >> below(64));
    const Real choices[] = {
        std::bit_cast<Real>(static_cast<Bits>(chance()())),
        std::bit_cast<Real>(static_cast<Bits>(below(2000))),
        some,
        some / 4,
        static_cast<Real>(static_cast<double>(below(100000)) *
                          std::pow(10.0, static_cast<int>(below(50)) - 25)),
        std::ldexp(Real(1),
                   static_cast<int>(below(2 * limits::max_exponent)) - limits::max_exponent),
        below(2) == 0 ? limits::infinity() : limits::quiet_NaN(),
    };
    const Real value = sign * choices[below(std::size(choices))];
    return finite && !std::isfinite(value) ? limits::max() : value;
}

template <typename Type> Type any(std::string_view format)
{
    static const char *const texts[] = {"",
                                        "a",
                                        "sixteen-letters!",
                                        "na\u00efve caf\u00e9",
                                        "100% {} \"of\" a text that is longer than two blocks",
                                        "\u65e5\u672c\U0001f600"};
    if constexpr (std::is_floating_point_v<Type>)
        /* libfmt 9 aligns an infinity to the left by default, and does not fill it with zeros. */
        return any_real<Type>(format.find_first_of("<>^") == std::string_view::npos ||
                              format.find(":0") != std::string_view::npos);
    else if constexpr (std::is_same_v<Type, bool>)
        return below(2) == 0;
    else if constexpr (std::is_same_v<Type, char>)
        return static_cast<char>(' ' + below(95));
    else if constexpr (std::is_integral_v<Type>)
        return static_cast<Type>(any_integer());
    else if constexpr (std::is_same_v<Type, const void *>)
        return reinterpret_cast<Type>(chance()() >> below(64));
    else
        /* Its precision counts characters, and not columns. */
        return texts[below(std::size(texts) -
                           (format.find('.') == std::string_view::npos ? 0 : 1))];
}

template <typename Type>
void compare(checked_log &log, const char *format, void (*log_it)(const Type &, int, int))
{
    for (int round = 0; round < 60; round++) {
        const Type value = any<Type>(format);
        const int width = 1 + static_cast<int>(below(30));
        const int precision = static_cast<int>(below(25));
        log_it(value, width, precision);
        log.expect(fmt::vformat(format, fmt::make_format_args(value, width, precision)), format);
    }
}

template <typename Real> void compare_shortest(checked_log &log)
{
    for (int round = 0; round < 200000; round++) {
        const Real value = any_real<Real>(false);
        char text[64];
        CROSSLOG_INFO_FMT("{}", value);
        log.expect({text, std::to_chars(text, std::end(text), value).ptr}, "shortest");
    }
}

} // namespace

#define CASE(Type, format)                                                                         \
    compare<Type>(log, format, [](Type const &value, int width, int precision) {                   \
        CROSSLOG_INFO_FMT(format, value, width, precision);                                        \
    });

int main()
{
    checked_log log("format=raw");
#include "formats.inc" /* from formats.py */
    compare_shortest<float>(log);
    compare_shortest<double>(log);
    return log.finish();
}
