#include <crosslog.h>

#include "log/log.h"
#include "text/format.h"
#include "text/utf8.h"

enum { ROW_BYTES = 16, LONGEST_LABEL = 256 };

/* label 00000010  68 65 6c 6c 6f 0a                                |hello.| */
static struct xl_span format_row(char *out, size_t room, struct xl_span label, size_t offset,
                                 const unsigned char *bytes, size_t count)
{
    char hex[3 * ROW_BYTES];
    char ascii[ROW_BYTES];
    for (size_t i = 0; i < count; i++) {
        xl_format(hex + 3 * i, 3, "%02x ", bytes[i]);
        ascii[i] = (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.');
    }
    return xl_format(out, room, "%.*s%s%08zx  %-*.*s |%.*s|", (int)label.size, label.data,
                     label.size ? " " : "", offset, (int)sizeof hex, (int)(3 * count), hex,
                     (int)count, ascii);
}

void(crosslog_hexdump)(struct crosslog_logger *logger, enum crosslog_level level, const char *label,
                       const void *data, size_t size)
{
    if (!crosslog_enabled(logger, level))
        return;
    struct xl_span name = xl_span_of(label);
    name.size = xl_utf8_cut(name, LONGEST_LABEL);
    const size_t total = data ? size : 0;
    const unsigned char *const bytes = data ? data : "";

    /* An empty buffer still gets its row. */
    size_t offset = 0;
    do {
        char row[LONGEST_LABEL + 128];
        const size_t count = XL_MIN(total - offset, (size_t)ROW_BYTES);
        xl_submit(&(const struct xl_call){
            .gate = crosslog_gate_of_(logger),
            .traits = xl_traits_of(level, 0, false),
            .text = format_row(row, sizeof row, name, offset, bytes + offset, count),
        });
        offset += count;
    } while (offset < total);
}
