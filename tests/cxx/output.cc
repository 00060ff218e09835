/* Each macro and type of <crosslog.hpp>, and what the standard says where libfmt differs. */
#include <limits>
#include <sys/mman.h>

#include "check.hpp"

namespace shop
{
enum class size : char { small = 65 };
enum state { open, paid };
enum color { red = 1 };

struct id {
    id(int from) : number(1000 + from)
    {
    }
    int number;
};

static int crosslog_format_as(id it)
{
    return it.number;
}

struct order {
    int id;
    unsigned items : 3;
};

static std::string crosslog_format_as(const order &it)
{
    return "an order with a long name, number " + std::to_string(it.id);
}

static const char *crosslog_format_as(state it)
{
    return it == paid ? "paid" : "open";
}
} // namespace shop

namespace
{

crosslog_logger net = CROSSLOG_LOGGER("net");

#define EXPECT(text, ...)                                                                          \
    (CROSSLOG_INFO_FMT(__VA_ARGS__), log.expect("INFO  " + std::string(text), #__VA_ARGS__))

void use_each_macro(checked_log &log)
{
    const std::string name = "alice";
    int evaluated = 0;
    CROSSLOG_TRACE_FMT("{}", evaluated++);
    CROSSLOG_DEBUG_FMT("{}", evaluated++);
    EXPECT("0", "{}", evaluated);
    CROSSLOG_WARN_FMT("none");
    log.expect("WARN  none");
    CROSSLOG_ERROR_FMT("{}", 1);
    log.expect("ERROR 1");
    CROSSLOG_FATAL_FMT("{}", name);
    log.expect("FATAL alice");
    CROSSLOG_LOG_FMT(&net, INFO, "{} took {:.3f} ms", name, 1.5);
    log.expect("INFO  net: alice took 1.500 ms");
    CROSSLOG_LOG_WITH_FMT(
        &net, WARN,
        (crosslog_str("to", name + "@a-long-name.example"), crosslog_str("cc", std::string_view())),
        "{}", 2);
    log.expect("WARN  net: 2 to=alice@a-long-name.example cc=\"\"");
    for (const crosslog_level level :
         {CROSSLOG_LEVEL_DEBUG, CROSSLOG_LEVEL_WARN, CROSSLOG_LEVEL_INFO}) {
        CROSSLOG_AT_FMT(&net, level, "at {}", level);
        CROSSLOG_LIMITED_FMT(CROSSLOG_ONCE, nullptr, INFO, "once {}", name);
        CROSSLOG_LIMITED_WITH_FMT(CROSSLOG_EVERY(2), &net, INFO, (crosslog_int("n", 1)), "second");
    }
    for (const char *line : {"INFO  once alice", "INFO  net: second n=1", "WARN  net: at 3",
                             "INFO  net: at 2", "INFO  net: second n=1 suppressed=1"})
        log.expect(line);
}

void use_each_type(checked_log &log)
{
    char buffer[8] = "abc";
    const char *const null = nullptr;
    const shop::order order = {7, 5};
    EXPECT("abc literal (null) 0x0", "{} {} {} {}", buffer, "literal", null, nullptr);
    EXPECT("65 0x41 paid  5", "{} {:#x} {:5} {}", shop::size::small, shop::size::small, shop::paid,
           order.items);
    EXPECT("an order with a long name, number 7", "{}", order);
    EXPECT("1001 1", "{} {}", shop::id(1), shop::red);
    EXPECT("a\\x00b||", "{}|{}|", std::string("a\0b", 3), std::string_view());
    EXPECT("b a b", "{1} {0} {1}", 'a', 'b');
    EXPECT("1 2 3 4 5 6 7 8 9 10 11 x", "{} {} {} {} {} {} {} {} {} {} {} {}", 1, 2L, 3U, 4.0, 5.0F,
           6, 7, 8, 9, 10, 11, std::string("x"));
}

template <typename Value> void log_from_a_template(crosslog_level level, const Value &value)
{
    CROSSLOG_INFO_FMT("{}", value);
    CROSSLOG_AT_FMT(nullptr, level, "{}", value);
}

void use_one_place_with_several_types(checked_log &log)
{
    log_from_a_template(CROSSLOG_LEVEL_WARN, 5);
    log_from_a_template(CROSSLOG_LEVEL_WARN, std::string("five"));
    log_from_a_template(CROSSLOG_LEVEL_WARN, 5.5);
    for (const std::string text : {"5", "five", "5.5"}) {
        log.expect("INFO  " + text);
        log.expect("WARN  " + text);
    }
}

void follow_the_standard(checked_log &log)
{
    const double infinity = std::numeric_limits<double>::infinity();
    EXPECT("10000 1e+05 0.001 1e-04 -0 0.1 1e+23", "{} {} {} {} {} {} {}", 1e4, 1e5, 1e-3, 1e-4,
           -0.0, 0.1F, 1e23);
    EXPECT("1. 1.e+20 3.14 1.2e+02 1.0e+02", "{:#} {:#} {:.3} {:.2} {:#.2g}", 1.0, 1e20, 3.14159,
           123.0, 99.9);
    EXPECT("1. 1.00 ? ?", "{:#.3} {:#.3g} {:c} {:c}", 1.0, 1.0, 0x263a, -129);
    EXPECT("+0001.5|1.5    |   -inf|  INF", "{:+07}|{:<07}|{:07}|{:5F}", 1.5, 1.5, -infinity,
           infinity);
    EXPECT("+1 0x1 200|   A|A   |  65", "{:+} {:#x} {:d}|{:4c}|{:4}|{:4d}", 1U, true, '\310', 65,
           'A', 'A');
    EXPECT("-0b101 0 010 0x0 0x00ff", "{:#b} {:#o} {:#o} {:#x} {:06}", -5, 0, 8, 0,
           reinterpret_cast<void *>(255));
    EXPECT("\u65e5 |e\u0301  |", "{:3.3}|{:3}|", "\u65e5\u672c", "e\u0301");
    EXPECT("   1.50|x", "{:{}.{}f}|{:{}}", 1.5, 7UL, 2, 'x', -3);
}

/* The longest are formatted by the caller. No read may stray into the page after a view. */
void use_views_of_every_size(checked_log &log)
{
    const size_t page = 65536;
    void *const memory =
        mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *const end = static_cast<char *>(memory) + page;
    if (memory == MAP_FAILED || mprotect(end, page, PROT_NONE) != 0)
        std::abort();
    for (size_t i = 1; i <= page; i++)
        *(end - i) = static_cast<char>('a' + i % 23);
    for (size_t size = 0; size < 9000; size += 1 + size / 50) {
        const std::string_view view(end - size, size);
        EXPECT("<" + std::string(view) + "> **1.5", "<{}> {:*>5}", view, 1.5);
        std::string changing(view);
        EXPECT(changing + changing, "{0}{0}", changing);
        changing.assign(size, '?');
    }
}

void use_scopes(checked_log &log)
{
    const crosslog::scope outer(crosslog_int("a", 1));
    crosslog::context copy;
    try {
        const crosslog::scope inner(crosslog_int("b", 2), crosslog_int("c", 3));
        copy = crosslog::context::copy();
        EXPECT("inner a=1 b=2 c=3", "inner");
        throw std::exception();
    } catch (const std::exception &) {
        EXPECT("caught a=1", "caught");
    }
    {
        const crosslog::context_scope in(copy);
        EXPECT("copy a=1 b=2 c=3", "copy");
    }
    EXPECT("own a=1", "own");
}

constexpr int in_a_constexpr_function(int number)
{
    return number > 0 ? number : CROSSLOG_INFO_FMT("{}", number);
}
static_assert(in_a_constexpr_function(2) == 2);

} // namespace

int main()
{
    checked_log log("pattern='{level} {logger}: {message} {fields}'");
    use_each_macro(log);
    use_each_type(log);
    use_one_place_with_several_types(log);
    follow_the_standard(log);
    use_views_of_every_size(log);
    use_scopes(log);
    return log.finish();
}
