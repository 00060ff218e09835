#include "log/emergency.h"

#include "buffer/fields.h"
#include "buffer/loggers.h"
#include "buffer/message.h"
#include "buffer/slots.h"
#include "buffer/writer.h"
#include "drain/drain.h"
#include "drain/flusher.h"
#include "drain/log.h"
#include "drain/wake.h"
#include "log/direct.h"
#include "os/host.h"
#include "text/format.h"

enum { FIELDS_ROOM = 384, LEAST_TEXT_ROOM = 256 };

XL_THREAD_LOCAL bool xl_in_callback;
XL_THREAD_LOCAL bool xl_in_crash;
static _Atomic bool drain_is_forsaken;

void xl_emergency_forsake_drain(void)
{
    drain_is_forsaken = true;
}

static size_t slot_use(const struct xl_line *line)
{
    struct xl_payload payload;
    xl_message_pack(&payload, line);
    return xl_origin_size(line->origin) + sizeof(struct xl_record) + payload.size;
}

/* Where all of it will not fit a slot, the message matters most. */
static void fit_in_slot(struct xl_line *line, struct xl_source *source, struct xl_origin *origin,
                        struct xl_span text)
{
    const size_t wanted = XL_MIN(text.size, (size_t)LEAST_TEXT_ROOM);
    if (slot_use(line) + wanted > XL_SLOT_ROOM)
        source->file.size = source->function.size = 0;
    if (slot_use(line) + wanted > XL_SLOT_ROOM) {
        origin->context.size = 0;
        line->cut = true;
    }
    const size_t room = XL_SLOT_ROOM - slot_use(line);
    const size_t max_line = xl_log.store ? xl_log.max_line : room;
    xl_message_set_text(line, text, XL_MIN(room, max_line));
}

static void call_for_drain(uint32_t slot)
{
    if (drain_is_forsaken && xl_drain_is_mine()) {
        xl_drain_to_the_end(xl_after(XL_PATIENCE));
        return;
    }
    const bool woke = xl_log.mode == XL_MODE_LOOP ? xl_wake() : xl_flusher_wake();
    /* With half the slots taken, whoever was woken is evidently busy with something else. */
    if (!woke || slot >= XL_SLOTS / 2)
        xl_drain_soon(XL_IN_HANDLER);
}

static void publish(struct xl_line *line)
{
    /* The claim comes first: close waits for claimed slots after it has cleared the store. */
    const uint32_t slot = xl_slot_claim();
    XL_STEP("emergency: claimed");
    const struct xl_store *const store = xl_log.store;
    if (!store) {
        if (slot != XL_NO_SLOT)
            xl_slot_free(slot);
        xl_write_direct(line, XL_AT_ONCE);
        return;
    }
    xl_count(XL_ACCEPTED, 1);
    if (slot == XL_NO_SLOT) {
        xl_count(XL_LOST_EMERGENCY, 1);
    } else {
        struct xl_payload payload;
        xl_message_pack(&payload, line);
        const struct xl_draft draft = {
            .site = XL_RECORD_TEXT,
            .flags = line->below_root ? XL_RECORD_BELOW_ROOT : 0,
            .pieces = payload.pieces,
            .size = payload.size,
        };
        xl_writer_fill_slot(xl_slot_begin(store, slot), line->origin, &draft);
        XL_STEP("emergency: filled");
        xl_slot_publish(slot);
        XL_STEP("emergency: published");
    }
    if (!xl_in_crash)
        call_for_drain(slot);
}

void xl_emergency_submit(const struct xl_call *call)
{
    const struct xl_host_state host = xl_host_save();
    char formatted[XL_SLOT_SIZE + XL_READ_SLACK];
    const size_t size = xl_call_message(call, formatted, XL_SLOT_SIZE, xl_vformat);
    const struct xl_span text = {formatted, XL_MIN(size, (size_t)XL_SLOT_SIZE)};

    struct xl_identity fallback;
    struct xl_origin origin = xl_thread_origin(&fallback);
    struct xl_source source =
        xl_source_of(call->gate, call->level, call->file, call->line, call->function);
    char fields[FIELDS_ROOM + XL_READ_SLACK];
    struct xl_line line = {
        .source = &source,
        .origin = &origin,
        .fields = {fields, 0},
        .below_root = xl_logger_below_root(call->gate, call->level),
        .from_callback = xl_in_callback,
    };
    if (call->fields)
        line.fields.size = xl_fields_store(fields, FIELDS_ROOM, call->fields, &line.cut);
    fit_in_slot(&line, &source, &origin, text);
    publish(&line);
    xl_host_restore(host);
}

void crosslog_emergency(enum crosslog_level level, const char *format, ...)
{
    if (!format || !crosslog_enabled(NULL, level))
        return;
    va_list values;
    va_start(values, format);
    xl_emergency_submit(&(const struct xl_call){
        .gate = &crosslog_root_gate_v1, .level = level, .format = format, .values = &values});
    va_end(values);
}
