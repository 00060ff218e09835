/* The calls that take the priorities of syslog(3), from a program or from libcrosslog-syslog. */
#include <errno.h>
#include <stdlib.h>
#include <syslog.h>

#include "api/control.h"
#include "api/printf.h"
#include "os/fd.h"
#include "os/process.h"
#include "text/format.h"
#include "text/utf8.h"

_Static_assert(XL_PRIORITY_SEVERITY == LOG_PRIMASK && XL_PRIORITY_FACILITY == LOG_FACMASK,
               "a priority is stored as it is");

/* `defaults` has the flags and the facility for a priority that names none. */
XL_INLINE void log_with_priority(const struct crosslog_gate_v2 *gate, int priority,
                                 unsigned defaults, const char *format, va_list *values)
{
    static const uint8_t levels[] = {
        [LOG_EMERG] = CROSSLOG_LEVEL_FATAL,  [LOG_ALERT] = CROSSLOG_LEVEL_FATAL,
        [LOG_CRIT] = CROSSLOG_LEVEL_FATAL,   [LOG_ERR] = CROSSLOG_LEVEL_ERROR,
        [LOG_WARNING] = CROSSLOG_LEVEL_WARN, [LOG_NOTICE] = CROSSLOG_LEVEL_INFO,
        [LOG_INFO] = CROSSLOG_LEVEL_INFO,    [LOG_DEBUG] = CROSSLOG_LEVEL_DEBUG,
    };
    const unsigned severity = (unsigned)priority & LOG_PRIMASK;
    const unsigned facility = (unsigned)priority & LOG_FACMASK;
    if (!crosslog_admits_(gate, (enum crosslog_level)levels[severity]))
        return;
    if (facility)
        defaults = (defaults & ~(unsigned)LOG_FACMASK) | XL_PRIORITY_HAS_FACILITY | facility;
    const struct xl_traits traits = {
        .priority = (uint16_t)(XL_PRIORITY_GIVEN | defaults | severity),
        .level = levels[severity],
    };
    xl_log_format(gate, traits, NULL, NULL, NULL, format, values);
}

void crosslog_syslog(int priority, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    log_with_priority(&crosslog_root_gate_v2, priority, 0, format, &values);
    va_end(values);
}

void crosslog_vsyslog(int priority, const char *format, va_list values)
{
    va_list copy;
    va_copy(copy, values);
    log_with_priority(&crosslog_root_gate_v2, priority, 0, format, &copy);
    va_end(copy);
}

void crosslog_relay_open_v2(void)
{
    /* After a failure, lines go to stderr, as they do for any log that is closed. */
    static _Atomic bool has_failed;
    /* An open has its store before it has its levels. */
    if (XL_LIKELY(xl_log.store && !xl_log.holds_callers) || has_failed)
        return;
    const int error = xl_open_for_relay();
    if (error && error != -EDEADLK)
        has_failed = true;
}

/* A program may change the text of its ident between calls. */
static const struct crosslog_gate_v2 *gate_for(const char *ident)
{
    /* Release and acquire pass the logger's name on. */
    static const struct crosslog_gate_v2 *_Atomic latest = &crosslog_root_gate_v2;
    struct xl_span name = xl_span_of(ident);
    name.size = xl_utf8_cut(name, XL_LOGGER_NAME_SIZE - 1);
    const struct crosslog_gate_v2 *gate = atomic_load_explicit(&latest, memory_order_acquire);
    if (XL_UNLIKELY(!xl_span_equal(xl_logger_name(gate), name))) {
        gate = xl_logger_gate(name);
        atomic_store_explicit(&latest, gate, memory_order_release);
    }
    return gate;
}

XL_PRINTF(3, 0)
static XL_NOINLINE void copy_to_stderr(const char *ident, int options, const char *format,
                                       va_list values)
{
    enum { TAG_ROOM = XL_LOGGER_NAME_SIZE + sizeof "[4294967295]: " };
    const struct xl_host_state host = xl_host_save();
    const size_t size = xl_format_libc(NULL, 0, format, values);
    char *const line = XL_ALLOC(malloc(TAG_ROOM + size + 1));
    if (line) {
        char *end = line + xl_format(line, XL_LOGGER_NAME_SIZE, "%s", ident).size;
        if (options & LOG_PID)
            end += xl_format(end, sizeof "[4294967295]", "[%u]", xl_pid()).size;
        end = xl_put(end, XL_SPAN(": "));
        errno = host.error;
        xl_format_libc(end, size, format, values);
        end += size;
        if (end[-1] != '\n')
            *end++ = '\n';
        xl_write_to_stderr(xl_span_between(line, end), XL_NEVER);
        free(line);
    }
    xl_host_restore(host);
}

void crosslog_relay_v2(const char *ident, int options, int facility, int priority,
                       const char *format, va_list values)
{
    crosslog_relay_open_v2();
    const unsigned defaults =
        (options & LOG_PID ? 0 : XL_PRIORITY_HIDES_PID) |
        (facility < 0 ? 0 : XL_PRIORITY_HAS_FACILITY | ((unsigned)facility & LOG_FACMASK));
    va_list copy;
    va_copy(copy, values);
    log_with_priority(gate_for(ident), priority, defaults, format, &copy);
    va_end(copy);
    if ((options & LOG_PERROR) && format)
        copy_to_stderr(ident ? ident : program_invocation_short_name, options, format, values);
}
