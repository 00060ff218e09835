/* The sink behind `journal=`. Each line in the buffer is an entry of journal_entry.h. */
#include <errno.h>
#include <stdlib.h>

#include "sink/collector/journal_entry.h"
#include "sink/collector/sender.h"
#include "text/format.h"

struct journald {
    struct xl_sender sender;
    struct xl_entry_settings settings;
};

static char *encode_entry(const struct xl_sink *sink, struct xl_encoder *encoder,
                          const struct xl_line *line, char *out)
{
    const struct journald *const journald = sink->state;
    return xl_entry_put(out, &journald->settings, encoder, line);
}

static char *load(const struct xl_sink *sink, struct xl_span line, char *out, size_t room)
{
    const struct journald *const journald = sink->state;
    return xl_entry_copy(out, &journald->settings, line, room);
}

static const struct xl_sink_kind kind = {
    .name = "journal",
    .encode = encode_entry,
    .to_text = xl_entry_to_text,
    .load = load,
    XL_SENDER_KIND(XL_HOLDS_UP_DRAIN),
};

int xl_journald_open(struct xl_sink *sink, const struct xl_sink_settings *wanted,
                     const struct xl_settings *settings)
{
    struct journald *const journald = XL_ALLOC(calloc(1, sizeof *journald));
    if (!journald)
        return xl_fail(-ENOMEM, "There is no memory for a journal sink.");
    sink->kind = &kind;
    sink->state = journald;
    sink->extra_room = XL_ENTRY_ROOM;
    sink->splits_lines = false;
    char name[XL_SINK_NAME_SIZE] = {0};
    xl_format(name, sizeof name - 1, "the journal at %s", wanted->journal);
    xl_sink_name(sink, name);

    xl_syslog_header_init(&journald->settings.header, wanted, settings);
    journald->settings.max_message = wanted->max_frame ? wanted->max_frame : SIZE_MAX;
    journald->sender.protocol = XL_JOURNALD;
    const int error = xl_peer_add_path(&journald->sender.peer, wanted->journal, SOCK_DGRAM);
    if (!error)
        xl_sender_start(sink);
    return error;
}
