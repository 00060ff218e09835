#include "sink/collector/syslog_header.h"

#include <sys/utsname.h>

#include "encode/encoder.h"
#include "os/process.h"
#include "os/sys.h"
#include "os/time.h"
#include "text/scan.h"
#include "text/time.h"

/* A field of RFC 5424 is printable ASCII with no space, or "-" for none. */
static char *put_field(char *out, struct xl_span text, size_t limit)
{
    if (text.size == 0)
        text = XL_SPAN("-");
    for (size_t i = 0; i < XL_MIN(text.size, limit); i++)
        *out++ = text.data[i] > ' ' && text.data[i] <= '~' ? text.data[i] : '_';
    return out;
}

/* Filters match the tag as syslog(3) sends it, so only control characters are replaced. */
static char *put_tag(char *out, struct xl_span tag)
{
    for (size_t i = 0; i < XL_MIN(tag.size, (size_t)XL_LOGGER_NAME_SIZE); i++)
        *out++ = (unsigned char)tag.data[i] >= ' ' ? tag.data[i] : '_';
    return out;
}

void xl_syslog_header_init(struct xl_syslog_header *header, const struct xl_sink_settings *wanted,
                           const struct xl_settings *settings)
{
    *header = (struct xl_syslog_header){
        .is_bsd = wanted->syslog.transport == XL_SYSLOG_UNIX,
        .local_time = wanted->time == XL_TIME_LOCAL,
        .tags_by_ident = settings->is_provisional && !settings->has_name,
        .facility = wanted->syslog.facility,
    };
    struct utsname system = {0};
    XL_SYS_SURE(uname(&system));
    put_field(header->host, xl_span_of(system.nodename), sizeof header->host - 1);
    memcpy(header->program, settings->name, sizeof header->program);
    if (header->is_bsd)
        xl_zone_load();
}

unsigned xl_syslog_facility(const struct xl_syslog_header *header, const struct xl_source *source)
{
    return source->priority & XL_PRIORITY_HAS_FACILITY
               ? (source->priority & (unsigned)XL_PRIORITY_FACILITY) / 8
               : header->facility;
}

struct xl_span xl_syslog_tag(const struct xl_syslog_header *header, const struct xl_source *source)
{
    const bool has_ident = header->tags_by_ident && source->priority && source->logger.size > 0;
    return has_ident ? source->logger : xl_span_of(header->program);
}

size_t xl_syslog_header_size(struct xl_span message)
{
    const size_t size = XL_MIN(message.size, (size_t)XL_SYSLOG_HEADER_ROOM);
    const char *const bracket = memchr(message.data, '>', size);
    if (!bracket || bracket + 1 == message.data + size)
        return 0;
    /* The version of RFC 5424, or else a month. Its header ends with the seventh space. */
    const bool is_bsd = bracket[1] != '1';
    size_t spaces = 0;
    for (size_t i = 1; i < size; i++)
        if (message.data[i] == ' ' && (is_bsd ? message.data[i - 1] == ':' : ++spaces == 7))
            return i + 1;
    return 0;
}

char *xl_syslog_header_put(char *out, const struct xl_syslog_header *header,
                           const struct xl_line *line)
{
    const struct xl_source *const source = line->source;
    const struct xl_span tag = xl_syslog_tag(header, source);
    *out++ = '<';
    out = xl_put_unsigned(out,
                          xl_syslog_facility(header, source) * 8 + (unsigned)xl_severity(source));
    if (header->is_bsd) {
        out = xl_put_time(xl_put(out, XL_SPAN(">")), "%b %e %T ", line->wall, true, NULL);
        out = put_tag(out, tag);
        if (!(source->priority & XL_PRIORITY_HIDES_PID))
            out =
                xl_put(xl_put_unsigned(xl_put(out, XL_SPAN("[")), line->origin->pid), XL_SPAN("]"));
        return xl_put(out, XL_SPAN(": "));
    }
    out = xl_put_time(xl_put(out, XL_SPAN(">1 ")), XL_RFC_3339("6") " ", line->wall,
                      header->local_time, NULL);
    out = xl_put(xl_put(out, xl_span_of(header->host)), XL_SPAN(" "));
    out = xl_put(put_field(out, tag, XL_NAME_SIZE - 1), XL_SPAN(" "));
    return xl_put(xl_put_unsigned(out, line->origin->pid), XL_SPAN(" - - "));
}

char *xl_syslog_header_convert(char *out, const struct xl_syslog_header *header,
                               struct xl_span *message)
{
    const char *const bracket = memchr(message->data, '>', xl_syslog_header_size(*message));
    if (!bracket || (bracket[1] != '1') == header->is_bsd)
        return out;
    unsigned priority = 0;
    for (const char *digit = message->data + 1; digit < bracket; digit++)
        priority = priority * 10 + (unsigned)(*digit & 0xf);
    priority &= (unsigned)XL_PRIORITY_FACILITY | XL_PRIORITY_SEVERITY;
    const struct xl_source source = {
        .priority = (uint16_t)(priority | XL_PRIORITY_GIVEN | XL_PRIORITY_HAS_FACILITY)};
    const struct xl_origin origin = {.pid = xl_pid()};
    *message = xl_span_between(bracket + 1, message->data + message->size);
    return xl_syslog_header_put(
        out, header, &(struct xl_line){.wall = xl_wall(), .source = &source, .origin = &origin});
}
