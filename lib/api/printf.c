/*
 * The log calls that are functions. Their names are in parentheses because the header has macros
 * of the same names.
 */
#include "api/printf.h"

#include "os/memory.h"

void(crosslog_write)(enum crosslog_level level, const char *text, size_t length)
{
    struct xl_span span = {text, length};
    if (!text)
        span = length ? XL_SPAN("(null)") : XL_SPAN("");
    if (crosslog_enabled(NULL, level) && !xl_fast_write(level, span))
        xl_submit(&(const struct xl_call){
            .gate = &crosslog_root_gate_v2, .traits = xl_traits_of(level, 0, false), .text = span});
}

void(crosslog_vlog)(struct crosslog_logger *logger, enum crosslog_level level, const char *file,
                    int line, const char *function, const char *format, va_list values)
{
    if (!crosslog_enabled(logger, level))
        return;
    va_list copy;
    va_copy(copy, values);
    xl_log_format(crosslog_gate_of_(logger), xl_traits_of(level, line, false), file, function, NULL,
                  format, &copy);
    va_end(copy);
}

void(crosslog_vprintf)(enum crosslog_level level, const char *format, va_list values)
{
    crosslog_vlog(NULL, level, NULL, 0, NULL, format, values);
}

void(crosslog_printf)(enum crosslog_level level, const char *format, ...)
{
    if (!crosslog_enabled(NULL, level))
        return;
    va_list values;
    va_start(values, format);
    xl_log_format(&crosslog_root_gate_v2, xl_traits_of(level, 0, false), NULL, NULL, NULL, format,
                  &values);
    va_end(values);
}

enum { FIELDS_ON_STACK = 64 };

/* Returns the end. An END closes the list that macros pass, so a zeroed field is left out. */
static struct crosslog_field *list_fields(struct crosslog_field *list,
                                          const struct crosslog_field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        /* Word by word, as the caller has just stored them: a wider load would wait for that. */
        list->head_ = fields[i].head_;
        atomic_signal_fence(memory_order_seq_cst);
        list->key_ = fields[i].key_;
        list->value_ = fields[i].value_;
        atomic_signal_fence(memory_order_seq_cst);
        list->length_ = fields[i].length_;
        list += xl_type_of(&fields[i]) != CROSSLOG_TYPE_END_;
    }
    return list;
}

static XL_NOINLINE struct crosslog_field *map_list(size_t size)
{
    const struct xl_host_state host = xl_host_save();
    struct crosslog_field *const list = xl_map(size);
    xl_host_restore(host);
    return list;
}

static XL_NOINLINE void unmap_list(struct crosslog_field *list, size_t size)
{
    const struct xl_host_state host = xl_host_save();
    xl_unmap(list, size);
    xl_host_restore(host);
}

void(crosslog_vlog_with)(struct crosslog_logger *logger, enum crosslog_level level,
                         const char *file, int line, const char *function,
                         const struct crosslog_field *fields, size_t count, const char *format,
                         va_list values)
{
    if (!crosslog_enabled(logger, level))
        return;
    count = fields ? count : 0;
    struct crosslog_field on_stack[FIELDS_ON_STACK + 2];
    const size_t size = (count + 1) * sizeof *fields;
    struct crosslog_field *const mapped = count > FIELDS_ON_STACK ? map_list(size) : NULL;
    struct crosslog_field *const list = mapped ? mapped : on_stack;
    const size_t kept = mapped ? count : XL_MIN(count, (size_t)FIELDS_ON_STACK);
    struct crosslog_field *end = list_fields(list, fields, kept);
    if (XL_UNLIKELY(kept < count))
        *end++ = crosslog_uint("fields_lost", count - kept);
    *end = crosslog_end_();

    va_list copy;
    va_copy(copy, values);
    xl_log_format(crosslog_gate_of_(logger), xl_traits_of(level, line, true), file, function, list,
                  format, &copy);
    va_end(copy);
    if (mapped)
        unmap_list(mapped, size);
}

void(crosslog_log_with)(struct crosslog_logger *logger, enum crosslog_level level,
                        const struct crosslog_field *fields, size_t count, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    crosslog_vlog_with(logger, level, NULL, 0, NULL, fields, count, format, values);
    va_end(values);
}
