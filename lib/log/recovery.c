/* Goes through a service's spool files, and decides what becomes of each. */
#include "log/log.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "drain/drain.h"
#include "spool/spool.h"
#include "text/format.h"

struct recovery {
    int directory;
    bool sinks_failed; /* so later files wait, to stay in order and to keep open short */
};

/* What there is to say about one file. */
struct result {
    int error;
    uint64_t damage;
    uint64_t unclaimed;
    struct xl_spool_name aside; /* its new name, or empty */
};

static int replay_file(struct recovery *recovery, int fd, struct result *result)
{
    struct xl_spool_reader *reader = NULL;
    int error = xl_spool_read(&reader, fd);
    if (error)
        return error;
    result->damage = reader->check.damage;
    if (reader->check.lines == 0)
        error = 0;
    else if (recovery->sinks_failed)
        error = XL_REPLAY_SINK_FAILED;
    else if (!xl_spool_size_is_allowed(xl_spool_size(&reader->header)))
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

static void recover_file(struct recovery *recovery, const char *name, struct result *result)
{
    const int directory = recovery->directory;
    const int fd = xl_spool_claim(directory, name, true);
    if (fd < 0) {
        const bool is_not_ours = fd == -EBUSY || fd == -ENOENT || fd == -EPERM || fd == -ELOOP;
        result->error = is_not_ours ? 0 : fd;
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
    XL_SYS_SURE(close(fd));
}

static void report(const char *name, const struct result *result)
{
    const bool moved = result->aside.text[0];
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

static int recover_files(struct recovery *recovery, const char *service)
{
    struct xl_spool_list list;
    int error = xl_spool_list(&list, xl_spool_directory, service, XL_SPOOL_SUFFIX);
    struct result *const results = error ? NULL : XL_ALLOC(calloc(list.count + 1, sizeof *results));
    for (size_t i = 0; results && i < list.count; i++)
        recover_file(recovery, list.names[i].text, &results[i]);
    /* Last, since a complaint about one file would end the torn line that another completes. */
    for (size_t i = 0; results && i < list.count; i++)
        report(list.names[i].text, &results[i]);
    error = error || results ? error : -ENOMEM;
    free(results);
    free(list.names);
    return error;
}

static void remove_drafts(int directory, const char *service)
{
    struct xl_spool_list list;
    xl_spool_list(&list, xl_spool_directory, service, XL_SPOOL_SUFFIX XL_SPOOL_DRAFT);
    for (size_t i = 0; i < list.count; i++) {
        const int fd = xl_spool_claim(directory, list.names[i].text, true);
        if (fd < 0)
            continue;
        XL_SYS_SURE(unlinkat(directory, list.names[i].text, 0));
        XL_SYS_SURE(close(fd));
    }
    free(list.names);
}

void xl_log_recover(void)
{
    struct recovery recovery = {.directory = xl_spool_directory_open(xl_spool_directory)};
    int error = XL_MIN(recovery.directory, 0);
    if (!error) {
        remove_drafts(recovery.directory, xl_log.settings.name);
        error = recover_files(&recovery, xl_log.settings.name);
        XL_SYS_SURE(close(recovery.directory));
    }
    if (error)
        xl_sinks_say("cannot look for spools in %s: %s", xl_spool_directory, strerror(-error));
}
