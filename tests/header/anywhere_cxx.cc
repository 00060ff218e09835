/* The places for a log macro that only C++ has. See anywhere_cxx.txt. */
#include <crosslog.h>

#if __cplusplus >= 202002L
#include <coroutine>
#endif

namespace
{

crosslog_logger net = CROSSLOG_LOGGER("net");

const int opened = crosslog_open("file=stdout pattern='{time} {logger}: {message} {fields}'");
const int at_namespace_scope = CROSSLOG_LOG(&net, INFO, "namespace %d", opened);
const int limited_there = CROSSLOG_LIMITED(CROSSLOG_ONCE, &net, INFO, "namespace once");

struct Members {
    static const int never_defined = 7;
    int first = CROSSLOG_LOG_WITH(&net, INFO, (crosslog_int("n", 1)), "default member");
    int second;

    explicit Members(int given = CROSSLOG_INFO("default argument"))
        : second(CROSSLOG_INFO("initializer %d %d", given, never_defined))
    {
    }

    ~Members()
    {
        CROSSLOG_INFO("destructor %d", first + second);
    }
};

constexpr int checked(int x)
{
    return x >= 0 ? x : (CROSSLOG_LOG(&net, WARN, "constexpr %d", x), CROSSLOG_INFO("again"), 0);
}
static_assert(checked(1) == 1, "");

constexpr int checked_once(int x)
{
    return x >= 0 ? x : CROSSLOG_LIMITED(CROSSLOG_ONCE, &net, WARN, "constexpr once");
}
static_assert(checked_once(2) == 2, "");

template <int a, int b> struct Sum {
    enum { value = a + b };
};

/* Each instantiation has a limit of its own. */
template <typename... Numbers> void from_pack(Numbers... numbers)
{
    CROSSLOG_LIMITED(CROSSLOG_ONCE, &net, INFO, "pack %d %d", static_cast<int>(numbers)...);
    const int each[] = {CROSSLOG_LOG(&net, INFO, "each %d", static_cast<int>(numbers))...};
    static_cast<void>(each);
}

auto unevaluated() noexcept(noexcept(CROSSLOG_INFO("never"))) -> decltype(CROSSLOG_INFO("never"))
{
    return CROSSLOG_INFO("comma %d, lambda %d", Sum<1, 2>::value, [] { return 4; }());
}

#if __cplusplus >= 202002L
std::coroutine_handle<> waiting;

struct Pair {
    int first, second;
};

struct Task {
    struct promise_type {
        static Task get_return_object()
        {
            return {};
        }
        static std::suspend_never initial_suspend()
        {
            return {};
        }
        static std::suspend_never final_suspend() noexcept
        {
            return {};
        }
        static void return_void()
        {
        }
        static void unhandled_exception()
        {
        }
    };
};

struct Five : std::suspend_always {
    static void await_suspend(std::coroutine_handle<> handle)
    {
        waiting = handle;
    }
    static int await_resume()
    {
        return 5;
    }
};

Task in_coroutine()
{
    const auto [status, bytes] = Pair{200, 9};
    CROSSLOG_DEBUG("disabled %d", co_await Five());
    CROSSLOG_LOG(&net, INFO, "awaited %d %d %d", co_await Five(), status, bytes);
    CROSSLOG_LOG_WITH(&net, INFO, (crosslog_int("n", co_await Five())), "awaited");
}

void interleave()
{
    static crosslog_logger other = CROSSLOG_LOGGER("other");
    in_coroutine();
    CROSSLOG_LOG(&other, INFO, "suspended");
    waiting.resume();
    waiting.resume();
}
#else
void interleave()
{
    static crosslog_logger other = CROSSLOG_LOGGER("other");
    CROSSLOG_LOG(&other, INFO, "suspended");
    CROSSLOG_LOG(&net, INFO, "awaited 5 200 9");
    CROSSLOG_LOG_WITH(&net, INFO, (crosslog_int("n", 5)), "awaited");
}
#endif

} // namespace

int main(int count, char **)
{
    {
        const Members members;
    }
    checked(-count);
    checked_once(-count);
    from_pack(1, 2);
    from_pack(3L, 4L);
    unevaluated();
    interleave();
    return at_namespace_scope + limited_there - 2;
}
