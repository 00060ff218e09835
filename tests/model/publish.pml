/*
 * One lane: a writer publishes lines in pages from a pool, while the drain reads them and gives
 * the pages back. It follows buffer/writer.c, buffer/store.c, buffer/merge.c and drain/pass.c.
 * Memory is sequentially consistent here: ThreadSanitizer checks the acquires and releases.
 *
 * Holds: every line comes out, once and in order, however often a page is reused.
 */
#define LINES 6
#define PAGES 3 /* numbered from 1 */
#define ROOM 2
#define NONE 0

typedef Page {
    byte records[ROOM];
    byte committed, staged, next
}
Page pages[PAGES + 1];
chan pool = [PAGES] of { byte };

byte head = 1;
byte lines;
bool writer_has_ended;

active proctype writer()
{
    byte page = 1, cursor, line, fresh;
    atomic { pool!2; pool!3 }
    for (line : 1 .. LINES) {
        if
        :: cursor < ROOM -> /* write_in_place() */
            pages[page].records[cursor] = line; /* step: write the record */
            cursor++
        :: true -> /* write_in_new_pages(), for a line that does not fit */
            pool?fresh;
            pages[fresh].records[0] = line;
            pages[fresh].committed = 1;
            pages[fresh].next = NONE; /* step: end the lane at the new page */
            pages[page].next = fresh; /* step: link the page */
            page = fresh;
            cursor = 1
        fi;
        /* xl_writer_publish() */
        pages[page].committed = cursor; /* step: commit the record */
        lines++; /* step: count the line */
    }
    writer_has_ended = true
}

active proctype drain()
{
    byte lines_drained, lines_published, written;
    byte page, at, end, next;
    bool last;
    do
    :: last -> break
    :: else ->
        last = writer_has_ended;
        lines_published = lines;
        if
        :: lines_published == lines_drained /* the lane is quiet */
        :: else ->
            page = head;
            at = pages[page].staged;
            end = pages[page].committed;
            do
            :: at < end ->
                written++;
                assert(pages[page].records[at] == written);
                at++
            :: else -> /* find_more() */
                next = pages[page].next;
                end = pages[page].committed; /* step: read the link, then look again */
                if
                :: at < end
                :: else ->
                    pages[page].staged = at; /* step: stage what was read */
                    if
                    :: next == NONE -> break
                    :: else
                    fi;
                    page = next;
                    at = pages[page].staged;
                    end = pages[page].committed
                fi
            od;

            /* xl_lane_trim(). With no takeover, `done` is `staged`. */
            do
            :: page = head;
                next = pages[page].next;
                if
                :: next == NONE -> break
                :: else
                fi;
                if :: pages[page].staged < pages[page].committed -> break :: else fi; /* step: keep a page with lines left */
                head = next; /* step: unlink the page */
                pages[page].committed = 0;
                pages[page].staged = 0; /* step: clear the page */
                pool!page
            od;
            lines_drained = lines_published
        fi;
        /* Flush relies on this: a pass finds what was published before it. */
        assert(written >= lines_published)
    od;
    assert(written == LINES)
}
