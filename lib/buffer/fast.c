#include "buffer/fast.h"

#include "buffer/fields.h"

static char *capture_fields(char *out, const char *limit, const struct crosslog_field *fields)
{
    uint16_t size;
    if ((size_t)(limit - out) < sizeof size)
        return NULL;
    char *const end = xl_fields_try(out + sizeof size, limit, fields);
    if (end) {
        size = (uint16_t)((size_t)(end - out) - sizeof size);
        memcpy(out, &size, sizeof size);
    }
    return end;
}

/* A negative precision counts as none, as in printf. */
static char *capture_string(char *out, const char *limit, const char *text, int precision)
{
    const size_t size =
        text && precision >= 0 ? strnlen(text, (size_t)precision) : xl_string_size(text);
    if (sizeof(uint16_t) + size > (size_t)(limit - out))
        return NULL;
    return xl_capture_string(out, text, size);
}

XL_INLINE char *capture_number(char *out, const char *limit, const void *value, size_t size)
{
    return size <= (size_t)(limit - out) ? xl_copy(out, value, size) : NULL;
}

char *xl_capture(char *out, const char *limit, const struct xl_site *site,
                 const struct crosslog_field *fields, va_list values)
{
    if (fields)
        out = capture_fields(out, limit, fields);

    int last_int = 0;
    for (uint32_t i = 0; out && i < site->argument_count; i++) {
        const struct xl_argument argument = site->arguments[i];
        if (argument.kind == XL_ARGUMENT_INT) {
            last_int = va_arg(values, int);
            out = capture_number(out, limit, &last_int, sizeof last_int);
        } else if (argument.kind == XL_ARGUMENT_LONG) {
            const int64_t value = va_arg(values, int64_t);
            out = capture_number(out, limit, &value, sizeof value);
        } else if (argument.kind == XL_ARGUMENT_DOUBLE) {
            const double value = va_arg(values, double);
            out = capture_number(out, limit, &value, sizeof value);
        } else {
            out = capture_string(out, limit, va_arg(values, const char *),
                                 argument.precision == XL_PRECISION_STAR ? last_int
                                                                         : argument.precision);
        }
    }
    return out;
}

/* The size is not known until the end, so near the end of a page this goes by way of the stack. */
static XL_NOINLINE bool capture_for_next_page(struct xl_fast fast, const struct xl_site *site,
                                              const struct crosslog_field *fields, va_list values)
{
    char copy[XL_FRESH_ROOM];
    const char *const end = xl_capture(copy, copy + sizeof copy, site, fields, values);
    if (!end || !xl_fast_reserve(&fast, (size_t)(end - copy))) {
        xl_fast_end(&fast);
        return false;
    }
    char *const payload = xl_fast_payload(&fast);
    xl_fast_publish(&fast, site->number, payload, xl_copy(payload, copy, (size_t)(end - copy)));
    return true;
}

bool xl_fast_log(struct crosslog_site_v1 *handle, const unsigned char *gate,
                 const struct crosslog_field *fields, va_list values, va_list again)
{
    const struct xl_site *const site = xl_site_of(handle);
    struct xl_fast fast;
    /* An unbuffered line never has an epoch, and need not pay for reading the counter. */
    if (XL_UNLIKELY(!site || site->fast_gate != gate || xl_self->fast_epoch == XL_NO_EPOCH ||
                    !xl_fast_begin(&fast, xl_cycles())))
        return false;
    if (XL_LIKELY(xl_fast_fits(&fast, 0))) {
        char *const payload = xl_fast_payload(&fast);
        char *const end = xl_capture(payload, xl_writer_limit(fast.writer), site, fields, values);
        if (XL_LIKELY(end)) {
            xl_fast_publish(&fast, site->number, payload, end);
            return true;
        }
    }
    return capture_for_next_page(fast, site, fields, again);
}

bool xl_fast_write(enum crosslog_level level, struct xl_span text)
{
    const struct xl_text_header header = {.level = (uint8_t)level};
    struct xl_fast fast;
    if (level >= CROSSLOG_LEVEL_ERROR || !xl_fast_begin(&fast, xl_cycles()))
        return false;
    if (text.size > fast.writer->store->max_line ||
        !xl_fast_reserve(&fast, sizeof header + text.size)) {
        xl_fast_end(&fast);
        return false;
    }
    char *const payload = xl_fast_payload(&fast);
    char *const end = xl_copy(xl_copy(payload, &header, sizeof header), text.data, text.size);
    xl_fast_publish(&fast, XL_RECORD_TEXT, payload, end);
    return true;
}
