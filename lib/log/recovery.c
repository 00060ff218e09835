/*
 * Goes through the files that dead processes of this log left, and decides what becomes of each.
 * Open does so, and so does a busy log from time to time. A quiet one looks again only if it has
 * children, or has had to leave a file.
 */
#include "log/log.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/deadlines.h"
#include "spool/spool.h"
#include "text/format.h"

/* Looking takes at most this share of the time. */
enum { TIME_SHARE = 100 };

static _Atomic bool has_children;
static _Atomic bool has_left_files;
static _Atomic int64_t next_look;
static _Atomic int64_t not_before; /* after a sink has failed a recovery */
static _Atomic bool met_errors;    /* by failing its writes */
static _Atomic bool misses_spool;

static _Atomic uint64_t expired_for; /* the serial of a store */

/* These belong to the drain. */
static int64_t opened_at;
static uint64_t streams_at_open;

struct recovery {
    int directory;
    enum xl_claim claim;
    bool discards;         /* a stream leads to /dev/null */
    bool is_first;         /* it says why a file is kept */
    bool waits_for_sinks;  /* the program may yet add those that the dead process had */
    bool sinks_failed;     /* so later files wait, to stay in order and to keep open short */
    unsigned failed_sinks; /* the same for backlog files, as bits */
};

/* What there is to say about one file. */
struct result {
    int error;
    uint64_t damage;
    uint64_t unclaimed;
    struct xl_spool_name aside; /* its new name, or empty */
};

static int replay_backlog(struct recovery *recovery, int fd, struct result *result)
{
    struct xl_backlog_reader reader;
    int error = xl_backlog_read(&reader, fd);
    const int sink = error ? -1 : xl_sinks_match(reader.header.sink);
    if (sink < 0)
        result->unclaimed = reader.lines;
    else if (recovery->failed_sinks & 1U << sink)
        error = XL_REPLAY_SINK_FAILED;
    else
        error = xl_backlog_replay(&reader, fd, sink);
    if (sink >= 0 && error == XL_REPLAY_SINK_FAILED)
        recovery->failed_sinks |= 1U << sink;
    result->damage = reader.is_damaged;
    free(reader.bytes);
    return error;
}

static int replay_file(struct recovery *recovery, int fd, struct result *result)
{
    if (xl_is_backlog(fd))
        return replay_backlog(recovery, fd, result);
    struct xl_spool_reader *reader = NULL;
    int error = xl_spool_read(&reader, fd);
    if (error)
        return error;
    result->damage = reader->check.damage;
    if (reader->check.lines == 0)
        error = 0;
    else if (recovery->sinks_failed)
        error = XL_REPLAY_SINK_FAILED;
    else if (xl_spool_size(&reader->header) > xl_file_size_limit())
        error = -EFBIG;
    else
        error = xl_spool_replay(reader, fd, xl_log.settings.max_line);
    result->unclaimed = reader->unclaimed;
    recovery->sinks_failed |= error == XL_REPLAY_SINK_FAILED;
    xl_spool_reader_free(reader);
    return error;
}

static void set_aside(int directory, const char *name, const char *why, struct result *result)
{
    struct xl_spool_name aside = {{0}};
    xl_format(aside.text, sizeof aside.text - 1, "%s.%s", name, why);
    struct stat status;
    for (unsigned number = 2;
         XL_SYS(fstatat(directory, aside.text, &status, AT_SYMLINK_NOFOLLOW)) == 0; number++)
        if (xl_format(aside.text, sizeof aside.text, "%s.%s.%u", name, why, number).size ==
            sizeof aside.text)
            return;
    if (XL_SYS(renameat(directory, name, directory, aside.text)) == 0)
        result->aside = aside;
}

static bool is_same_log(const struct xl_spool_identity *theirs,
                        const struct xl_spool_identity *ours)
{
    /* In a directory that the user named, a `name` that was given decides alone. */
    if (xl_spool_is_named())
        return xl_log.settings.has_name || !theirs->first_file || !ours->first_file ||
               theirs->first_file == ours->first_file;
    const bool has_our_files =
        ours->first_file ? theirs->first_file == ours->first_file : theirs->files == ours->files;
    return theirs->sinks == ours->sinks ||
           (theirs->program && theirs->program == ours->program && has_our_files);
}

/* A new start takes the lines whatever its streams are. A process that has redirected them does
 * not. */
static bool suits_streams(const struct recovery *recovery, const struct xl_spool_identity *theirs,
                          const struct xl_spool_identity *ours)
{
    if (theirs->streams == ours->streams || !theirs->opening || ours->first_file)
        return true;
    return !recovery->discards && theirs->opening != ours->opening &&
           ours->streams == streams_at_open;
}

static bool is_for_us_now(const struct recovery *recovery, int fd)
{
    const struct xl_spool_identity theirs = xl_identity_of(fd);
    const struct xl_spool_identity *const ours = &xl_spool_identity;
    if (recovery->waits_for_sinks && theirs.late_sinks > ours->late_sinks) {
        has_left_files = true;
        return false;
    }
    if (!is_same_log(&theirs, ours))
        return false;
    const bool suits = suits_streams(recovery, &theirs, ours);
    /* The program may yet point its stream where the dead process did. */
    if (!suits && recovery->discards && theirs.opening != ours->opening)
        has_left_files = true;
    return suits;
}

static void recover_file(struct recovery *recovery, const char *name, struct result *result)
{
    const int directory = recovery->directory;
    const int fd = xl_spool_fd_keep(xl_spool_claim(directory, name, recovery->claim));
    if (fd < 0) {
        const bool is_not_ours =
            fd == -EBUSY || fd == -EACCES || fd == -ENOENT || fd == -EPERM || fd == -ELOOP;
        result->error = is_not_ours ? 0 : fd;
        return;
    }
    const bool is_draft = xl_has_suffix(name, XL_DRAFT_SUFFIX);
    if (is_draft)
        XL_SYS_SURE(unlinkat(directory, name, 0));
    if (is_draft || !is_for_us_now(recovery, fd)) {
        xl_spool_fd_close(fd);
        return;
    }
    XL_STEP("recover: claimed");
    result->error = replay_file(recovery, fd, result);
    if (result->error == XL_REPLAY_OVERTAKEN)
        result->error = replay_file(recovery, fd, result);
    XL_STEP("recover: replayed");

    if (result->error == -EPROTONOSUPPORT)
        set_aside(directory, name, "newer", result);
    else if (result->error == -EBADMSG || (!result->error && result->damage))
        set_aside(directory, name, "damaged", result);
    else if (!result->error && result->unclaimed)
        set_aside(directory, name, "unclaimed", result);
    else if (!result->error)
        XL_SYS_SURE(unlinkat(directory, name, 0));
    xl_spool_fd_close(fd);
}

static void report(const struct recovery *recovery, const char *name, const struct result *result)
{
    const bool moved = result->aside.text[0];
    if (!moved && !recovery->is_first)
        return;
    const char *const fate = moved ? "set aside as " : "kept";
    if (result->error)
        xl_sinks_say("cannot recover the spool %s: %s; it is %s%s", name,
                     result->error == XL_REPLAY_SINK_FAILED ? "a sink did not take its lines"
                                                            : xl_spool_read_error(result->error),
                     fate, result->aside.text);
    else if (result->damage)
        xl_sinks_say("the spool %s is damaged in %llu place%s, and may have had more lines; it is "
                     "%s%s",
                     name, (unsigned long long)result->damage, result->damage == 1 ? "" : "s", fate,
                     result->aside.text);
    if (!result->error && result->unclaimed)
        xl_sinks_say("no sink takes %llu of the lines in the spool %s; it is %s%s",
                     (unsigned long long)result->unclaimed, name, fate, result->aside.text);
}

static int recover_files(struct recovery *recovery)
{
    struct xl_spool_list list;
    int error = xl_spool_list(&list, recovery->directory, xl_spool_prefix());
    struct result *const results = error ? NULL : XL_ALLOC(calloc(list.count + 1, sizeof *results));
    for (size_t i = 0; results && i < list.count; i++)
        recover_file(recovery, list.names[i].text, &results[i]);
    /* Last, since a complaint about one file would end the torn line that another completes. */
    for (size_t i = 0; results && i < list.count; i++)
        report(recovery, list.names[i].text, &results[i]);
    error = error || results ? error : -ENOMEM;
    free(results);
    free(list.names);
    return error;
}

static void recover_directory(void *context, enum xl_spool_area area, int directory)
{
    struct recovery *const recovery = context;
    if (!xl_spool_has_unlocked(directory, xl_spool_prefix()))
        return;
    /* A handler may have left a batch open since the look began. */
    xl_owner_forbid_takeover();
    if (!xl_pass_is_between_batches())
        return;
    recovery->directory = directory;
    recovery->claim = area == XL_DROP_BOX ? XL_CLAIM_WORKER : XL_CLAIM_OWN;
    const int error = recover_files(recovery);
    if (error && recovery->is_first)
        xl_sinks_say("cannot look for spools in %s: %s", xl_spool_path(), strerror(-error));
    xl_spool_area_tidy(area);
}

static void look(bool is_first, bool waits_for_sinks)
{
    const int64_t started = xl_monotonic();
    const uint64_t lost = xl_counted(XL_LOST_ERROR);
    const struct xl_streams streams = xl_streams_survey();
    struct recovery recovery = {
        .discards = streams.discard, .is_first = is_first, .waits_for_sinks = waits_for_sinks};
    xl_spool_identity.streams = streams.digest;
    xl_spool_update_identity();
    if (is_first)
        streams_at_open = streams.digest;
    has_left_files = false;
    xl_spool_areas_visit(recover_directory, &recovery);
    const int64_t now = xl_monotonic();
    const int64_t pause = (now - started) * TIME_SHARE;
    next_look = now + XL_MIN(pause, XL_COLLECT_INTERVAL);
    if (!recovery.sinks_failed && !recovery.failed_sinks)
        return;
    /* A try is cheap while a collector is down. On a full disk it is not, and counts lines as lost.
     */
    has_left_files = true;
    met_errors = xl_counted(XL_LOST_ERROR) != lost;
    not_before = now + (met_errors ? XL_COMPLAINT_INTERVAL : XL_MIN(pause, XL_COMPLAINT_INTERVAL));
}

/* Once for each process that adds files to a directory. */
static void expire(void)
{
    expired_for = xl_passes.serial;
    const size_t deleted = xl_spool_expire();
    if (deleted == 0)
        return;
    xl_owner_forbid_takeover();
    xl_sinks_say("deleted %zu spool file%s that no process came back for", deleted,
                 deleted == 1 ? "" : "s");
}

int xl_recovery_start(void)
{
    const struct xl_settings *const settings = &xl_log.settings;
    struct xl_spool_identity *const identity = &xl_spool_identity;
    const uint64_t program = settings->spool.choice == XL_SPOOL_NONE ? 0 : xl_program_digest();
    const int64_t opening[] = {xl_wall(), xl_pid()};
    *identity = (struct xl_spool_identity){
        .program = program ? xl_digest(program, settings->name, strlen(settings->name)) : 0,
        .opening = xl_digest(XL_DIGEST_SEED, opening, sizeof opening),
    };
    xl_sinks_identify(identity);
    has_children = false;
    has_left_files = false;
    not_before = 0;
    opened_at = xl_monotonic();
    const int error =
        xl_spool_locate(settings, identity->first_file ? identity->first_file : identity->program);
    if (error || !xl_spool_is_enabled())
        return error;
    look(true, true);
    if (xl_log_needs_guards())
        expire();
    return 0;
}

void xl_recovery_add_sink(void)
{
    xl_spool_identity.late_sinks++;
    xl_sinks_identify(&xl_spool_identity);
    streams_at_open = xl_spool_identity.streams = xl_streams_survey().digest;
    xl_spool_update_identity();
    if (has_left_files && xl_pass_is_between_batches()) {
        look(false, true);
    }
}

static bool look_is_due(enum xl_occasion occasion)
{
    if (xl_sinks_take_released())
        has_left_files = true;
    if (occasion != XL_ON_BUSY_PASS && !has_children && !has_left_files)
        return false;
    const int64_t now = xl_monotonic();
    if (occasion == XL_ON_BUSY_PASS)
        return now >= not_before && now >= next_look + XL_COLLECT_INTERVAL;
    if (occasion == XL_ON_QUIET_LINE)
        return now >= not_before && now >= next_look;
    return now >= not_before || (occasion == XL_ON_CLOSE && !met_errors);
}

/* A short process may leave a backlog before its flusher has run. */
static bool expiry_is_due(enum xl_occasion occasion)
{
    const bool adds_files =
        occasion == XL_ON_BUSY_PASS || (occasion == XL_ON_CLOSE && xl_passes.down);
    return adds_files && expired_for != xl_passes.serial;
}

void xl_recovery_collect(enum xl_occasion occasion)
{
    const bool looks = xl_spool_is_enabled() && look_is_due(occasion);
    const bool expires = xl_spool_is_enabled() && expiry_is_due(occasion);
    if (!(looks || expires) || !xl_owner_acquire(XL_NORMAL, xl_after(XL_OWNER_SHORT_LIMIT)))
        return;
    if (xl_passes.serial && xl_phase() == XL_OPEN) {
        if (looks && xl_pass_is_between_batches() && !xl_passes.waiting_since)
            look(false, occasion < XL_ON_FLUSH && xl_monotonic() < opened_at + XL_LATE_SINK_LIMIT);
        if (looks && occasion == XL_ON_BUSY_PASS)
            misses_spool = xl_spool_is_missing();
        if (expires)
            expire();
    }
    xl_drain_release();
}

bool xl_recovery_misses_spool(void)
{
    if (misses_spool && xl_owner_acquire(XL_NORMAL, XL_AT_ONCE)) {
        misses_spool = xl_spool_is_missing();
        xl_drain_release();
    }
    return misses_spool;
}

void xl_recovery_note_child(void)
{
    has_children = true;
}

/* The parent may be about to leave without its exit handlers, as in daemon(3). */
void xl_recovery_forked(bool left_lines)
{
    has_children = left_lines;
    has_left_files = false;
}
