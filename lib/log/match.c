#include "log/match.h"

#include <stdlib.h>
#include <string.h>

#include "log/journal.h"
#include "os/sys.h"
#include "sink/file.h"
#include "sink/table.h"

/* One sink's way through the batch. */
struct follower {
    uint64_t taken;  /* lines routed to it so far */
    uint64_t unsent; /* the last of those, which wait in its buffer */
    bool in_doubt;   /* a line that is not left out may be a repeat */

    uint64_t known; /* lines that need no looking for */
    char *copy;     /* of the file, from where the line after those should be */
    uint64_t copied_from;
    struct xl_span unmatched;
    bool reaches_end;
    struct xl_spool_place end; /* of the file, when it was copied */

    size_t resumed; /* how much the file had of the first unsent line */
    size_t rest_size;
    char rest[64]; /* how that line goes on */
};

/* It belongs to the holder of the drain. */
static struct {
    struct xl_spool_header *header;
    void (*save)(void);
    struct follower followers[XL_SINKS];
} match;

static bool is_same_file(const struct xl_spool_place *a, const struct xl_spool_place *b)
{
    return a && a->device == b->device && a->inode == b->inode;
}

static bool copy_file(struct follower *follower, const struct xl_sink *sink, uint64_t from)
{
    if (from > follower->end.offset)
        return false;
    const size_t longest = XL_BATCH_SIZE + xl_encoder_room(sink->buffers[XL_PRIMARY].encoder);
    const size_t size = (size_t)XL_MIN(follower->end.offset - from, longest);
    follower->copy = XL_ALLOC(malloc(size + 1));
    if (!follower->copy || (size > 0 && !xl_file_read(sink->state, follower->copy, size, from)))
        return false;
    follower->unmatched = (struct xl_span){follower->copy, size};
    follower->copied_from = from;
    follower->reaches_end = from + size == follower->end.offset;
    return true;
}

/* False if the sink may have had lines of the batch that will not be recognised. */
static bool find_start(struct follower *follower, const struct xl_sink *sink, bool trust_counts)
{
    const int fd = xl_file_regular_fd(sink);
    if (fd < 0 || !xl_journal_find_place(&follower->end, sink->index, fd, 0))
        return false;
    const struct xl_spool_place *const place = xl_journal_place(match.header, sink->index);
    if (!place) {
        for (unsigned other = 0; other < XL_SPOOL_SINKS; other++)
            if (is_same_file(xl_journal_place(match.header, other), &follower->end))
                return false;
        return true;
    }
    if (place->lines > 0 && !(trust_counts && place->route == follower->end.route))
        return false;
    follower->known = place->lines;
    return is_same_file(place, &follower->end) && copy_file(follower, sink, place->offset);
}

static size_t already_written(unsigned sink, int fd, struct xl_span line)
{
    (void)fd;
    struct follower *const follower = &match.followers[sink];
    if (follower->taken++ < follower->known)
        return line.size;
    const struct xl_span file = follower->unmatched;
    const size_t size = XL_MIN(file.size, line.size);
    const bool agrees = size == 0 || memcmp(file.data, line.data, size) == 0;
    if (agrees && size == line.size) {
        follower->unmatched = (struct xl_span){file.data + size, file.size - size};
        return size;
    }

    follower->unsent++;
    follower->unmatched.size = 0;
    if (!follower->copy)
        return 0;
    if (!agrees || !follower->reaches_end) {
        follower->in_doubt = true;
        return 0;
    }
    if (size > 0) {
        follower->resumed = size;
        follower->rest_size = XL_MIN(line.size - size, sizeof follower->rest);
        memcpy(follower->rest, line.data + size, follower->rest_size);
    }
    return size;
}

static void note_place(unsigned sink, int fd, uint64_t lines_sent, size_t lead)
{
    const struct follower *const follower = &match.followers[sink];
    const uint64_t lines = follower->taken - follower->unsent + lines_sent;
    struct xl_spool_place place;
    if (lines < follower->known || !xl_journal_find_place(&place, sink, fd, lines))
        return;
    if (follower->unmatched.size > 0)
        place.offset = follower->copied_from + (size_t)(follower->unmatched.data - follower->copy);
    else
        place.offset += lead - (lines_sent == 0 ? follower->resumed : 0);
    xl_journal_set_place(match.header, sink, &place);
    match.save();
}

/* Any write may begin by rotating away the file that has the earlier lines. */
static void note_all_places(void)
{
    for (const struct xl_sink *sink = xl_table.sinks; sink != xl_table_end(); sink++)
        if (xl_file_regular_fd(sink) >= 0)
            note_place(sink->index, xl_file_regular_fd(sink), 0, 0);
}

void xl_match_begin(struct xl_spool_header *header, bool trust_counts, void (*save)(void))
{
    match.header = header;
    match.save = save;
    for (const struct xl_sink *sink = xl_table.sinks; sink != xl_table_end(); sink++) {
        struct follower *const follower = &match.followers[sink->index];
        if (header->state == XL_SPOOL_STAGED)
            follower->in_doubt = !find_start(follower, sink, trust_counts);
    }
    xl_sinks_set_witness(
        (struct xl_witness){.before_write = note_place, .already_written = already_written});
}

void xl_match_before_write(void)
{
    for (const struct xl_sink *sink = xl_table.sinks; sink != xl_table_end(); sink++) {
        const struct follower *const follower = &match.followers[sink->index];
        if (follower->in_doubt && (follower->unsent > 0 || xl_file_regular_fd(sink) < 0))
            match.header->may_repeat = true;
    }
    match.save();
    note_all_places();
}

static bool was_completed(const struct follower *follower, const struct xl_sink *sink)
{
    struct xl_spool_place now;
    if (!xl_journal_find_place(&now, sink->index, xl_file_regular_fd(sink), 0) ||
        !is_same_file(&now, &follower->end))
        return true;
    char found[sizeof follower->rest];
    return !xl_file_read(sink->state, found, follower->rest_size, follower->end.offset) ||
           memcmp(found, follower->rest, follower->rest_size) == 0;
}

bool xl_match_after_write(void)
{
    bool whole = true;
    for (const struct xl_sink *sink = xl_table.sinks; sink != xl_table_end(); sink++) {
        struct follower *const follower = &match.followers[sink->index];
        whole &= follower->resumed == 0 || was_completed(follower, sink);
        follower->unsent = follower->resumed = 0;
    }
    if (whole)
        note_all_places();
    return whole;
}

void xl_match_end(void)
{
    xl_sinks_set_witness((struct xl_witness){0});
    for (size_t sink = 0; sink < XL_SINKS; sink++) {
        free(match.followers[sink].copy);
        match.followers[sink] = (struct follower){0};
    }
}
