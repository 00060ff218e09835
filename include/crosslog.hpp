/*
 * crosslog for C++20: formats in the style of std::format, guards for context, and a line for
 * an uncaught exception. All of <crosslog.h> is available too.
 * SPDX-License-Identifier: MIT
 */
#ifndef CROSSLOG_HPP
#define CROSSLOG_HPP

#if __cplusplus < 202002L
#error "<crosslog.hpp> needs C++20. <crosslog.h> works from C++11 on."
#endif

#include <crosslog.h>

#include <cstdlib>
#include <cxxabi.h>
#include <exception>
#include <new>
#include <string_view>
#include <type_traits>
#include <utility>

#include "crosslog/braces.hpp"

/*
 * Each is the macro without _FMT, with a literal `{}` format that is checked as it is compiled.
 * A value is a string, a string view, a number, a bool, a char, an enum or a pointer. For another
 * type, declare `crosslog_format_as(const Type &)` beside it, which returns one of those.
 *
 * Thread-safe. Not signal-safe. Can block as CROSSLOG_INFO() can.
 */
#define CROSSLOG_TRACE_FMT(...) CROSSLOG_ROOT_FMT_(CROSSLOG_LEVEL_TRACE, __VA_ARGS__)
#define CROSSLOG_DEBUG_FMT(...) CROSSLOG_ROOT_FMT_(CROSSLOG_LEVEL_DEBUG, __VA_ARGS__)
#define CROSSLOG_INFO_FMT(...) CROSSLOG_ROOT_FMT_(CROSSLOG_LEVEL_INFO, __VA_ARGS__)
#define CROSSLOG_WARN_FMT(...) CROSSLOG_ROOT_FMT_(CROSSLOG_LEVEL_WARN, __VA_ARGS__)
#define CROSSLOG_ERROR_FMT(...) CROSSLOG_ROOT_FMT_(CROSSLOG_LEVEL_ERROR, __VA_ARGS__)
#define CROSSLOG_FATAL_FMT(...) CROSSLOG_ROOT_FMT_(CROSSLOG_LEVEL_FATAL, __VA_ARGS__)
#define CROSSLOG_LOG_FMT(logger, level, ...)                                                       \
    CROSSLOG_LOG_AS_(CROSSLOG_BRACES_STYLE_, __COUNTER__, logger, CROSSLOG_LEVEL_##level,          \
                     __VA_ARGS__)
#define CROSSLOG_LOG_WITH_FMT(logger, level, fields, ...)                                          \
    CROSSLOG_WITH_AS_(CROSSLOG_BRACES_STYLE_, __COUNTER__, logger, CROSSLOG_LEVEL_##level, fields, \
                      __VA_ARGS__)
#define CROSSLOG_AT_FMT(logger, level, ...)                                                        \
    CROSSLOG_AT_AS_(CROSSLOG_BRACES_STYLE_, __COUNTER__, logger, level, __VA_ARGS__)
#define CROSSLOG_LIMITED_FMT(limit, logger, level, ...)                                            \
    CROSSLOG_LIMITED_AS_(CROSSLOG_BRACES_STYLE_, __COUNTER__, limit, logger,                       \
                         CROSSLOG_LEVEL_##level, (), __VA_ARGS__)
#define CROSSLOG_LIMITED_WITH_FMT(limit, logger, level, fields, ...)                               \
    CROSSLOG_LIMITED_AS_(CROSSLOG_BRACES_STYLE_, __COUNTER__, limit, logger,                       \
                         CROSSLOG_LEVEL_##level, (CROSSLOG_UNWRAP_ fields, ), __VA_ARGS__)

/* A field from a std::string or a view. Thread-safe. Signal-safe. Does not block. */
inline crosslog_field crosslog_str(const char *key, std::string_view text) noexcept
{
    return crosslog_strn(key, text.empty() ? "" : text.data(), text.size());
}

/* All of this is thread-safe as the C calls are, is not signal-safe, and blocks only briefly. */
namespace crosslog
{

/* Pushes fields, and pops them at its end. The context that they went into has to outlive it. */
class scope
{
  public:
    template <typename... Fields>
    [[nodiscard]] explicit scope(const crosslog_field &first, const Fields &...more) noexcept
        : owner_(crosslog_context_current()), count_(1 + sizeof...(more))
    {
        crosslog_push(first);
        (crosslog_push(more), ...);
    }

    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;

    /* A coroutine that is destroyed while it is suspended has another's context in place. */
    ~scope()
    {
        crosslog_context *const current = crosslog_context_current();
        if (current != owner_)
            crosslog_context_swap(owner_);
        for (size_t i = 0; i < count_; i++)
            crosslog_pop();
        if (current != owner_)
            crosslog_context_swap(current);
    }

  private:
    crosslog_context *owner_;
    size_t count_;
};

/* Owns a crosslog_context. Without memory it throws std::bad_alloc, or aborts if it cannot. */
class context
{
  public:
    context() : context(crosslog_context_new())
    {
    }

    /* One with the fields that this thread has now. */
    [[nodiscard]] static context copy()
    {
        return context(crosslog_context_copy());
    }

    context(context &&other) noexcept : object_(std::exchange(other.object_, nullptr))
    {
    }

    context &operator=(context &&other) noexcept
    {
        std::swap(object_, other.object_);
        return *this;
    }

    context(const context &) = delete;
    context &operator=(const context &) = delete;

    ~context()
    {
        crosslog_context_free(object_);
    }

    [[nodiscard]] crosslog_context *get() const noexcept
    {
        return object_;
    }

  private:
    explicit context(crosslog_context *object) : object_(object)
    {
#ifdef __cpp_exceptions
        if (!object)
            throw std::bad_alloc();
#else
        if (!object)
            std::abort();
#endif
    }

    crosslog_context *object_;
};

/* Swaps a context in, and the previous one back at its end. It must not span a co_await. */
class context_scope
{
  public:
    [[nodiscard]] explicit context_scope(const context &in) noexcept
        : previous_(crosslog_context_swap(in.get()))
    {
    }

    explicit context_scope(const context &&) = delete;
    context_scope(const context_scope &) = delete;
    context_scope &operator=(const context_scope &) = delete;

    ~context_scope()
    {
        crosslog_context_swap(previous_);
    }

  private:
    crosslog_context *previous_;
};

#ifdef __cpp_exceptions

/* Hidden, or g++ would keep a plugin that has these from being unloaded. */
#pragma GCC visibility push(hidden)

namespace detail
{
inline std::terminate_handler previous_handler;

inline void log_exception(const std::type_info &type)
{
    char *const readable = abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr);
    const char *const name = readable ? readable : type.name();
    try {
        throw;
    } catch (const std::exception &exception) {
        crosslog_printf(CROSSLOG_LEVEL_FATAL, "uncaught exception %s: %s", name, exception.what());
    } catch (...) {
        crosslog_printf(CROSSLOG_LEVEL_FATAL, "uncaught exception %s", name);
    }
    std::free(readable);
}

[[noreturn]] inline void log_and_terminate()
{
    if (const std::type_info *const type = abi::__cxa_current_exception_type())
        log_exception(*type);
    else
        crosslog_printf(CROSSLOG_LEVEL_FATAL, "std::terminate() was called with no exception");
    if (previous_handler)
        previous_handler();
    std::abort();
}
} // namespace detail

/*
 * Has std::terminate() log the exception's type and what() at FATAL, and then go on to the handler
 * that it had. Call it once, before other threads start.
 */
inline void log_uncaught_exceptions() noexcept
{
    if (!detail::previous_handler)
        detail::previous_handler = std::set_terminate(detail::log_and_terminate);
}

#pragma GCC visibility pop

#endif

} // namespace crosslog

#endif
