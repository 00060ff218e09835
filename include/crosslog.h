/*
 * crosslog: buffered logging that keeps its last lines when the process dies.
 * SPDX-License-Identifier: MIT
 *
 * A call that returns int gives 0 or a negative errno unless it says otherwise,
 * and crosslog_error() explains a failure. No call changes errno. Names that end
 * in an underscore or in _v2 serve the macros; programs do not use them.
 *
 * The comments that open with two stars are the source of the API reference and
 * of the man pages.
 */
#ifndef CROSSLOG_H
#define CROSSLOG_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#define CROSSLOG_NULL_ nullptr
#else
#define CROSSLOG_NULL_ NULL
#endif

#define CROSSLOG_API_ __attribute__((__visibility__("default")))
#define CROSSLOG_PRINTF_(string, first) __attribute__((__format__(__printf__, string, first)))

/* Not static, which an inline function of C could not call. The library has the definitions too. */
#ifndef CROSSLOG_INLINE_
#define CROSSLOG_INLINE_ extern __inline__ __attribute__((__gnu_inline__))
#endif

/** # Opening and closing */

/**
 * Starts logging. `settings` holds `key=value` pairs, such as
 * `"file=app.log format=json"`; NULL gives the defaults. They override earlier
 * calls of crosslog_set(), and the `CROSSLOG` environment variable overrides
 * both, key by key. Until open, and after close, lines go straight to stderr.
 *
 * Fails with -EINVAL for an unknown key or a bad value, -EALREADY when the log
 * is open, or the error of a file that cannot be opened. A mistake in the
 * variable does not fail it: that pair is left out, with a warning in the log and
 * on stderr. Lines that an earlier process of this log left pending come first.
 *
 * Thread-safe. Not signal-safe. Can block.
 */
CROSSLOG_API_ int crosslog_open(const char *settings);

/**
 * Gives one setting, with no quoting. `level` and `level.NAME` may change at any
 * time; other keys fail with -EBUSY while the log is open. A NULL value for
 * `level.NAME` makes that logger inherit again.
 *
 * Thread-safe. Not signal-safe. Can block while another thread opens or closes.
 */
CROSSLOG_API_ int crosslog_set(const char *key, const char *value);

/**
 * Waits until the lines accepted before the call are written, for at most
 * `timeout_ms`; -1 sets no limit. Fails with -ETIMEDOUT, or with the error that a
 * sink has met since the last flush.
 *
 * Thread-safe. Not signal-safe. Can block.
 */
CROSSLOG_API_ int crosslog_flush(int timeout_ms);

/**
 * Flushes, then waits until the files are on disk. The timeout covers the flush;
 * the disk takes what it takes. Pipes, terminals and sockets need no syncing.
 *
 * Thread-safe. Not signal-safe. Can block.
 */
CROSSLOG_API_ int crosslog_sync(int timeout_ms);

/**
 * Writes what is pending, closes the sinks and forgets the settings. Like exit,
 * it waits for a reader that is still there, unless `overflow=drop`. It fails with
 * -ETIMEDOUT when it gives up on a sink. The log can be opened again. A program
 * need not close before it exits, and closing a closed log does nothing.
 *
 * Thread-safe. Not signal-safe. Can block.
 */
CROSSLOG_API_ int crosslog_close(void);

/**
 * Says why this thread's last failed call failed, as a sentence. The text lasts
 * until the thread's next failure. Never NULL.
 *
 * Thread-safe. Not signal-safe. Does not block.
 */
CROSSLOG_API_ const char *crosslog_error(void);

/** The version of this header. */
#define CROSSLOG_VERSION "2.0.0"
#define CROSSLOG_VERSION_MAJOR 2
#define CROSSLOG_VERSION_MINOR 0
#define CROSSLOG_VERSION_PATCH 0

/**
 * Returns the version of the library in use, in the form of CROSSLOG_VERSION.
 *
 * Thread-safe. Signal-safe. Does not block.
 */
CROSSLOG_API_ const char *crosslog_version(void);

/** # Logging */

/**
 * How much a line matters. A FATAL line is written before the call returns, and
 * ending the program is up to the caller. With `mode=auto` so is an ERROR line,
 * except in a storm of them; in the other modes it starts a drain at once.
 */
enum crosslog_level {
    CROSSLOG_LEVEL_TRACE,
    CROSSLOG_LEVEL_DEBUG,
    CROSSLOG_LEVEL_INFO,
    CROSSLOG_LEVEL_WARN,
    CROSSLOG_LEVEL_ERROR,
    CROSSLOG_LEVEL_FATAL,
    CROSSLOG_LEVEL_OFF
};

/**
 * The compile-time floor. Define it before the include, as in
 * `-DCROSSLOG_MIN_LEVEL=CROSSLOG_LEVEL_INFO`, and macro calls below that level
 * leave no code.
 */
#ifndef CROSSLOG_MIN_LEVEL
#define CROSSLOG_MIN_LEVEL CROSSLOG_LEVEL_TRACE
#endif

/**
 * Log one line. The arguments are a literal printf format and its values, which
 * are copied, strings included. A disabled call evaluates none of them. Each log
 * macro is an expression, the `int` 1, and can stand wherever a call of printf
 * can. In C++ a value of a class type, such as std::string, does not compile.
 *
 * Thread-safe. Not signal-safe, though a call that interrupts another one is
 * diverted to crosslog_emergency(). Can block: on a full pool with
 * `overflow=block`, whenever the caller writes, as it does while the log is quiet,
 * and at ERROR and FATAL.
 */
#define CROSSLOG_TRACE(...) CROSSLOG_LOG_ROOT_(CROSSLOG_LEVEL_TRACE, __VA_ARGS__)
#define CROSSLOG_DEBUG(...) CROSSLOG_LOG_ROOT_(CROSSLOG_LEVEL_DEBUG, __VA_ARGS__)
#define CROSSLOG_INFO(...) CROSSLOG_LOG_ROOT_(CROSSLOG_LEVEL_INFO, __VA_ARGS__)
#define CROSSLOG_WARN(...) CROSSLOG_LOG_ROOT_(CROSSLOG_LEVEL_WARN, __VA_ARGS__)
#define CROSSLOG_ERROR(...) CROSSLOG_LOG_ROOT_(CROSSLOG_LEVEL_ERROR, __VA_ARGS__)
#define CROSSLOG_FATAL(...) CROSSLOG_LOG_ROOT_(CROSSLOG_LEVEL_FATAL, __VA_ARGS__)

/**
 * Logs `length` bytes of finished text as one line.
 *
 * Thread-safe. Not signal-safe. Can block as CROSSLOG_INFO() can.
 */
CROSSLOG_API_ void crosslog_write(enum crosslog_level level, const char *text, size_t length);

/**
 * Log one line with a format or a level that is known only at run time. A
 * format that comes again is recognised by its text, and only the values are
 * copied; a buffer that holds one may be reused at once. A syslog priority is not
 * a level: LOG_INFO has the value of CROSSLOG_LEVEL_OFF, and from there up nothing
 * is logged.
 *
 * Thread-safe. Not signal-safe. Can block as CROSSLOG_INFO() can.
 */
CROSSLOG_API_ void crosslog_printf(enum crosslog_level level, const char *format, ...)
    CROSSLOG_PRINTF_(2, 3);
CROSSLOG_API_ void crosslog_vprintf(enum crosslog_level level, const char *format, va_list values)
    CROSSLOG_PRINTF_(2, 0);

/** # Named loggers */

/**
 * A named logger. Names are dotted, and a logger with no level of its own takes
 * its parent's: `level.net=debug` covers `net.tls`. It needs no set-up and no
 * clean-up, so a library can declare one before the host opens the log. The name
 * is copied on first use. Wherever a logger is asked for, NULL means the root.
 *
 *     static struct crosslog_logger net = CROSSLOG_LOGGER("net");
 */
struct crosslog_logger {
    const char *name;
    const struct crosslog_gate_v2 *gate_;
};
/* clang-format off */
#define CROSSLOG_LOGGER(name) {(name), CROSSLOG_NULL_}
/* clang-format on */

/**
 * Logs one line to a logger. `level` is one of the bare words TRACE, DEBUG, INFO,
 * WARN, ERROR and FATAL; a literal format and its values follow.
 *
 *     CROSSLOG_LOG(&net, INFO, "accepted %s", address);
 *
 * Thread-safe. Not signal-safe. Can block as CROSSLOG_INFO() can.
 */
#define CROSSLOG_LOG(logger, level, ...)                                                           \
    CROSSLOG_LOG_(__COUNTER__, logger, CROSSLOG_LEVEL_##level, __VA_ARGS__)

/**
 * Tells whether a line of this logger and level would be logged.
 *
 * Thread-safe. Signal-safe. Blocks only briefly, on a logger's first use.
 */
CROSSLOG_INLINE_ bool crosslog_enabled(struct crosslog_logger *logger, enum crosslog_level level);

/**
 * The bridge for other libraries' log callbacks: logs a va_list under the
 * caller's own source location. `file` and `function` are copied, and may be NULL.
 *
 * Thread-safe. Not signal-safe. Can block as CROSSLOG_INFO() can.
 */
CROSSLOG_API_ void crosslog_vlog(struct crosslog_logger *logger, enum crosslog_level level,
                                 const char *file, int line, const char *function,
                                 const char *format, va_list values) CROSSLOG_PRINTF_(6, 0);

/**
 * Logs `size` bytes in hex and ASCII, sixteen to a line, each line led by `label`
 * and its offset.
 *
 * Thread-safe. Not signal-safe. Can block as CROSSLOG_INFO() can.
 */
CROSSLOG_API_ void crosslog_hexdump(struct crosslog_logger *logger, enum crosslog_level level,
                                    const char *label, const void *data, size_t size);

/** # Fields */

struct crosslog_field {
    uint64_t head_;
    union {
        uint64_t bytes_;
        const char *far_;
    } key_;
    union {
        int64_t signed_;
        uint64_t unsigned_;
        double real_;
        const char *text_;
    } value_;
    size_t length_;
};

/**
 * Make a typed field: `key=value` in text, a native value in JSON. The call that
 * takes the field copies key and value. Keys are cut at 255 bytes. A NULL string
 * is `null`, and crosslog_errno() gives the error's description.
 *
 * Thread-safe. Signal-safe. Do not block.
 */
CROSSLOG_INLINE_ struct crosslog_field crosslog_int(const char *key, int64_t value);
CROSSLOG_INLINE_ struct crosslog_field crosslog_uint(const char *key, uint64_t value);
CROSSLOG_INLINE_ struct crosslog_field crosslog_double(const char *key, double value);
CROSSLOG_INLINE_ struct crosslog_field crosslog_bool(const char *key, bool value);
CROSSLOG_INLINE_ struct crosslog_field crosslog_str(const char *key, const char *text);
CROSSLOG_INLINE_ struct crosslog_field crosslog_strn(const char *key, const char *text,
                                                     size_t length);
CROSSLOG_INLINE_ struct crosslog_field crosslog_errno(const char *key, int error);

/**
 * CROSSLOG_LOG() with one or more fields, in parentheses, before the format.
 *
 *     CROSSLOG_LOG_WITH(&net, INFO, (crosslog_int("port", port), crosslog_bool("tls", tls)),
 *                       "accepted %s", address);
 *
 * Thread-safe. Not signal-safe. Can block as CROSSLOG_INFO() can.
 */
#define CROSSLOG_LOG_WITH(logger, level, fields, ...)                                              \
    CROSSLOG_LOG_WITH_(__COUNTER__, logger, CROSSLOG_LEVEL_##level, fields, __VA_ARGS__)

/** # Thread context */

/**
 * Adds a field to every later line of this thread, until the matching
 * crosslog_pop(). A thread's context holds 32 fields in 512 bytes. A field that
 * does not fit is left out with -ENOSPC, and is popped like any other, so that
 * pushes and pops always pair up.
 *
 * Thread-safe. Not signal-safe. Blocks only briefly, on a thread's first call.
 */
CROSSLOG_API_ int crosslog_push(struct crosslog_field field);

/**
 * Undoes this thread's latest crosslog_push(). Fails with -ENOENT if there is none.
 *
 * Thread-safe. Not signal-safe. Does not block.
 */
CROSSLOG_API_ int crosslog_pop(void);

/**
 * Names this thread in the log, in up to 31 bytes; a longer name is cut. Without
 * it, or after NULL, a thread has the name it got from pthread_setname_np() before
 * its first line, else `main` or its id.
 *
 * Thread-safe. Not signal-safe. Blocks only briefly, on a thread's first call.
 */
CROSSLOG_API_ int crosslog_name_thread(const char *name);

/** # Rate limits */

/**
 * CROSSLOG_LOG() and CROSSLOG_LOG_WITH() behind a limit that all threads share at
 * this call site. A suppressed call evaluates neither fields nor values, and the
 * next line that passes has the field `suppressed` with their number.
 *
 *     CROSSLOG_LIMITED(CROSSLOG_EVERY_MS(1000), &net, WARN, "queue is full");
 *
 * Thread-safe. Not signal-safe. Can block as CROSSLOG_INFO() can.
 */
#define CROSSLOG_LIMITED(limit, logger, level, ...)                                                \
    CROSSLOG_LIMITED_(__COUNTER__, limit, logger, CROSSLOG_LEVEL_##level, (), __VA_ARGS__)
#define CROSSLOG_LIMITED_WITH(limit, logger, level, fields, ...)                                   \
    CROSSLOG_LIMITED_(__COUNTER__, limit, logger, CROSSLOG_LEVEL_##level,                          \
                      (CROSSLOG_UNWRAP_ fields, ), __VA_ARGS__)

/** The limits: the first call only; the first of every `n`; at most one in `ms` milliseconds. */
#define CROSSLOG_ONCE (CROSSLOG_LIMIT_ONCE_, 0)
#define CROSSLOG_EVERY(n) (CROSSLOG_LIMIT_COUNT_, (n))
#define CROSSLOG_EVERY_MS(ms) (CROSSLOG_LIMIT_TIME_, (ms))

/** # More sinks */

/**
 * Adds a sink with its own destination, level, format and loggers, before or
 * after open. It lasts until close. A log has up to 16 sinks.
 *
 *     crosslog_add_sink("file=errors.log level=error format=json");
 *
 * Thread-safe. Not signal-safe. Can block.
 */
CROSSLOG_API_ int crosslog_add_sink(const char *settings);

/**
 * Adds a sink that hands each line, newline included, to `callback`. It runs on
 * the thread that drains, which in a quiet log is the one that logs; one call at a
 * time; and never in a signal handler, so crash drains skip it and the spool keeps
 * those lines for the next open. A line that it logs takes the emergency path to
 * the other sinks. It must return; flush, sync, close and adding sinks fail there
 * with -EDEADLK.
 *
 * Thread-safe. Not signal-safe. Can block.
 */
typedef void crosslog_callback(void *context, enum crosslog_level level, const char *line,
                               size_t length);
CROSSLOG_API_ int crosslog_add_callback(const char *settings, crosslog_callback *callback,
                                        void *context);

/**
 * Has every file opened again by its path before the next write, as logrotate
 * expects after SIGHUP. A file that cannot be opened keeps its old descriptor.
 *
 * Thread-safe. Signal-safe. Does not block.
 */
CROSSLOG_API_ void crosslog_reopen(void);

/** # Signals and crashes */

/**
 * Asks for crash reports; pending lines are kept without this call. It installs
 * handlers that write those lines and a report, then pass the signal on to the
 * previous handler or die by it. They cover SIGSEGV, SIGBUS, SIGILL, SIGFPE,
 * SIGTRAP and SIGABRT; SIGSYS unless it has a handler; and SIGTERM, SIGINT, SIGHUP
 * and SIGQUIT where the disposition is the default. This thread, and each that
 * logs from now on, gets an alternate signal stack unless it has one.
 *
 * Thread-safe. Not signal-safe. Blocks only briefly.
 */
CROSSLOG_API_ int crosslog_catch_crashes(void);

/**
 * Logs one line from a signal handler, or from anywhere else. The format takes
 * integers, characters, strings, pointers and `%f`. A message is cut at about 900
 * bytes. When all 1,024 slots are taken, the line is counted as lost.
 *
 * Thread-safe. Signal-safe. Waits for no reader. While the log is quiet or the
 * process is ending, it can wait up to 100 ms for another thread's write.
 */
CROSSLOG_API_ void crosslog_emergency(enum crosslog_level level, const char *format, ...)
    CROSSLOG_PRINTF_(2, 3);

/**
 * Writes every pending line now, for a handler that is about to call _exit().
 *
 * Thread-safe. Signal-safe. Can block, for at most two seconds.
 */
CROSSLOG_API_ void crosslog_emergency_flush(void);

/**
 * Routes `count` signals to a pipe, and returns its non-blocking read end or a
 * negative errno. Each delivery adds one byte, the signal's number, for the main
 * loop to poll and read. Later calls add signals to the same pipe. The library
 * owns the descriptor; in a forked child it is a new pipe under the same number.
 * Fails with -EINVAL for a signal that cannot be caught, and for the crash signals.
 *
 * Thread-safe. Not signal-safe. Blocks only briefly.
 */
CROSSLOG_API_ int crosslog_signal_pipe(const int *signals, size_t count);

/** # Event loops */

/**
 * With `mode=loop` the library starts no thread, and the program's loop drains.
 * It waits until crosslog_loop_fd() is readable or crosslog_loop_timeout()
 * milliseconds have passed (-1: no limit), calls crosslog_loop_drain(), and asks
 * for the timeout again. A drain does not wait for a stalled sink, and returns
 * what crosslog_flush() would. In other modes the descriptor and the drain fail
 * with -EINVAL, and the timeout is -1.
 *
 * Thread-safe. Not signal-safe. Can block while a file is written, or the log
 * is being closed.
 */
CROSSLOG_API_ int crosslog_loop_fd(void);
CROSSLOG_API_ int crosslog_loop_timeout(void);
CROSSLOG_API_ int crosslog_loop_drain(void);

/** # Counters */

/**
 * What has happened since the last open, or since the fork in a child. After a
 * flush, `accepted` equals `written` plus `lost`. With several sinks, a line
 * counts once for each sink that takes it. One that is left in the spool counts in
 * the process that recovers it. Later versions add members at the end.
 */
struct crosslog_stats {
    uint64_t accepted;       /* lines that passed their level */
    uint64_t written;        /* lines handed to the kernel or to a callback */
    uint64_t lost;           /* the sum of the four causes below */
    uint64_t lost_overflow;  /* the pool was full, with overflow=drop */
    uint64_t lost_emergency; /* the emergency slots were full */
    uint64_t lost_stalled;   /* a sink did not take them in time */
    uint64_t lost_error;     /* a sink failed */
    uint64_t bytes;          /* bytes written */
    uint64_t writes;         /* system calls and ring requests that carried lines */
    uint64_t syscalls;       /* all system calls that the library made itself */
    uint64_t errors;         /* failed operations on sinks */
    uint64_t wakeups;        /* times that the flusher woke */
    uint64_t recovered;      /* lines taken from dead processes' spools */
};

/**
 * Fills `stats`. Pass `sizeof *stats`: members that the library does not know are
 * set to zero. The counters stay readable after close.
 *
 * Thread-safe. Signal-safe. Does not block.
 */
CROSSLOG_API_ void crosslog_get_stats(struct crosslog_stats *stats, size_t size);

/**
 * Returns the back end that really writes the log, `"writev"` or `"io_uring"`.
 * Unless `why` is NULL, it receives the reason, such as `"libuv 1.44 has no
 * io_uring"`. Both strings last until the next open.
 *
 * Thread-safe. Not signal-safe. Does not block.
 */
CROSSLOG_API_ const char *crosslog_backend(const char **why);

/* What follows is compiled into programs, and so is ABI until the soname changes. */

/* The low byte is the lowest level that a logger lets through. The other is the library's. */
struct crosslog_gate_v2 {
    uint16_t levels;
};

struct crosslog_site_v2;
typedef void crosslog_entry_v2(struct crosslog_site_v2 *site, const struct crosslog_gate_v2 *gate,
                               const char *format, ...);

/* On first use the library fills `gate` to `name`, and picks an `entry` for the values' types. */
struct crosslog_site_v2 {
    crosslog_entry_v2 *entry;
    const struct crosslog_gate_v2 *gate;
    uint32_t steps;
    uint32_t name;
    const char *file;
    const char *function;
    int line;
    int level;
};

struct crosslog_limit_v2 {
    uint64_t next;
    uint64_t suppressed;
};

enum { CROSSLOG_LIMIT_ONCE_, CROSSLOG_LIMIT_COUNT_, CROSSLOG_LIMIT_TIME_ };

enum {
    CROSSLOG_TYPE_END_,
    CROSSLOG_TYPE_INT_,
    CROSSLOG_TYPE_UINT_,
    CROSSLOG_TYPE_DOUBLE_,
    CROSSLOG_TYPE_BOOL_,
    CROSSLOG_TYPE_STRING_,
    CROSSLOG_TYPE_ERRNO_
};

#ifdef __cplusplus
#define CROSSLOG_CAST_(type, value) static_cast<type>(value)
#define CROSSLOG_C_PRINTF_(string, first)
#else
#define CROSSLOG_CAST_(type, value) ((type)(value))
#define CROSSLOG_C_PRINTF_ CROSSLOG_PRINTF_
#endif

CROSSLOG_API_ extern struct crosslog_gate_v2 crosslog_root_gate_v2;
CROSSLOG_API_ const struct crosslog_gate_v2 *crosslog_find_gate_v2(struct crosslog_logger *logger);

CROSSLOG_API_ void crosslog_log_v2(struct crosslog_site_v2 *site,
                                   const struct crosslog_gate_v2 *gate, const char *format, ...)
    CROSSLOG_C_PRINTF_(3, 4);
CROSSLOG_API_ void crosslog_log_with_v2(struct crosslog_site_v2 *site,
                                        const struct crosslog_gate_v2 *gate,
                                        const struct crosslog_field *fields, const char *format,
                                        ...) CROSSLOG_C_PRINTF_(4, 5);

#if (defined(__x86_64__) || defined(__AARCH64EL__)) && defined(__LP64__)
#define CROSSLOG_SHAPES_ 1

/* Jumps to the site's entry, to which clang's control-flow integrity would refuse a call. */
CROSSLOG_API_ void crosslog_jump_v2(struct crosslog_site_v2 *site,
                                    const struct crosslog_gate_v2 *gate, const char *format, ...)
    CROSSLOG_C_PRINTF_(3, 4);
#else
#define CROSSLOG_SHAPES_ 0
#endif

#if !CROSSLOG_SHAPES_
#define CROSSLOG_ENTRY_(site) crosslog_log_v2
#elif defined(__clang__)
#define CROSSLOG_ENTRY_(site) crosslog_jump_v2
#else
/* Acquire: pairs with the release that sets `entry` last. */
#define CROSSLOG_ENTRY_(site) __atomic_load_n(&(site).entry, __ATOMIC_ACQUIRE)
#endif

/* Returns -1 to suppress the call, else the number suppressed before it. */
CROSSLOG_API_ int64_t crosslog_pass_v2(struct crosslog_limit_v2 *limit, int kind, int64_t amount);

/* What the macros call is not forced inline, which gcc would refuse for another `target`. */
CROSSLOG_INLINE_ const struct crosslog_gate_v2 *crosslog_gate_of_(struct crosslog_logger *logger);
CROSSLOG_INLINE_ bool crosslog_admits_(const struct crosslog_gate_v2 *gate,
                                       enum crosslog_level level);
CROSSLOG_INLINE_ struct crosslog_field crosslog_end_(void);
CROSSLOG_INLINE_ struct crosslog_field crosslog_suppressed_(int64_t count);

CROSSLOG_INLINE_ const struct crosslog_gate_v2 *crosslog_gate_of_(struct crosslog_logger *logger)
{
    const struct crosslog_gate_v2 *gate = &crosslog_root_gate_v2;
    if (logger) {
        /* Acquire: pairs with the release in crosslog_find_gate_v2(). */
        gate = __atomic_load_n(&logger->gate_, __ATOMIC_ACQUIRE);
        if (__builtin_expect(!gate, 0))
            gate = crosslog_find_gate_v2(logger);
    }
    return gate;
}

CROSSLOG_INLINE_ bool crosslog_admits_(const struct crosslog_gate_v2 *gate,
                                       enum crosslog_level level)
{
    return CROSSLOG_CAST_(int, level) >= (__atomic_load_n(&gate->levels, __ATOMIC_RELAXED) & 0xff);
}

CROSSLOG_INLINE_ bool crosslog_enabled(struct crosslog_logger *logger, enum crosslog_level level)
{
    return level < CROSSLOG_LEVEL_OFF && crosslog_admits_(crosslog_gate_of_(logger), level);
}

/*
 * From the lowest byte up, a field's first two words hold its type, the size of its key, and the
 * key. For a short literal the compiler works all of that out. Any other key has CROSSLOG_FAR_KEY_
 * there, with its size in the bytes above, and is given by its address.
 */
enum { CROSSLOG_NEAR_KEY_ = 14, CROSSLOG_FAR_KEY_ = 0xff };

#define CROSSLOG_PART_                                                                             \
    extern __inline__ __attribute__((__gnu_inline__, __always_inline__, __no_instrument_function__))

CROSSLOG_PART_ uint64_t crosslog_pair_(const char *key, size_t size, size_t at)
{
    const uint64_t first = CROSSLOG_CAST_(unsigned char, key[at < size ? at : size]);
    const uint64_t second = CROSSLOG_CAST_(unsigned char, key[at < size ? at + 1 : size]);
    return (first | second << 8) << (at + 2) % 8 * 8;
}

CROSSLOG_PART_ struct crosslog_field crosslog_field_(const char *key, uint64_t type, int64_t value)
{
    struct crosslog_field field;
    const size_t size = key ? __builtin_strlen(key) : 0;
    if (__builtin_constant_p(size) && key && size <= CROSSLOG_NEAR_KEY_) {
        field.head_ = type | size << 8 | crosslog_pair_(key, size, 0) |
                      crosslog_pair_(key, size, 2) | crosslog_pair_(key, size, 4);
        field.key_.bytes_ = crosslog_pair_(key, size, 6) | crosslog_pair_(key, size, 8) |
                            crosslog_pair_(key, size, 10) | crosslog_pair_(key, size, 12);
    } else {
        field.head_ = type | CROSSLOG_FAR_KEY_ << 8 | size << 16;
        field.key_.far_ = key;
    }
    field.value_.signed_ = value;
    field.length_ = 0;
    return field;
}

CROSSLOG_INLINE_ struct crosslog_field crosslog_int(const char *key, int64_t value)
{
    return crosslog_field_(key, CROSSLOG_TYPE_INT_, value);
}

CROSSLOG_INLINE_ struct crosslog_field crosslog_uint(const char *key, uint64_t value)
{
    struct crosslog_field field = crosslog_field_(key, CROSSLOG_TYPE_UINT_, 0);
    field.value_.unsigned_ = value;
    return field;
}

CROSSLOG_INLINE_ struct crosslog_field crosslog_double(const char *key, double value)
{
    struct crosslog_field field = crosslog_field_(key, CROSSLOG_TYPE_DOUBLE_, 0);
    field.value_.real_ = value;
    return field;
}

CROSSLOG_INLINE_ struct crosslog_field crosslog_bool(const char *key, bool value)
{
    return crosslog_field_(key, CROSSLOG_TYPE_BOOL_, value ? 1 : 0);
}

CROSSLOG_INLINE_ struct crosslog_field crosslog_strn(const char *key, const char *text,
                                                     size_t length)
{
    struct crosslog_field field = crosslog_field_(key, CROSSLOG_TYPE_STRING_, 0);
    field.value_.text_ = text;
    field.length_ = length;
    return field;
}

CROSSLOG_INLINE_ struct crosslog_field crosslog_str(const char *key, const char *text)
{
    return crosslog_strn(key, text, text ? __builtin_strlen(text) : 0);
}

CROSSLOG_INLINE_ struct crosslog_field crosslog_errno(const char *key, int error)
{
    return crosslog_field_(key, CROSSLOG_TYPE_ERRNO_, error);
}

CROSSLOG_INLINE_ struct crosslog_field crosslog_end_(void)
{
    return crosslog_field_(CROSSLOG_NULL_, CROSSLOG_TYPE_END_, 0);
}

CROSSLOG_INLINE_ struct crosslog_field crosslog_suppressed_(int64_t count)
{
    return count > 0 ? crosslog_int("suppressed", count) : crosslog_end_();
}

#define CROSSLOG_UNWRAP_(...) __VA_ARGS__
#define CROSSLOG_ABOVE_FLOOR_(level)                                                               \
    (CROSSLOG_CAST_(int, level) - CROSSLOG_CAST_(int, CROSSLOG_MIN_LEVEL) >= 0)

#ifdef __cplusplus
}

/*
 * In C++ a macro declares nothing, since it may stand in a constexpr function or in no function.
 * A static variable there would also be shared by every build of a plugin that g++ made.
 */
extern "C++" {

namespace
{
template <int number, int line, int level> struct crosslog_site_ {
    static crosslog_site_v2 site;

    /* Strings cannot be arguments of a template. Threads that race here store the same ones. */
    static crosslog_site_v2 *in_(const char *file, const char *function)
    {
        if (__builtin_expect(!__atomic_load_n(&site.file, __ATOMIC_ACQUIRE), 0)) {
            __atomic_store_n(&site.function, function, __ATOMIC_RELAXED);
            __atomic_store_n(&site.file, file, __ATOMIC_RELEASE);
        }
        return &site;
    }
};

template <int number, int line, int level>
crosslog_site_v2 crosslog_site_<number, line, level>::site = {
    crosslog_log_v2, nullptr, 0, 0, nullptr, nullptr, line, level};

/*
 * A logger and a limit are evaluated once, and before the values. With no variable to keep the
 * results in, they pass through here. Inlined code reads them back from its registers. Otherwise
 * this has to be a stack, since a signal handler may log in between.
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

/* Inside a call or an `&&`, g++ 12 would evaluate a co_await that this conditional skips. */
/* clang-format off */
#define CROSSLOG_IF_(enabled, number, gate, suppressed, level, array, ...)                         \
    (CROSSLOG_ABOVE_FLOOR_(level) && (enabled)                                                     \
         ? crosslog_call_{gate, suppressed,                                                        \
               crosslog_site_<number, __LINE__, level>::in_(__FILE__, CROSSLOG_FUNCTION_)}         \
               .log_(CROSSLOG_UNWRAP_ array "" __VA_ARGS__)                                        \
         : false ? crosslog_check_format_("" __VA_ARGS__) : 1)

#define CROSSLOG_CHECK_ crosslog_check_<crosslog_gate_v2>
#define CROSSLOG_GATE_ crosslog_held_<const crosslog_gate_v2 *>::pop_()

#define CROSSLOG_LOG_ROOT_(level, ...)                                                             \
    CROSSLOG_IF_(crosslog_admits_(crosslog_gate_of_(nullptr), level), __COUNTER__,                 \
        crosslog_gate_of_(nullptr), 0, level, (), __VA_ARGS__)

#define CROSSLOG_LOG_(number, logger, level, ...)                                                  \
    CROSSLOG_IF_(CROSSLOG_CHECK_::admits_(logger, level), number, CROSSLOG_GATE_, 0, level, (),    \
        __VA_ARGS__)

#define CROSSLOG_LOG_WITH_(number, logger, level, fields, ...)                                     \
    CROSSLOG_IF_(CROSSLOG_CHECK_::admits_(logger, level), number, CROSSLOG_GATE_, 0, level,        \
        (crosslog_array_of_ fields,), __VA_ARGS__)

#define CROSSLOG_LIMITED_(number, limit, logger, level, fields, ...)                               \
    CROSSLOG_IF_(CROSSLOG_CHECK_::admits_(logger, level) &&                                        \
            CROSSLOG_CHECK_{CROSSLOG_GATE_}.passes_(crosslog_limit_([] {}),                        \
                                                    CROSSLOG_UNWRAP_ limit),                       \
        number, CROSSLOG_GATE_, crosslog_held_<int64_t>::pop_(), level,                            \
        (crosslog_array_of_(CROSSLOG_UNWRAP_ fields crosslog_end_()),), __VA_ARGS__)
/* clang-format on */

#else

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

#endif

#endif
