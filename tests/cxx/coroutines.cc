/* Two requests take turns on one thread, move to another, and one is cancelled. */
#include <coroutine>
#include <thread>

#include "check.hpp"

namespace
{

class request
{
  public:
    struct promise_type {
        request get_return_object()
        {
            return request(std::coroutine_handle<promise_type>::from_promise(*this));
        }

        static std::suspend_always initial_suspend()
        {
            return {};
        }

        static std::suspend_always final_suspend() noexcept
        {
            return {};
        }

        static void return_void()
        {
        }

        static void unhandled_exception()
        {
            std::terminate();
        }
    };

    void resume()
    {
        const crosslog::context_scope in(context_);
        handle_.resume();
    }

    void destroy()
    {
        handle_.destroy();
    }

  private:
    explicit request(std::coroutine_handle<> handle) : handle_(handle)
    {
    }

    std::coroutine_handle<> handle_;
    crosslog::context context_;
};

request serve(std::string user)
{
    const crosslog::scope whole(crosslog_str("user", user));
    CROSSLOG_INFO_FMT("{} arrives", user);
    co_await std::suspend_always();
    {
        const crosslog::scope step(crosslog_int("step", 2));
        CROSSLOG_INFO_FMT("{} waits", user);
        co_await std::suspend_always();
        CROSSLOG_INFO_FMT("{} goes on", user);
    }
    CROSSLOG_INFO_FMT("{} leaves", user);
}

} // namespace

int main()
{
    checked_log log("pattern='{message} {fields}'");
    const crosslog::scope own(crosslog_int("loop", 1));
    request alice = serve("alice");
    request bob = serve("bob");
    for (int turn = 0; turn < 2; turn++) {
        alice.resume();
        bob.resume();
    }
    bob.destroy();
    CROSSLOG_INFO_FMT("bob is cancelled");
    crosslog_flush(-1);
    std::thread([&] { alice.resume(); }).join();
    alice.destroy();
    for (const char *line :
         {"alice arrives user=alice", "bob arrives user=bob", "alice waits user=alice step=2",
          "bob waits user=bob step=2", "bob is cancelled loop=1", "alice goes on user=alice step=2",
          "alice leaves user=alice"})
        log.expect(line);
    return log.finish();
}
