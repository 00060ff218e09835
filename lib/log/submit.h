/* The ways into the log for a call that does not take the fast path. */
#pragma once

#include <stdarg.h>

#include "buffer/writer.h"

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

/* Puts as much of the message as fits in `out`, and returns its full size. */
static inline size_t xl_call_message(const struct xl_call *call, char *out, size_t room,
                                     size_t (*format)(char *, size_t, const char *, va_list))
{
    if (call->format)
        return format(out, room, call->format, *call->values);
    memcpy(out, call->text.data, XL_MIN(call->text.size, room));
    return call->text.size;
}

/* The slow path, which can take any log call in any state of the process. */
void xl_submit(const struct xl_call *call);

/* Gives the calling thread an entry until it ends, unless it has one. False if none is left. */
bool xl_thread_register(void);

/* deliver.c: writes the record, or counts it as lost, and does what the mode asks for then. */
void xl_deliver(struct xl_store *store, const struct xl_origin *origin, struct xl_draft *draft,
                enum crosslog_level level);

/* Whether a line below ERROR can now do without all that, as long as it fits its page. */
bool xl_deliver_allows_fast_path(void);

/*
 * emergency.c, for lines that cannot touch their thread's page: format on the stack, claim a slot,
 * and send a byte down the self-pipe. These take no lock, and are signal-safe.
 */
void xl_emergency_submit(const struct xl_call *call);
void xl_emergency_vprintf(enum crosslog_level level, const char *format, va_list values)
    XL_PRINTF(2, 0);
void xl_emergency_printf(enum crosslog_level level, const char *format, ...) XL_PRINTF(2, 3);

/* While the log is closed: stamps a line of finished text, and writes it to stderr. */
void xl_write_direct(struct xl_line *line, int64_t deadline);
