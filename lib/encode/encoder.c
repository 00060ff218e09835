/*
 * A line is a frame (see layout.h) with its gaps filled. Frames are kept in a direct-mapped cache,
 * so most lines cost two copies, six digits, and their own message and fields. Once a thread's
 * context changes, its frames leave that out for the rest of the second, and each line adds it.
 */
#include "encode/encoder.h"

#include <errno.h>
#include <stdlib.h>

#include "buffer/clock.h"
#include "buffer/sites.h"
#include "buffer/store.h"
#include "encode/cut.h"
#include "encode/layout.h"
#include "os/memory.h"
#include "os/sys.h"
#include "text/escape.h"
#include "text/render.h"
#include "text/utf8.h"

enum { SLOTS = 128, SLOT_PIECES = 864, HEAD_CHUNK = 64, WORD_BITS = 64 };

/* journald breaks a longer line on a stream, and reads a priority from the start of the rest. */
enum { LONGEST_JOURNAL_LINE = 48 * 1024 - 1, PRIORITY_SIZE = sizeof "<6>" - 1 };

/* Fifteen cache lines: an odd number, which spreads the slots over the processor's cache sets. */
struct slot {
    uint64_t source; /* 0 when the slot is empty */
    uint64_t origin; /* 0 when the frame leaves the context out */
    uint64_t thread; /* the origin's other serial */
    uint64_t second; /* the wall time at which it began */
    struct xl_frame frame;
    char pieces[SLOT_PIECES];
};

_Static_assert(sizeof(struct slot) == (size_t)15 * XL_CACHE_LINE, "SLOT_PIECES fills a slot up");

enum { FIXED_SIZE = XL_FIXED_FIELDS * (sizeof(struct xl_fixed_field) + 8) };

/* It is mapped, so the slots that stay empty take no memory. */
struct xl_encoder {
    struct slot slots[SLOTS];
    uint64_t used[SLOTS / WORD_BITS]; /* so that a reset touches no other slot's page */
    struct xl_layout layout;
    bool shows_location; /* or else all sites of a logger and a level share their frames */
    size_t max_line;
    size_t longest; /* line, without its newline, that the destination takes; or SIZE_MAX */
    size_t mapped_size;
    struct xl_timestamp stamp;
    struct xl_pattern pattern;
    struct xl_json_names names;
    char fixed[FIXED_SIZE + XL_READ_SLACK];
    char pieces[]; /* where frames are laid out */
};

/* Drops a message's newline, or cuts it. It has `size` bytes, and `limit` + 1 can be read. */
XL_INLINE size_t trim(const char *text, size_t size, size_t limit, bool *cut)
{
    if (!*cut && size > 0 && size - 1 <= limit && text[size - 1] == '\n')
        return size - 1;
    *cut |= size > limit;
    return XL_UNLIKELY(*cut) ? xl_utf8_cut((struct xl_span){text, size}, limit) : size;
}

XL_INLINE char *mark(char *out, bool cut)
{
    return cut ? xl_put(out, XL_SPAN(XL_CUT_MARK)) : out;
}

static XL_NOINLINE char *finish_message(char *out, size_t size, size_t limit,
                                        enum xl_escaping escaping)
{
    bool cut = false;
    size = trim(out, size, limit, &cut);
    return mark(xl_escape_in_place(out, size, escaping), cut);
}

static XL_NOINLINE char *put_text(char *out, const struct xl_line *line, size_t limit,
                                  enum xl_escaping escaping)
{
    bool cut = line->cut;
    const struct xl_span text = {line->body.data,
                                 trim(line->body.data, line->body.size, limit, &cut)};
    const bool plain = text.size > 2 * XL_BLOCK && xl_copy_long(out, text, XL_STOP_QUOTES);
    return mark(plain ? out + text.size : xl_escape(out, text, escaping), cut);
}

XL_INLINE char *end_message(char *out, struct xl_rendered rendered, const struct xl_frame *frame,
                            size_t limit)
{
    if (XL_LIKELY(rendered.plain && rendered.size <= limit))
        return out + rendered.size - rendered.newline;
    return finish_message(out, rendered.size, limit, frame->escaping);
}

XL_INLINE char *put_message(char *out, const struct xl_frame *frame, const struct xl_line *line,
                            size_t limit)
{
    const struct xl_plan *const plan = line->source->plan;
    if (!plan)
        return put_text(out, line, limit, frame->escaping);
    return end_message(out, xl_plan_render(plan, line->body.data, out, limit + 1), frame, limit);
}

/* `context` is empty unless the frame leaves it out. */
XL_INLINE char *put_fields(char *out, const struct xl_frame *frame, struct xl_span context,
                           struct xl_span fields, const char *start)
{
    if (frame->fields_style == XL_FIELDS_JSON) {
        struct xl_keys keys = frame->keys;
        if (context.size > 0)
            out = xl_put_json_fields(out, context, start, &keys);
        return xl_put_json_fields(out, fields, start, &keys);
    }
    if (frame->fields_style == XL_FIELDS_HIDDEN || context.size + fields.size == 0)
        return out;
    char *end = context.size > 0 ? xl_put_text_fields(out, context) : out;
    if (fields.size > 0)
        end = xl_put_text_fields(end, fields);
    if (frame->fields_style == XL_FIELDS_TEXT_UNSPACED)
        memmove(out, out + 1, (size_t)(--end - out));
    return end;
}

/* Copies the pieces from `first` to `last`, which is not piece 0. */
XL_INLINE char *put_pieces(char *out, const struct xl_frame *frame, const char *pieces,
                           size_t first, size_t last)
{
    const size_t start = frame->ends[first - 1];
    return xl_copy_chunks(out, pieces + start, frame->ends[last] - start, XL_BLOCK);
}

static XL_NOINLINE char *fill_with_fields(char *start, const struct xl_frame *frame,
                                          const char *pieces, const struct xl_line *line,
                                          struct xl_span context, size_t max_line)
{
    char *out = start + frame->ends[0];
    if (frame->fields_first)
        out = put_fields(out, frame, context, line->fields, start);
    else
        out = put_message(out, frame, line, max_line);
    out = put_pieces(out, frame, pieces, 1, 1);
    if (frame->fields_first)
        out = put_message(out, frame, line, max_line);
    else
        out = put_fields(out, frame, context, line->fields, start);
    return put_pieces(out, frame, pieces, 2, 2);
}

/* Writes a frame's pieces with the line's own parts between them. */
XL_INLINE char *fill(char *start, const struct xl_frame *frame, const char *pieces,
                     const struct xl_line *line, struct xl_span context, size_t max_line,
                     uint64_t nanoseconds)
{
    char *const out = xl_copy_chunks(start, pieces, frame->ends[0], HEAD_CHUNK);
    xl_put_fraction(start, frame->fraction, (uint32_t)nanoseconds);
    if (context.size + line->fields.size > 0 || frame->fields_first)
        return fill_with_fields(start, frame, pieces, line, context, max_line);
    return put_pieces(put_message(out, frame, line, max_line), frame, pieces, 1, 2);
}

XL_INLINE uint64_t serial_of(const struct xl_encoder *encoder, const struct xl_source *source)
{
    return encoder->shows_location ? source->serial : source->logger_serial;
}

/* Finished text comes with no serial, but most of it shows nothing of its source but a level. */
XL_INLINE uint64_t key_of(const struct xl_encoder *encoder, const struct xl_source *source)
{
    if (XL_LIKELY(source->serial != 0))
        return serial_of(encoder, source);
    const bool has_location = source->line + source->file.size + source->function.size > 0;
    const bool bare = source->logger.size == 0 && !(has_location && encoder->shows_location);
    return bare ? xl_logger_serial(0, source) | UINT64_MAX << 32 : 0;
}

XL_INLINE struct slot *slot_for(struct xl_encoder *encoder, uint64_t source, uint32_t thread)
{
    struct slot *slot = &encoder->slots[(source + thread * 37) % SLOTS];
    /* Hides where the pointer came from, or gcc works it out again for each member. */
    __asm__("" : "+r"(slot));
    return slot;
}

XL_INLINE bool serves(const struct slot *slot, uint64_t source, const struct xl_origin *origin)
{
    return slot->source == source &&
           (slot->origin ? slot->origin == origin->serial : slot->thread == origin->thread_serial);
}

XL_INLINE struct xl_span context_left_out(const struct slot *slot, const struct xl_origin *origin)
{
    return (struct xl_span){origin->context.data, slot->origin ? 0 : origin->context.size};
}

/* Lays a frame out, keeps it in `slot` if it can serve again, and fills it. */
static XL_NOINLINE char *encode_afresh(struct xl_encoder *encoder, const struct xl_line *line,
                                       char *out, struct slot *slot)
{
    const size_t index = (size_t)(slot - encoder->slots);
    encoder->used[index / WORD_BITS] |= UINT64_C(1) << index % WORD_BITS;
    atomic_signal_fence(memory_order_seq_cst);
    struct xl_origin origin = *line->origin;
    const bool leaves_context_out = slot->source && origin.thread_serial &&
                                    slot->thread == origin.thread_serial && slot->origin &&
                                    slot->origin != origin.serial;
    const struct xl_span context = {origin.context.data,
                                    leaves_context_out ? origin.context.size : 0};
    origin.context.size -= context.size;
    struct xl_line framed = *line;
    framed.origin = &origin;

    struct xl_frame *const frame = &slot->frame;
    xl_frame_lay_out(frame, encoder->pieces, &encoder->stamp, &encoder->layout, &framed);
    const size_t size = frame->ends[XL_PIECES - 1];
    const uint64_t nanoseconds = xl_within_second(line->wall);
    const bool reusable =
        origin.serial != 0 && !frame->time_is_fixed && size + XL_BLOCK <= SLOT_PIECES;
    slot->source = reusable ? key_of(encoder, line->source) : 0;
    slot->origin = leaves_context_out ? 0 : origin.serial;
    slot->thread = origin.thread_serial;
    slot->second = (uint64_t)line->wall - nanoseconds;
    if (reusable)
        memcpy(slot->pieces, encoder->pieces, size);
    return fill(out, frame, encoder->pieces, line, context, encoder->max_line, nanoseconds);
}

static XL_NOINLINE char *encode_whole(struct xl_encoder *encoder, const struct xl_line *line,
                                      char *out)
{
    const uint64_t source = key_of(encoder, line->source);
    struct slot *const slot = slot_for(encoder, source, line->origin->thread);
    const uint64_t nanoseconds = (uint64_t)line->wall - slot->second;
    if (XL_UNLIKELY(source == 0 || !serves(slot, source, line->origin) || nanoseconds >= XL_SECOND))
        return encode_afresh(encoder, line, out, slot);
    return fill(out, &slot->frame, slot->pieces, line, context_left_out(slot, line->origin),
                encoder->max_line, nanoseconds);
}

/* No line notes where its message is, so this measures the message and encodes the line again. */
static XL_NOINLINE char *cut_text(struct xl_encoder *encoder, const struct xl_line *line, char *out,
                                  size_t limit)
{
    const struct xl_frame *const frame =
        &slot_for(encoder, key_of(encoder, line->source), line->origin->thread)->frame;
    const size_t size = (size_t)(put_message(out, frame, line, encoder->max_line) - out);
    const char *const end = encode_whole(encoder, line, out);
    const char *const message =
        frame->fields_first ? end - (frame->ends[2] - frame->ends[1]) - size : out + frame->ends[0];
    return xl_cut_text(out, xl_span_between(out, end - 1), (struct xl_span){message, size}, limit);
}

static char *cut_line(const struct xl_encoder *encoder, char *out, struct xl_span line,
                      size_t limit)
{
    const size_t lead = encoder->layout.journal && line.data[0] == '<' ? PRIORITY_SIZE : 0;
    memmove(out, line.data, lead);
    return xl_cut_line(out + lead, xl_span_after(line, lead), limit - lead);
}

char *xl_encode_within(struct xl_encoder *encoder, const struct xl_line *line, char *out,
                       size_t limit)
{
    XL_ASSERT(limit >= XL_LEAST_CUT + PRIORITY_SIZE);
    char *end = encode_whole(encoder, line, out);
    if (XL_LIKELY((size_t)(end - 1 - out) <= limit))
        return end;
    if (encoder->layout.format == XL_FORMAT_JSON)
        end = cut_line(encoder, out, xl_span_between(out, end - 1), limit);
    else
        end = cut_text(encoder, line, out, limit);
    return xl_put(end, XL_SPAN("\n"));
}

char *xl_encode(struct xl_encoder *encoder, const struct xl_line *line, char *out)
{
    if (XL_UNLIKELY(encoder->layout.journal))
        return xl_encode_within(encoder, line, out, encoder->longest);
    return encode_whole(encoder, line, out);
}

char *xl_encoder_load(const struct xl_encoder *encoder, struct xl_span line, char *out, size_t room)
{
    const size_t limit = XL_MIN(encoder->longest, room - 1);
    line.size--;
    out = line.size <= limit ? xl_put(out, line) : cut_line(encoder, out, line, limit);
    return xl_put(out, XL_SPAN("\n"));
}

struct xl_span xl_fixed_fields(const struct xl_encoder *encoder)
{
    return encoder->layout.fixed;
}

size_t xl_message_room(size_t max_line)
{
    return max_line + 1 + XL_PLAN_OVERRUN;
}

struct xl_span xl_message_of(const struct xl_encoder *encoder, const struct xl_line *line,
                             char *out, bool *cut)
{
    const size_t limit = encoder->max_line;
    size_t size = line->body.size;
    if (line->source->plan)
        size = xl_plan_render(line->source->plan, line->body.data, out, limit + 1).size;
    else
        xl_copy(out, line->body.data, XL_MIN(size, limit + 1));
    *cut = line->cut;
    return (struct xl_span){out, trim(out, size, limit, cut)};
}

static XL_NOINLINE char *fill_from_record(char *out, const struct slot *slot,
                                          const struct xl_site *site, struct xl_span payload,
                                          const struct xl_origin *origin, size_t max_line)
{
    struct xl_line line;
    xl_site_unpack(site, payload, &line);
    return fill_with_fields(out, &slot->frame, slot->pieces, &line, context_left_out(slot, origin),
                            max_line);
}

XL_HOT void xl_encode_records(struct xl_encoder *encoder, struct xl_records *records,
                              struct xl_encoded *lines)
{
    const struct xl_timescale scale = *records->scale;
    const char *at = records->at;
    char *out = lines->out;
    size_t taken = 0;
    /* Most records repeat the site of the one before, which has then been checked. */
    uint32_t known = 0;
    const struct xl_site *site = NULL;
    const struct slot *slot = NULL;
    bool has_fields = false;
    for (; at < records->end && out < lines->full && taken < lines->most; taken++) {
        struct xl_record record;
        memcpy(&record, at, sizeof record);
        const uint32_t name = (uint32_t)(record.size & ~XL_RECORD_SIZE_MASK) << 16 | record.site;
        if (taken == 0 || name != known) {
            if (xl_record_site(record) < XL_FIRST_SITE || (record.size & XL_RECORD_BELOW_ROOT))
                break;
            site = records->sites[xl_record_site(record)];
            const uint64_t source = serial_of(encoder, &site->key.source);
            slot = slot_for(encoder, source, records->origin->thread);
            if (!serves(slot, source, records->origin) ||
                (int)site->key.source.level >= lines->below_level)
                break;
            known = name;
            has_fields = site->key.has_fields || slot->frame.fields_first ||
                         context_left_out(slot, records->origin).size > 0;
        }
        const uint64_t ticks = records->base + record.ticks;
        const int64_t wall = xl_wall_at(&scale, ticks);
        const uint64_t nanoseconds = (uint64_t)wall - slot->second;
        if (XL_UNLIKELY(ticks > records->last_tick || nanoseconds >= XL_SECOND))
            break;
        __builtin_prefetch(at + XL_PREFETCH_DISTANCE);

        char *const start = out;
        const struct xl_frame *const frame = &slot->frame;
        const size_t size = record.size & XL_RECORD_SIZE_MASK;
        const struct xl_span payload = {at + sizeof record, size - sizeof record};
        char *const message = xl_copy_chunks(out, slot->pieces, frame->ends[0], HEAD_CHUNK);
        xl_put_fraction(out, frame->fraction, (uint32_t)nanoseconds);
        if (has_fields) {
            out = fill_from_record(out, slot, site, payload, records->origin, encoder->max_line);
        } else {
            const struct xl_rendered rendered = xl_plan_render_inline(
                site->key.source.plan, payload.data, message, encoder->max_line + 1);
            out = end_message(message, rendered, frame, encoder->max_line);
            out = put_pieces(out, frame, slot->pieces, 1, 2);
        }
        if (XL_UNLIKELY((size_t)(out - 1 - start) > encoder->longest)) {
            out = start;
            break;
        }
        records->latest = wall;
        lines->index[taken] =
            (uint32_t)(out - lines->start) << XL_TAG_BITS | site->key.source.level;
        at += size;
    }
    records->at = at;
    records->taken = taken;
    lines->out = out;
}

void xl_encoder_reset(struct xl_encoder *encoder)
{
    if (encoder->stamp.size)
        encoder->stamp.size = 0;
    for (size_t word = 0; word < XL_LENGTH(encoder->used); word++)
        for (uint64_t *const bits = &encoder->used[word]; *bits; *bits &= *bits - 1)
            encoder->slots[word * WORD_BITS + (size_t)__builtin_ctzll(*bits)].source = 0;
}

static size_t gaps_room(size_t message_size, size_t fields_size)
{
    return message_size * XL_ESCAPE_GROWTH + sizeof XL_CUT_MARK + fields_size * XL_FIELDS_GROWTH +
           XL_FIELDS_SLACK;
}

size_t xl_encoder_room(const struct xl_encoder *encoder)
{
    return xl_frame_room(&encoder->layout, NULL) + XL_PLAN_OVERRUN +
           gaps_room(encoder->max_line, xl_fields_limit(encoder->max_line));
}

static const struct xl_layout plain_layout = {
    .format = XL_FORMAT_TEXT, .names = &xl_usual_json_names, .pattern = &xl_usual_pattern};

/* The frame is laid out in the same room, beyond the longest that the line can be. */
static size_t plain_line_room(const struct xl_line *line)
{
    return xl_frame_room(&plain_layout, line) + gaps_room(line->body.size, line->fields.size);
}

size_t xl_encode_plain_room(const struct xl_line *line)
{
    return plain_line_room(line) + xl_frame_room(&plain_layout, line);
}

char *xl_encode_plain(const struct xl_line *line, char *out)
{
    char *const pieces = out + plain_line_room(line);
    struct xl_frame frame;
    xl_frame_lay_out(&frame, pieces, NULL, &plain_layout, line);
    return fill(out, &frame, pieces, line, XL_SPAN(""), line->body.size,
                xl_within_second(line->wall));
}

static bool wants_color(enum xl_color color, bool terminal)
{
    if (color != XL_COLOR_AUTO)
        return color == XL_COLOR_ALWAYS;
    const char *const no_color = getenv("NO_COLOR");
    return terminal && !(no_color && *no_color);
}

static struct xl_span store_fixed_fields(char *out, const struct xl_settings *settings)
{
    char *end = out;
    for (size_t i = 0; i < settings->field_count; i++) {
        const struct xl_fixed_field *const field = &settings->fields[i];
        end = xl_store_string(end, xl_span_of(field->key), xl_span_of(field->value));
    }
    return xl_span_between(out, end);
}

int xl_encoder_open(struct xl_encoder **encoder, const struct xl_sink_settings *sink,
                    const struct xl_settings *settings, struct xl_destination destination)
{
    const struct xl_layout layout = {
        .format = sink->format,
        .local_time = sink->time == XL_TIME_LOCAL,
        .color = wants_color(sink->color, destination.terminal),
        .journal = destination.journal,
        .source = sink->source,
        .pid = sink->pid,
        .time_format = sink->time_format,
        .pattern = &xl_usual_pattern,
        .fixed.size = FIXED_SIZE,
    };
    /* With room for a pattern, which is not compiled yet. */
    const size_t size = sizeof(struct xl_encoder) + xl_frame_room(&layout, NULL) + XL_LIST_SIZE;
    struct xl_encoder *const made = xl_map(size);
    if (!made)
        return xl_fail(-ENOMEM, "There is no memory for an encoder.");
    made->mapped_size = size;
    made->layout = layout;
    made->names = sink->json;
    made->layout.names = &made->names;
    made->layout.fixed = store_fixed_fields(made->fixed, settings);
    made->max_line = settings->max_line;
    made->longest = SIZE_MAX;
    if (destination.journal)
        made->longest = sink->max_frame ? sink->max_frame : LONGEST_JOURNAL_LINE;

    if (sink->pattern[0]) {
        const int error = xl_pattern_compile(&made->pattern, sink->pattern);
        if (error) {
            xl_encoder_close(made);
            return error;
        }
        made->layout.pattern = &made->pattern;
    }
    if (sink->format == XL_FORMAT_RAW)
        made->layout.pattern = &xl_raw_pattern;
    made->shows_location = xl_layout_shows_location(&made->layout);
    if (layout.local_time)
        xl_zone_load();
    *encoder = made;
    return 0;
}

void xl_encoder_close(struct xl_encoder *encoder)
{
    if (encoder)
        xl_unmap(encoder, encoder->mapped_size);
}
