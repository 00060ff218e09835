/*
 * The releases keep the stores in order for a reader that comes after the writer's death. A handler
 * may fork in mid-drain and leave the child no header, so each function reads that pointer once.
 */
#include "spool/journal.h"

#include <errno.h>
#include <unistd.h>

#include "os/sys.h"

/* Each of these lies within a page of the file, so a kill cannot cut it. */
static void write_at(struct xl_journal *journal, const void *data, size_t size, uint64_t offset)
{
    while (!journal->error) {
        const ssize_t written = XL_SYS(pwrite(journal->fd, data, size, (off_t)offset));
        if (written == (ssize_t)size)
            break;
        if (written >= 0 || errno != EINTR)
            journal->error = written < 0 ? -errno : -EIO;
    }
    XL_STEP("recover: saved");
}

static void save_header(struct xl_journal *journal)
{
    if (journal->reader)
        write_at(journal, journal->header, sizeof *journal->header, 0);
}

static void save_marks(struct xl_journal *journal, uint32_t number)
{
    const struct xl_page *const page = xl_page_at(journal->reader->store, number);
    const uint16_t marks[] = {page->staged, page->done};
    write_at(journal, marks, sizeof marks,
             journal->reader->originals[number].offset + offsetof(struct xl_page, staged));
}

/* Saves the marks of the batch's pages, oldest first. Returns the first that is not all done. */
static uint32_t save_chain(struct xl_journal *journal, uint32_t number)
{
    const struct xl_store *const store = journal->reader->store;
    uint32_t oldest = XL_NO_PAGE;
    for (; number != XL_NO_PAGE; number = store->links[number].next) {
        const struct xl_page *const page = xl_page_at(store, number);
        if (page->staged > journal->reader->originals[number].staged)
            save_marks(journal, number);
        if (oldest == XL_NO_PAGE && page->done < page->committed)
            oldest = number;
        if (page->staged < page->committed)
            break;
    }
    return oldest;
}

/* It also drops finished pages from the lanes and the slots, so that no batch visits them again. */
static void save_batch(struct xl_journal *journal)
{
    struct xl_spool_reader *const reader = journal->reader;
    for (size_t i = 0; reader && i < reader->merge.cursor_count; i++) {
        struct xl_cursor *const cursor = &reader->merge.cursors[i];
        _Atomic uint32_t *const head = &reader->store->heads[cursor->rank % XL_LANES];
        if (cursor->rank < XL_LANES)
            *head = save_chain(journal, *head);
        else if (cursor->page &&
                 save_chain(journal, xl_page_number(reader->store, cursor->page)) == XL_NO_PAGE)
            cursor->page = NULL;
    }
}

static void set_state(struct xl_journal *journal, enum xl_spool_state state)
{
    struct xl_spool_header *const header = journal->header;
    if (!header || (state == XL_SPOOL_WRITTEN && header->state != XL_SPOOL_STAGED))
        return;
    atomic_store_explicit(&header->state, (uint8_t)state, memory_order_release);
    save_header(journal);
}

/* A recovery keeps the scale of the dead process. */
void xl_journal_set_scale(struct xl_journal *journal, const struct xl_timescale *scale)
{
    struct xl_spool_header *const header = journal->header;
    if (!header || journal->reader)
        return;
    const uint8_t spare = !atomic_load_explicit(&header->scale_in_use, memory_order_relaxed);
    header->scales[spare] = *scale;
    atomic_store_explicit(&header->scale_in_use, spare, memory_order_release);
}

void xl_journal_open_batch(struct xl_journal *journal, const struct xl_timescale *scale)
{
    save_batch(journal);
    xl_journal_set_scale(journal, scale);
    xl_journal_forget_places(journal);
    set_state(journal, XL_SPOOL_STAGED);
}

void xl_journal_commit(struct xl_journal *journal, const struct xl_merge *merge)
{
    set_state(journal, XL_SPOOL_WRITTEN);
    XL_STEP("commit: written");
    xl_merge_mark_done(merge);
    save_batch(journal);
    XL_STEP("commit: marked");
    set_state(journal, XL_SPOOL_IDLE);
    xl_journal_set_scale(journal, &merge->scale);
}

const struct xl_spool_place *xl_journal_place(const struct xl_journal *journal, unsigned sink)
{
    const uint8_t in_use = journal->header->places_in_use[sink];
    return in_use ? &journal->header->places[sink][in_use == 2] : NULL;
}

void xl_journal_set_place(struct xl_journal *journal, unsigned sink,
                          const struct xl_spool_place *place)
{
    struct xl_spool_header *const header = journal->header;
    if (!header)
        return;
    const bool second = header->places_in_use[sink] == 1;
    header->places[sink][second] = *place;
    atomic_store_explicit(&header->places_in_use[sink], second ? 2 : 1, memory_order_release);
    save_header(journal);
}

void xl_journal_forget_places(struct xl_journal *journal)
{
    struct xl_spool_header *const header = journal->header;
    for (size_t sink = 0; header && sink < XL_SPOOL_SINKS; sink++)
        atomic_store_explicit(&header->places_in_use[sink], 0, memory_order_release);
}

void xl_journal_set_may_repeat(struct xl_journal *journal)
{
    journal->header->may_repeat = true;
    save_header(journal);
}

void xl_journal_rewind(struct xl_journal *journal, bool after_open_batch)
{
    const struct xl_spool_reader *const reader = journal->reader;
    for (uint32_t number = 1; number <= reader->pages; number++) {
        const struct xl_spool_page *const original = &reader->originals[number];
        struct xl_page *const page = xl_page_at(reader->store, number);
        page->staged = page->done = after_open_batch ? original->staged : original->done;
        save_marks(journal, number);
    }
}

void xl_journal_settle(struct xl_journal *journal)
{
    set_state(journal, XL_SPOOL_WRITTEN);
    xl_journal_rewind(journal, true);
    set_state(journal, XL_SPOOL_IDLE);
}
