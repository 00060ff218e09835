/*
 * The fast path of a log call: no lock, no read-modify-write and no system call. It checks the
 * context and the epoch, as buffer/thread.h describes, and that the record fits. Whatever fails
 * here has changed nothing, and starts over on the slow path.
 */
#pragma once

#include <stdarg.h>

#include "buffer/sites.h"
#include "buffer/writer.h"
#include "os/time.h"

struct xl_fast {
    struct xl_thread *writer;
    uint64_t ticks; /* since the page's base */
};

XL_INLINE void xl_fast_end(const struct xl_fast *fast)
{
    atomic_store_explicit(&fast->writer->context, 0, memory_order_release);
}

/*
 * `now` is from xl_cycles(), which is slow but overlaps with whatever follows it, so callers read
 * it first. On success, xl_fast_publish() or xl_fast_end() is due.
 */
XL_INLINE bool xl_fast_begin(struct xl_fast *fast, uint64_t now)
{
    struct xl_thread *const writer = fast->writer = xl_self;
    if (XL_UNLIKELY(atomic_load_explicit(&writer->context, memory_order_relaxed)))
        return false;
    atomic_store_explicit(&writer->context, XL_IN_LOG_CALL, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    XL_STEP("publish: entered");

    /* Relaxed: the slow path that copied the epoch did the acquiring. */
    if (XL_LIKELY(atomic_load_explicit(&writer->fast_epoch, memory_order_relaxed) ==
                  atomic_load_explicit(&xl_epoch, memory_order_relaxed))) {
        fast->ticks = now - writer->base;
        if (XL_LIKELY(fast->ticks <= UINT32_MAX))
            return true;
    }
    xl_fast_end(fast);
    return false;
}

XL_INLINE bool xl_fast_fits(const struct xl_fast *fast, size_t size)
{
    return sizeof(struct xl_record) + size <=
           (size_t)(xl_writer_limit(fast->writer) - fast->writer->cursor);
}

/* Makes room for a payload of `size` bytes, which then has to be published. */
XL_INLINE bool xl_fast_reserve(struct xl_fast *fast, size_t size)
{
    if (XL_LIKELY(xl_fast_fits(fast, size)))
        return true;
    if (size > XL_FRESH_ROOM ||
        !xl_writer_next_page(fast->writer, fast->writer->base + fast->ticks))
        return false;
    fast->ticks = 0;
    return true;
}

XL_INLINE char *xl_fast_payload(const struct xl_fast *fast)
{
    return fast->writer->cursor + sizeof(struct xl_record);
}

/* Publishes the payload from `start` to `end`, and ends the call. */
XL_INLINE void xl_fast_publish(const struct xl_fast *fast, uint16_t site, char *start, char *end)
{
    char *const record = start - sizeof(struct xl_record);
    xl_record_put(record, (uint32_t)fast->ticks, site, (size_t)(end - record));
    xl_writer_publish(fast->writer, end);
    xl_prefetch_to_write(end + XL_PREFETCH_DISTANCE);
    xl_fast_end(fast);
}

/* The bytes that are stored of a string. */
XL_INLINE size_t xl_string_size(const char *text)
{
    return XL_LIKELY(text) ? strlen(text) : 0;
}

XL_INLINE char *xl_capture_string(char *out, const char *text, size_t size)
{
    const uint16_t length = text ? (uint16_t)size : (uint16_t)XL_NULL_STRING;
    return xl_copy(xl_copy(out, &length, sizeof length), text, size);
}

/* Writes the payload of a site's record, and consumes `values`. Returns its end, or NULL. */
char *xl_capture(char *out, const char *limit, const struct xl_site *site,
                 const struct crosslog_field *fields, va_list values);

/* For a site with any arguments. It consumes both lists, which hold the same values. */
bool xl_fast_log(struct crosslog_site_v1 *handle, const unsigned char *gate,
                 const struct crosslog_field *fields, va_list values, va_list again);

/* For finished text. */
bool xl_fast_write(enum crosslog_level level, struct xl_span text);

/* Acquire: pairs with the release in xl_site_find(). */
XL_INLINE const struct xl_site *xl_site_of(struct crosslog_site_v1 *handle)
{
    return __atomic_load_n(&handle->state, __ATOMIC_ACQUIRE);
}
