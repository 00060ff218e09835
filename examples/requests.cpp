/*
 * crosslog in C++20: {} formats, a context that goes with a job to another thread, and an exception
 * that nobody catches.
 *
 *     requests          serves two users
 *     requests carol    and then one who is unknown
 */
#include <crosslog.hpp>
#include <map>
#include <string>
#include <thread>

static void charge(const std::string &user)
{
    static const std::map<std::string, double> totals = {{"alice", 12.5}, {"bob", 7}};
    CROSSLOG_INFO_FMT("charged {} {:.2f} euros", user, totals.at(user));
}

static void serve(int id, const std::string &user)
{
    const crosslog::scope request(crosslog_int("request", id), crosslog_str("user", user));
    CROSSLOG_INFO_FMT("accepted");
    std::thread worker([&user, context = crosslog::context::copy()] {
        const crosslog::context_scope in(context);
        charge(user);
    });
    worker.join();
}

int main(int argc, char **argv)
{
    crosslog_open("file=stdout");
    crosslog::log_uncaught_exceptions();
    serve(1, "alice");
    serve(2, "bob");
    if (argc > 1)
        serve(3, argv[1]);
}
