/* The traceparent header of W3C Trace Context: version-trace_id-parent_id-flags. */
#include <errno.h>

#include "api/context.h"
#include "os/sys.h"

enum { TRACE_AT = 3, TRACE_SIZE = 32, SPAN_AT = 36, SPAN_SIZE = 16, FLAGS_AT = 53, SIZE = 55 };

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static bool is_hex(const char *text, size_t size)
{
    bool all = true;
    for (size_t i = 0; i < size; i++)
        all &= (text[i] >= '0' && text[i] <= '9') | (text[i] >= 'a' && text[i] <= 'f');
    return all;
}

static bool is_id(const char *text, size_t size)
{
    return text[-1] == '-' && is_hex(text, size) &&
           memcmp(text, "00000000000000000000000000000000", size) != 0;
}

/* What is wrong with it, or NULL. A later version than 00 may have more after a dash. */
static const char *fault_of(struct xl_span header)
{
    const char *const text = header.data;
    if (header.size < SIZE)
        return "it is shorter than 55 characters";
    if (!is_hex(text, 2) || memcmp(text, "ff", 2) == 0)
        return "its version is not two hex digits from 00 to fe";
    if (!is_id(text + TRACE_AT, TRACE_SIZE))
        return "its trace id is not 32 lower-case hex digits, or is zero";
    if (!is_id(text + SPAN_AT, SPAN_SIZE))
        return "its parent id is not 16 lower-case hex digits, or is zero";
    if (text[FLAGS_AT - 1] != '-' || !is_hex(text + FLAGS_AT, 2))
        return "its flags are not two lower-case hex digits";
    if (header.size > SIZE && (memcmp(text, "00", 2) == 0 || text[SIZE] != '-'))
        return "it goes on after its flags";
    return NULL;
}

int crosslog_push_traceparent(const char *header, size_t length)
{
    struct xl_span value = {header, header ? length : 0};
    while (value.size > 0 && is_blank(value.data[0]))
        value = xl_span_after(value, 1);
    while (value.size > 0 && is_blank(value.data[value.size - 1]))
        value.size--;
    const char *const fault = fault_of(value);
    if (fault) {
        (void)xl_push_together(NULL, 0);
        return xl_fail(-EINVAL, "The traceparent header was refused: %s.", fault);
    }
    const struct crosslog_field ids[] = {
        crosslog_strn("trace_id", value.data + TRACE_AT, TRACE_SIZE),
        crosslog_strn("span_id", value.data + SPAN_AT, SPAN_SIZE),
    };
    return xl_push_together(ids, XL_LENGTH(ids));
}
