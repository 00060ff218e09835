#include "log/replay.h"

#include <unistd.h>

#include "buffer/fields.h"
#include "drain/drain.h"
#include "drain/log.h"
#include "log/journal.h"
#include "log/match.h"
#include "os/sys.h"
#include "sink/file.h"
#include "sink/route.h"
#include "sink/table.h"
#include "text/format.h"

/* It belongs to the holder of the drain. */
static struct replay {
    struct xl_spool_reader *reader;
    int fd;
    int error; /* the first from the file, after which nothing more is written to it */
    size_t fields_limit;
    uint64_t lines_left;
    bool left_a_sink_behind; /* so no later batch waits for it */
} replay;

/* Each of these lies within a page of the file, so a kill cannot cut it. */
static void write_at(const void *data, size_t size, uint64_t offset)
{
    while (!replay.error) {
        const ssize_t written = XL_SYS(pwrite(replay.fd, data, size, (off_t)offset));
        if (written == (ssize_t)size)
            break;
        if (written >= 0 || errno != EINTR)
            replay.error = written < 0 ? -errno : -EIO;
    }
    XL_STEP("recover: saved");
}

static void save_header(void)
{
    write_at(&replay.reader->header, sizeof replay.reader->header, 0);
}

static void enter_state(enum xl_spool_state state)
{
    xl_journal_set_state(&replay.reader->header, state);
    save_header();
}

static void save_marks(uint32_t number)
{
    const struct xl_page *const page = xl_page_at(replay.reader->store, number);
    const uint16_t marks[] = {page->staged, page->done};
    write_at(marks, sizeof marks,
             replay.reader->originals[number].offset + offsetof(struct xl_page, staged));
}

/* Saves how far the merge has staged each chain, oldest page first; if `done`, as written. */
static void save_progress(bool done)
{
    struct xl_spool_reader *const reader = replay.reader;
    for (uint32_t *chain = reader->chains; chain < reader->chains + reader->chain_count; chain++) {
        for (uint32_t number = *chain; number != XL_NO_PAGE;) {
            struct xl_page *const page = xl_page_at(reader->store, number);
            if (page->done < page->staged) {
                page->done = done ? page->staged : page->done;
                save_marks(number);
            }
            if (page->staged < reader->originals[number].committed)
                break;
            number = reader->store->links[number].next;
            *chain = done ? number : *chain;
        }
    }
}

static void commit(void)
{
    enter_state(XL_SPOOL_WRITTEN);
    save_progress(true);
    enter_state(XL_SPOOL_IDLE);
}

static bool is_claimed(const struct xl_line *line)
{
    for (const struct xl_sink *sink = xl_table.sinks; sink != xl_table_end(); sink++)
        if (xl_sink_takes(sink, line))
            return true;
    return false;
}

/* A dead process may have had a greater max_line. The encoders cut messages, but not fields. */
static bool put(void *unused, const struct xl_line *line)
{
    (void)unused;
    replay.reader->unclaimed += !is_claimed(line);
    if (XL_LIKELY(line->fields.size <= replay.fields_limit))
        return xl_sinks_put(XL_PRIMARY, line);
    struct xl_line shorter = *line;
    shorter.cut = true;
    shorter.fields.size = 0;
    struct xl_span rest = line->fields;
    for (struct xl_field field;
         xl_fields_next(&rest, &field) && line->fields.size - rest.size <= replay.fields_limit;)
        shorter.fields.size = line->fields.size - rest.size;
    return xl_sinks_put(XL_PRIMARY, &shorter);
}

static uint64_t lines_lost(void)
{
    return xl_counted(XL_LOST_STALLED) + xl_counted(XL_LOST_ERROR);
}

/* What the sinks on regular files have lost, or have yet to write. */
struct files {
    bool exist;
    bool pending;
    uint64_t lost;
};

static struct files look_at_files(void)
{
    struct files files = {0};
    for (struct xl_sink *sink = xl_table.sinks; sink != xl_table_end(); sink++) {
        if (xl_file_regular_fd(sink) < 0)
            continue;
        files.exist = true;
        files.pending |= !xl_run_is_empty(xl_buffer_pending(&sink->buffers[XL_PRIMARY]));
        for (size_t cause = 0; cause < XL_CAUSES; cause++)
            files.lost += sink->lost[cause];
    }
    return files;
}

static enum xl_progress write_patiently(void)
{
    uint64_t bytes = xl_counted(XL_BYTES);
    int64_t deadline = xl_after(XL_PATIENCE);
    for (struct xl_wait wait;;) {
        const enum xl_progress progress = xl_sinks_write(XL_PRIMARY, XL_IN_CALLER, &wait);
        if (xl_counted(XL_BYTES) != bytes)
            deadline = xl_after(XL_PATIENCE);
        bytes = xl_counted(XL_BYTES);
        if (progress == XL_SENT || (progress == XL_BACKLOG && replay.left_a_sink_behind) ||
            wait.down || !xl_drain_wait(&wait, deadline))
            return progress;
    }
}

/*
 * True if every sink has taken the lines. Or if the regular files have, and no other holds up the
 * drain: then one that is down or failing keeps or loses them as it would any, and they go on.
 */
static bool seal_and_write(void)
{
    const uint64_t lost = lines_lost();
    const struct files before = look_at_files();
    xl_sinks_seal(XL_PRIMARY);
    const enum xl_progress progress = write_patiently();
    if (progress == XL_SENT && lines_lost() == lost)
        return true;
    const struct files after = look_at_files();
    replay.left_a_sink_behind = progress == XL_BACKLOG;
    return progress != XL_STALLED && after.exist && !after.pending && after.lost == before.lost;
}

static void put_lines(void)
{
    const size_t lines = xl_merge_run(&replay.reader->merge, put, NULL);
    xl_merge_stage(&replay.reader->merge);
    replay.lines_left -= lines;
    xl_count(XL_ACCEPTED, lines);
    xl_count(XL_RECOVERED, lines);
}

/* The notice comes before the last commit, so that no kill can leave the lines without it. */
static int write_lines(void)
{
    const struct xl_spool_header *const header = &replay.reader->header;
    xl_match_before_write();
    if (!seal_and_write())
        return XL_REPLAY_SINK_FAILED;
    XL_STEP("recover: written");
    if (!xl_match_after_write())
        return XL_REPLAY_OVERTAKEN;
    if (replay.lines_left > 0)
        return replay.error;
    const unsigned long long lines = replay.reader->check.lines - replay.reader->unclaimed;
    xl_spool_say("recovered %llu line%s from the spool of process %u%s", lines,
                 lines == 1 ? "" : "s", header->pid,
                 header->may_repeat ? "; those of one batch may be repeated" : "");
    return 0;
}

/* In another format it may be more than the sinks take at once, but it stays one batch. */
static int finish_open_batch(void)
{
    struct xl_spool_reader *const reader = replay.reader;
    xl_spool_reader_begin(reader, true);
    xl_match_begin(&reader->header, reader->check.damage == 0, save_header);
    int error = 0;
    while (!error && !xl_merge_is_finished(&reader->merge)) {
        put_lines();
        error = write_lines();
    }
    xl_match_end();
    return error;
}

static int write_next_batch(void)
{
    xl_match_begin(&replay.reader->header, true, save_header);
    put_lines();
    save_progress(false);
    enter_state(XL_SPOOL_STAGED);
    const int error = write_lines();
    xl_match_end();
    return error;
}

static void restore_marks(void)
{
    for (uint32_t number = 1; number <= replay.reader->pages; number++) {
        struct xl_page *const page = xl_page_at(replay.reader->store, number);
        page->staged = page->done = replay.reader->originals[number].done;
        save_marks(number);
    }
}

int xl_spool_replay(struct xl_spool_reader *reader, int fd, size_t max_line)
{
    replay = (struct replay){
        .reader = reader,
        .fd = fd,
        .fields_limit = xl_fields_limit(max_line),
        .lines_left = reader->check.lines,
    };
    const int error = reader->check.open_lines > 0 ? finish_open_batch() : 0;
    if (error)
        return error;

    /* Whatever the state was, `staged` now says what is written, and can say so in the file. */
    for (uint32_t number = 1; number <= reader->pages; number++) {
        struct xl_page *const page = xl_page_at(reader->store, number);
        page->staged = page->done = reader->originals[number].staged;
    }
    if (reader->header.state == XL_SPOOL_STAGED)
        enter_state(XL_SPOOL_WRITTEN);
    for (uint32_t number = 1; number <= reader->pages; number++)
        save_marks(number);
    enter_state(XL_SPOOL_IDLE);

    xl_spool_reader_begin(reader, false);
    while (!replay.error && !xl_merge_is_finished(&reader->merge)) {
        const int failure = write_next_batch();
        if (failure)
            return failure;
        commit();
    }
    if (replay.lines_left > 0)
        return replay.error;
    if (reader->unclaimed > 0)
        restore_marks();
    return 0;
}

void xl_spool_say(const char *format, ...)
{
    char room[1024];
    va_list values;
    va_start(values, format);
    const size_t size = xl_vformat(room, sizeof room, format, values);
    va_end(values);
    struct xl_wait wait;
    xl_sinks_put_notice(XL_PRIMARY, CROSSLOG_LEVEL_WARN,
                        (struct xl_span){room, XL_MIN(size, sizeof room)});
    xl_sinks_seal(XL_PRIMARY);
    xl_sinks_write(XL_PRIMARY, XL_IN_CALLER, &wait);
}
