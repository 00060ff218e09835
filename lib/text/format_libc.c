/* Hands vsnprintf() the formats that only it understands, in the C locale and without their %n. */

/* The fortified vsnprintf() aborts on formats that it dislikes, and a logger must not. */
#undef _FORTIFY_SOURCE

#include "text/format.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>

#include "os/memory.h"
#include "os/sys.h"
#include "text/scan.h"
#include "text/spec.h"

/* The most that a format grows when its %n are replaced. */
enum { DISARMED_GROWTH = 3 };

struct survey {
    bool needs_libc;
    bool has_count;
};

static struct survey survey_format(struct xl_span format)
{
    struct survey survey = {0};
    for (xl_take_literal(&format); format.size > 0; xl_take_literal(&format)) {
        struct xl_parsed_spec parsed;
        xl_take_spec(&format, &parsed);
        survey.needs_libc |= parsed.renderer == XL_BY_LIBC;
        survey.has_count |= parsed.spec.conversion == 'n';
    }
    return survey;
}

/* %.0s takes an argument, does not follow it, and prints nothing. */
static char *put_skip(char *out, struct xl_span position)
{
    *out++ = '%';
    return xl_put(xl_put(out, position), XL_SPAN(".0s"));
}

static void disarm(char *out, struct xl_span format)
{
    out = xl_put(out, xl_take_literal(&format));
    while (format.size > 0) {
        struct xl_parsed_spec parsed;
        xl_take_spec(&format, &parsed);
        if (parsed.spec.conversion == 'n') {
            if (parsed.spec.width == XL_SPEC_STAR)
                out = put_skip(out, parsed.positions[0]);
            if (parsed.spec.precision == XL_SPEC_STAR)
                out = put_skip(out, parsed.positions[1]);
            out = put_skip(out, parsed.positions[2]);
        } else {
            out = xl_put(out, parsed.text);
        }
        out = xl_put(out, xl_take_literal(&format));
    }
    *out = '\0';
}

/* Negative on failure. */
XL_PRINTF(3, 0) static int print(char *out, size_t size, const char *format, va_list values)
{
    /* glibc and musl both return a static object for this locale. */
    const locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c_locale)
        return -1;
    const locale_t host_locale = uselocale(c_locale);
    va_list unread;
    va_copy(unread, values);
    const int length = vsnprintf(out, size, format, unread);
    va_end(unread);
    uselocale(host_locale);
    freelocale(c_locale);
    return length;
}

/* The terminator takes the last byte of the room, so a message that needs it is made aside. */
XL_PRINTF(3, 0) static int print_all(char *out, size_t size, const char *format, va_list values)
{
    const int length = print(out, size, format, values);
    if (length < 0 || size == 0 || (size_t)length < size)
        return length;
    char *const aside = xl_map(size + 1);
    if (aside && print(aside, size + 1, format, values) == length)
        memcpy(out, aside, size);
    xl_unmap(aside, size + 1);
    return length;
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static int print_disarmed(char *out, size_t size, struct xl_span format, va_list values)
{
    const size_t room = format.size * DISARMED_GROWTH + 1;
    char *const disarmed = xl_map(room);
    if (!disarmed)
        return -1;
    disarm(disarmed, format);
    const int length = print_all(out, size, disarmed, values);
    xl_unmap(disarmed, room);
    return length;
}

size_t xl_format_libc(char *out, size_t size, const char *format, va_list values)
{
    const struct xl_span text = xl_span_of(format);
    const struct survey survey = survey_format(text);
    if (survey.needs_libc) {
        const int host_errno = errno;
        const int length = survey.has_count ? print_disarmed(out, size, text, values)
                                            : print_all(out, size, format, values);
        errno = host_errno;
        if (length >= 0)
            return (size_t)length;
    }
    return xl_vformat(out, size, format, values);
}
