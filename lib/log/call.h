#pragma once

#include <crosslog.h>
#include <stdarg.h>
#include <string.h>

#include "os/base.h"

/* A log call that passed its gate, as the caller made it. */
struct xl_call {
    const unsigned char *gate;
    enum crosslog_level level;
    struct crosslog_site_v1 *site; /* NULL unless a macro made the call */
    const char *file;              /* may be NULL, like `function` and `fields` */
    const char *function;
    int line;
    const struct crosslog_field *fields;

    const char *format; /* with `values`, which are only ever copied; or NULL, and then `text` */
    va_list *values;
    struct xl_span text;
};

/* Puts as much of the message as fits in `out`, with one of text/format.h. Returns its full size.
 */
static inline size_t xl_call_message(const struct xl_call *call, char *out, size_t room,
                                     size_t (*format)(char *, size_t, const char *, va_list))
{
    if (call->format)
        return format(out, room, call->format, *call->values);
    memcpy(out, call->text.data, XL_MIN(call->text.size, room));
    return call->text.size;
}
