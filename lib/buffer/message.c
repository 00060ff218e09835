#include "buffer/line.h"

#include "buffer/loggers.h"
#include "text/utf8.h"

static struct xl_span end_of_path(struct xl_span path)
{
    while (path.size > UINT8_MAX)
        path = (struct xl_span){path.data + 1, path.size - 1};
    return path;
}

struct xl_source xl_source_of(const struct crosslog_gate_v2 *gate, struct xl_traits traits,
                              const char *file, const char *function)
{
    struct xl_span name = xl_span_of(function);
    name.size = xl_utf8_cut(name, UINT8_MAX);
    return (struct xl_source){
        .level = (enum crosslog_level)traits.level,
        .line = traits.line,
        .priority = traits.priority,
        .logger = xl_logger_name(gate),
        .file = end_of_path(xl_span_of(file)),
        .function = name,
    };
}

void xl_message_pack(struct xl_payload *payload, const struct xl_line *line)
{
    const struct xl_source *const source = line->source;
    *payload = (struct xl_payload){
        .header =
            {
                .line = xl_stored_line(source),
                .fields_size = (uint32_t)line->fields.size,
                .level = (uint8_t)source->level,
                .flags = (uint8_t)((line->cut ? XL_TEXT_CUT : 0) |
                                   (line->from_callback ? XL_TEXT_FROM_CALLBACK : 0) |
                                   (source->priority ? XL_TEXT_PRIORITY : 0)),
                .logger_size = (uint8_t)source->logger.size,
                .file_size = (uint8_t)source->file.size,
                .function_size = (uint8_t)source->function.size,
            },
        .pieces = {{(const char *)&payload->header, sizeof payload->header},
                   source->logger,
                   source->file,
                   source->function,
                   line->fields,
                   line->body},
    };
    for (size_t i = 0; i < XL_MESSAGE_PIECES; i++)
        payload->size += payload->pieces[i].size;
}

bool xl_message_unpack(struct xl_span payload, struct xl_source *source, struct xl_line *line)
{
    struct xl_text_header header;
    if (payload.size < sizeof header)
        return false;
    memcpy(&header, xl_span_take(&payload, sizeof header).data, sizeof header);
    if (header.level > CROSSLOG_LEVEL_FATAL ||
        payload.size < (size_t)header.fields_size + header.logger_size + header.file_size +
                           header.function_size)
        return false;

    *source = (struct xl_source){.level = (enum crosslog_level)header.level};
    xl_load_line(source, header.line, header.flags & XL_TEXT_PRIORITY);
    source->logger = xl_span_take(&payload, header.logger_size);
    source->file = xl_span_take(&payload, header.file_size);
    source->function = xl_span_take(&payload, header.function_size);
    line->source = source;
    line->fields = xl_span_take(&payload, header.fields_size);
    line->body = payload;
    line->cut = header.flags & XL_TEXT_CUT;
    line->from_callback = header.flags & XL_TEXT_FROM_CALLBACK;
    return true;
}

void xl_message_set_text(struct xl_line *line, struct xl_span text, size_t limit)
{
    line->body = text;
    if (text.size > limit) {
        line->body.size = xl_utf8_cut(text, limit);
        line->cut = true;
    }
}
