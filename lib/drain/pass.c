#include "drain/pass.h"

#include "buffer/merge.h"
#include "buffer/slots.h"
#include "buffer/thread.h"
#include "os/process.h"
#include "os/sys.h"

struct drainer {
    enum xl_role name;
    struct xl_timescale scale;
    uint32_t rescues_seen;

    /* What the merge's cursors stand for: first the lanes, then the slots. */
    size_t lane_count;
    uint16_t sources[XL_LANES + XL_SLOTS];
    uint64_t lines_published[XL_LANES];
    struct xl_merge merge;
};

static struct drainer primary;
static struct drainer takeover;

/* A lane is quiet while its thread's count of lines stands here. */
static _Atomic uint64_t lines_drained[XL_LANES];

/* A rescue reads these beside the holder, whom it can only hope to find at rest. */
static _Atomic bool batch_is_open; /* sealed, and not done yet */
static _Atomic bool sinks_are_empty;
static xl_batch_watcher *_Atomic watcher;

static _Atomic uint32_t rescues; /* odd during one */
static _Atomic uint64_t serial;
static _Atomic uint64_t reached[XL_DELIVERED + 1];
static _Atomic int down;

struct xl_event xl_pass_progress;

static const enum xl_counter callers_losses[] = {XL_LOST_OVERFLOW, XL_LOST_EMERGENCY};
static _Atomic uint64_t losses_reported[XL_LENGTH(callers_losses)];

static void attach_drainer(struct drainer *drainer, enum xl_role name, struct xl_store *store,
                           uint32_t pid)
{
    drainer->name = name;
    drainer->merge.store = store;
    drainer->merge.sites = store ? xl_sites_table() : NULL;
    drainer->merge.assembly = store ? store->assembly[name] : NULL;
    drainer->merge.pid = pid;
    drainer->merge.latest = INT64_MIN;
}

bool xl_pass_attach(struct xl_store *store)
{
    /* First, for a handler that comes in between. */
    serial = 0;
    if (store && !xl_sites_table())
        return false;
    const uint32_t pid = xl_pid();
    attach_drainer(&primary, XL_PRIMARY, store, pid);
    attach_drainer(&takeover, XL_TAKEOVER, store, pid);
    for (size_t i = 0; i < XL_LENGTH(callers_losses); i++)
        losses_reported[i] = xl_counted(callers_losses[i]);
    for (uint32_t lane = XL_MIN(xl_threads_extent(), (uint32_t)XL_LANES); lane-- > 0;)
        lines_drained[lane] = xl_thread_at(lane)->lines;
    batch_is_open = false;
    sinks_are_empty = true;
    rescues = 0;
    down = 0;
    serial = store ? store->serial : 0;
    reached[XL_HANDED_OVER] = reached[XL_DELIVERED] = 0;
    xl_event_announce(&xl_pass_progress);
    return true;
}

uint64_t xl_pass_serial(void)
{
    return serial;
}

uint64_t xl_pass_reached(enum xl_goal goal)
{
    return reached[goal];
}

int xl_pass_down(void)
{
    return down;
}

void xl_pass_watch(xl_batch_watcher *new_watcher)
{
    watcher = new_watcher;
}

static void tell_watcher(const struct drainer *drainer, enum xl_batch_step step)
{
    xl_batch_watcher *const tell = watcher;
    if (tell)
        tell(step, &drainer->merge.scale);
}

static uint32_t lanes_in_use(const struct xl_store *store)
{
    return XL_MIN(xl_threads_extent(), store->lanes);
}

/* Acquire: pairs with the release in xl_writer_publish(). */
static uint64_t lines_in(uint32_t lane)
{
    return atomic_load_explicit(&xl_thread_at(lane)->lines, memory_order_acquire);
}

static bool is_quiet(uint32_t lane, uint64_t lines)
{
    return lines == atomic_load_explicit(&lines_drained[lane], memory_order_relaxed);
}

/* The cutoff is read first, so whatever returned before it is found. */
static void gather(struct drainer *drainer)
{
    struct xl_merge *const merge = &drainer->merge;
    xl_clock_refresh(&drainer->scale, merge->latest);
    xl_merge_begin(merge, &drainer->scale, drainer->scale.ticks);
    XL_STEP("drain: cutoff read");

    const uint32_t lanes = lanes_in_use(merge->store);
    for (uint32_t lane = 0; lane < lanes; lane++) {
        const uint64_t lines = lines_in(lane);
        if (is_quiet(lane, lines))
            continue;
        drainer->lines_published[merge->cursor_count] = lines;
        drainer->sources[merge->cursor_count] = (uint16_t)lane;
        xl_merge_add_lane(merge, lane);
    }
    drainer->lane_count = merge->cursor_count;
    for (uint32_t slot = xl_slot_next_ready(0); slot != XL_NO_SLOT;
         slot = xl_slot_next_ready(slot + 1)) {
        drainer->sources[merge->cursor_count] = (uint16_t)slot;
        xl_merge_add_slot(merge, xl_slot_page(slot));
    }
    XL_STEP("drain: gathered");
}

static bool was_disturbed(const struct drainer *drainer)
{
    return drainer->name == XL_PRIMARY && rescues != drainer->rescues_seen;
}

static void mark_done(const struct drainer *drainer)
{
    const struct xl_merge *const merge = &drainer->merge;
    tell_watcher(drainer, XL_BATCH_WRITTEN);
    XL_STEP("commit: written");
    for (size_t i = 0; i < drainer->lane_count; i++)
        xl_lane_mark_done(merge->store, drainer->sources[i]);
    for (size_t i = drainer->lane_count; i < merge->cursor_count; i++) {
        struct xl_page *const slot = merge->cursors[i].page;
        if (slot)
            slot->done = slot->staged;
    }
    XL_STEP("commit: marked");
    tell_watcher(drainer, XL_BATCH_DONE);
}

static void free_what_is_done(struct drainer *drainer)
{
    struct xl_merge *const merge = &drainer->merge;
    for (size_t i = 0; i < merge->cursor_count; i++) {
        struct xl_cursor *const cursor = &merge->cursors[i];
        const bool is_lane = i < drainer->lane_count;
        if (is_lane)
            xl_lane_trim(merge->store, drainer->sources[i]);
        if (!cursor->exhausted)
            continue;
        if (is_lane)
            atomic_store_explicit(&lines_drained[drainer->sources[i]], drainer->lines_published[i],
                                  memory_order_relaxed);
        else if (cursor->page)
            xl_slot_free(drainer->sources[i]);
        /* Its page may be someone else's by the next batch, which must not stage it again. */
        cursor->page = NULL;
    }
    XL_STEP("commit: freed");
}

static void report_losses(void)
{
    for (size_t i = 0; i < XL_LENGTH(callers_losses); i++) {
        const uint64_t lost = xl_counted(callers_losses[i]);
        uint64_t reported = losses_reported[i];
        if (lost > reported && atomic_compare_exchange_strong(&losses_reported[i], &reported, lost))
            xl_sinks_report_loss(callers_losses[i], lost - reported);
    }
}

static void note_reached(uint64_t ticks, const struct xl_outcome *outcome)
{
    down = outcome->progress == XL_SENT ? 0 : outcome->wait.down;
    reached[XL_HANDED_OVER] = ticks;
    if (outcome->progress == XL_SENT || outcome->wait.down)
        reached[XL_DELIVERED] = ticks;
}

/* Writes what is sealed, and commits it. False if a sink stalled or a rescue came between. */
static bool finish_batch(struct drainer *drainer, enum xl_context context,
                         struct xl_outcome *outcome)
{
    /* Before the write, so that a flush which sees its goal reached finds the notice too. */
    report_losses();
    outcome->progress = xl_sinks_write(drainer->name, context, &outcome->wait);
    sinks_are_empty = outcome->progress == XL_SENT;
    if (outcome->progress == XL_STALLED || was_disturbed(drainer))
        return false;
    mark_done(drainer);
    if (drainer->name == XL_TAKEOVER)
        return true;
    batch_is_open = false;
    if (was_disturbed(drainer))
        return false;
    free_what_is_done(drainer);

    /* A handler's pass reaches no goal, since it leaves callbacks their lines. */
    if (context != XL_IN_HANDLER)
        note_reached(xl_merge_reached(&drainer->merge), outcome);
    xl_event_announce(&xl_pass_progress);
    return !was_disturbed(drainer);
}

static bool put(void *drainer, const struct xl_line *line)
{
    XL_STEP("drain: line read");
    return xl_sinks_put(((const struct drainer *)drainer)->name, line);
}

/* Encodes, seals and stages a batch. False if a rescue has taken its lines meanwhile. */
static bool make_batch(struct drainer *drainer, struct xl_outcome *outcome)
{
    outcome->lines += xl_merge_run(&drainer->merge, put, drainer);
    XL_STEP("drain: encoded");
    if (was_disturbed(drainer)) {
        xl_sinks_discard(drainer->name);
        return false;
    }
    /* In this order, a crash between the two repeats the batch rather than losing it. */
    batch_is_open = true;
    xl_sinks_seal(drainer->name);
    XL_STEP("drain: sealed");
    xl_merge_stage(&drainer->merge);
    tell_watcher(drainer, XL_BATCH_STAGED);
    XL_STEP("drain: staged");
    return true;
}

static void run(struct drainer *drainer, enum xl_context context, struct xl_outcome *outcome)
{
    gather(drainer);
    if (batch_is_open) {
        if (!finish_batch(drainer, context, outcome))
            return;
        /* That freed pages which the cursors started from. */
        gather(drainer);
    }
    do {
        if (!xl_merge_is_finished(&drainer->merge) && !make_batch(drainer, outcome))
            return;
    } while (finish_batch(drainer, context, outcome) && !xl_merge_is_finished(&drainer->merge));
}

static void begin_outcome(struct xl_outcome *outcome)
{
    outcome->progress = XL_SENT;
    outcome->lines = 0;
    outcome->wait.count = 0;
    outcome->wait.retry = XL_NEVER;
    outcome->wait.down = 0;
}

void xl_pass(enum xl_context context, struct xl_outcome *outcome)
{
    begin_outcome(outcome);
    if (!serial)
        return;
    do {
        primary.rescues_seen = rescues;
        if (primary.rescues_seen % 2) {
            outcome->progress = XL_STALLED;
            outcome->wait.retry = xl_after(XL_MS);
            return;
        }
        run(&primary, context, outcome);
    } while (was_disturbed(&primary));
}

void xl_pass_rescue(struct xl_outcome *outcome)
{
    begin_outcome(outcome);
    if (!serial)
        return;
    rescues++;
    xl_sinks_discard(XL_TAKEOVER);
    run(&takeover, XL_IN_HANDLER, outcome);
    rescues++;
}

static bool lane_is_done(const struct xl_store *store, uint32_t lane)
{
    for (uint32_t number = store->heads[lane]; number != XL_NO_PAGE;
         number = store->links[number].next) {
        const struct xl_page *const page = xl_page_at(store, number);
        if (page->done < page->committed)
            return false;
    }
    return true;
}

bool xl_pass_is_clear(void)
{
    if (!serial)
        return true;
    const struct xl_store *const store = primary.merge.store;
    for (uint32_t lane = lanes_in_use(store); lane-- > 0;)
        if (!is_quiet(lane, lines_in(lane)) && !lane_is_done(store, lane))
            return false;
    for (uint32_t slot = xl_slot_next_ready(0); slot != XL_NO_SLOT;
         slot = xl_slot_next_ready(slot + 1))
        if (xl_slot_page(slot)->done < xl_slot_page(slot)->committed)
            return false;
    return sinks_are_empty;
}
