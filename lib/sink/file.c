/*
 * Opens a file sink and keeps up with it. The host may close or replace descriptors, and others
 * may rename, delete or truncate the file, so it is checked before each batch. That costs more than
 * the write of one line: unbuffered lines that follow each other closely share a check.
 */
#include "sink/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/deadlines.h"

/* By its path if that still leads there, since /proc is slow at a process's first use. */
static int open_to_read(const struct xl_file *file)
{
    struct stat status = {0};
    const int fd = file->host_fd >= 0
                       ? -1
                       : XL_SYS(open(file->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (fd >= 0 && XL_SYS(fstat(fd, &status)) == 0 && xl_descriptor_is(&file->descriptor, &status))
        return fd;
    if (fd >= 0)
        XL_SYS_SURE(close(fd));
    return xl_reopen_fd(file->descriptor.fd, O_RDONLY);
}

bool xl_file_read(const struct xl_file *file, char *out, size_t size, uint64_t offset)
{
    const int fd = open_to_read(file);
    if (fd < 0)
        return false;
    const ssize_t got = XL_SYS(pread(fd, out, size, (off_t)offset));
    XL_SYS_SURE(close(fd));
    return got == (ssize_t)size;
}

static bool ends_mid_line(const struct xl_file *file)
{
    char last = '\n';
    if (file->size == 0 || !xl_file_read(file, &last, 1, file->size - 1) || last == '\n')
        return false;
    /* It may be another process's write that is half done. An empty write queues behind that. */
    XL_SYS_SURE(!write(file->descriptor.fd, "", 0));
    struct stat status = {0};
    return XL_SYS(fstat(file->descriptor.fd, &status)) < 0 ||
           (uint64_t)status.st_size == file->size;
}

static void observe(struct xl_file *file, int fd, const struct stat *status)
{
    const bool is_new = !xl_descriptor_is(&file->descriptor, status);
    const bool moved = is_new || fd != file->descriptor.fd;
    xl_descriptor_inspect(&file->descriptor, fd, status, file->host_fd < 0);
    const uint64_t size = file->descriptor.regular ? (uint64_t)status->st_size : 0;
    const bool resized = size != file->size;
    file->shared |= !is_new && file->host_fd < 0 && size > file->size;
    file->size = size;
    if (is_new) {
        file->torn = file->name_synced = false;
        file->rotation.latest = size ? status->st_mtim.tv_sec * XL_SECOND : 0;
    }
    if (!file->descriptor.regular)
        return;
    if (moved || resized)
        file->position = (uint64_t)XL_SYS(lseek(fd, 0, SEEK_CUR));
    /* The host's own unfinished line, such as a prompt, is not ours to end after the start. */
    if (is_new || (resized && file->host_fd < 0))
        file->torn = ends_mid_line(file);
}

static int open_path(const struct xl_file *file)
{
    const int flags = O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    if (!file->mode)
        return XL_SYS(open(file->path, flags, 0666));
    /* The umask must not narrow a mode that was asked for, and an existing file keeps its own. */
    const int fd = XL_SYS(open(file->path, flags | O_EXCL, file->mode));
    if (fd < 0)
        return errno == EEXIST ? XL_SYS(open(file->path, flags, file->mode)) : -1;
    XL_SYS_SURE(fchmod(fd, file->mode));
    return fd;
}

int xl_file_reopen(struct xl_file *file)
{
    struct xl_fd fresh = {0};
    struct stat status = {0};
    int error = xl_fd_adopt(&fresh, open_path(file));
    if (!error && XL_SYS(fstat(xl_fd_number(&fresh), &status)) < 0) {
        error = -errno;
        xl_fd_close(&fresh);
    }
    if (error)
        return error;
    /* O_NONBLOCK was in case of a FIFO. On a file it would make io_uring refuse to write. */
    if (S_ISREG(status.st_mode))
        XL_SYS_SURE(fcntl(xl_fd_number(&fresh), F_SETFL, O_APPEND));
    struct xl_fd old = file->own;
    file->own = fresh;
    file->left_unsynced |=
        file->descriptor.regular && !xl_descriptor_is(&file->descriptor, &status);
    observe(file, xl_fd_number(&fresh), &status);
    /* If the host closed the old one, the new one may have its number. */
    if (xl_fd_number(&old) != xl_fd_number(&fresh))
        xl_fd_close(&old);
    return 0;
}

static int check_host(struct xl_file *file)
{
    struct stat status = {0};
    const int fd = xl_stream_fd(file->host_fd);
    if (XL_SYS(fstat(fd, &status)) < 0)
        return errno == EBADF || file->descriptor.fd < 0 ? -errno : 0;
    observe(file, fd, &status);
    return 0;
}

bool xl_file_path_has_moved(const struct xl_file *file)
{
    struct stat status = {0};
    if (XL_SYS(stat(file->path, &status)) < 0)
        return errno == ENOENT;
    return !xl_descriptor_is(&file->descriptor, &status);
}

static int check_path(struct xl_sink *sink, bool reopen)
{
    struct xl_file *const file = sink->state;
    /* The descriptor last, to leave the host the least time to reuse it before the write. */
    const bool has_moved = file->descriptor.regular && !sink->mid_line &&
                           (file->inherited || xl_file_path_has_moved(file));
    const int fd = xl_fd_number(&file->own);
    struct stat status = {0};
    const int failure = fd < 0 ? EBADF : XL_SYS(fstat(fd, &status)) < 0 ? errno : 0;
    if (failure && failure != EBADF)
        return 0;
    if (failure || !xl_descriptor_is(&file->descriptor, &status)) {
        file->own.number = 0;
        file->descriptor.fd = -1;
        return xl_file_reopen(file);
    }
    observe(file, fd, &status);
    if (!reopen && !has_moved)
        return 0;
    file->inherited = false;
    const int error = xl_file_reopen(file);
    /* The old file serves on, unless nobody could ever read it. */
    if (error && file->descriptor.regular && status.st_nlink == 0)
        return error;
    if (error && reopen)
        xl_sink_failed(sink, "reopen", error);
    return 0;
}

int xl_file_check(struct xl_sink *sink, enum xl_role role)
{
    struct xl_file *const file = sink->state;
    const int64_t now = xl_monotonic();
    const bool follows_closely =
        !sink->is_unbuffered || now - file->last_write < XL_CHECK_GAP_INTERVAL;
    file->last_write = now;
    if (XL_LIKELY(now < file->next_check && follows_closely && !*sink->asked) ||
        !xl_owner_enter_unsafe(role))
        return 0;
    /* A line is finished in the file where it began. */
    const unsigned requests =
        sink->mid_line && file->descriptor.regular ? 0 : xl_sink_take_requests(sink);
    XL_STEP("sink: checking");
    const int error =
        file->host_fd >= 0 ? check_host(file) : check_path(sink, requests & XL_REOPEN);
    file->next_check = error ? 0 : now + XL_CHECK_INTERVAL;
    if (sink->is_unbuffered)
        file->last_write = xl_monotonic();
    if (sink->mid_line)
        file->torn = false;
    xl_owner_leave_unsafe(role);
    return error;
}

int xl_file_open_directory(const struct xl_file *file)
{
    return XL_SYS(open(file->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

/* A new file is on disk only when its name is. Not every directory can be opened for that. */
static int sync_directory(const struct xl_file *file)
{
    const int fd = xl_file_open_directory(file);
    if (fd < 0)
        return 0;
    const int error = XL_SYS(fsync(fd)) < 0 && errno != EINVAL ? -errno : 0;
    XL_SYS_SURE(close(fd));
    return error;
}

int xl_file_sync(struct xl_sink *sink)
{
    struct xl_file *const file = sink->state;
    if (!file->descriptor.regular)
        return 0;
    int result = 0;
    do
        result = XL_SYS(fdatasync(file->descriptor.fd));
    while (result < 0 && errno == EINTR);
    if (result < 0)
        return errno == EINVAL ? 0 : -errno;
    const int error = file->host_fd < 0 && !file->name_synced ? sync_directory(file) : 0;
    file->name_synced = !error;
    return error;
}

/* Also covers the files that were rotated away since the last time. */
static int sync_all(struct xl_sink *sink)
{
    struct xl_file *const file = sink->state;
    file->next_check = 0;
    int error = xl_file_check(sink, XL_PRIMARY);
    if (!file->descriptor.regular)
        return 0;
    if (!error && file->left_unsynced)
        error = xl_sync_file_system(file->descriptor.fd);
    if (error)
        return error;
    file->left_unsynced = false;
    return xl_file_sync(sink);
}

static void cut_line(struct xl_sink *sink)
{
    struct xl_file *const file = sink->state;
    file->torn = true;
}

static void forked(struct xl_sink *sink)
{
    struct xl_file *const file = sink->state;
    file->inflight.active = false;
    file->inherited = file->shared = file->host_fd < 0;
}

static void close_file(struct xl_sink *sink)
{
    struct xl_file *const file = sink->state;
    xl_fd_close(&file->own);
    free(file);
}

static const struct xl_sink_kind kind = {
    .name = "file",
    .capabilities =
        XL_RUNS_IN_HANDLER | XL_HOLDS_UP_DRAIN | XL_TAKES_CALLBACK_LINES | XL_READS_BACK,
    .send = xl_file_send,
    .close = close_file,
    .cut = cut_line,
    .sync = sync_all,
    .housekeep = xl_rotation_prune,
    .forked = forked,
};

/* systemd names the stream that it reads as "DEVICE:INODE". */
static bool is_journal(const struct xl_descriptor *descriptor)
{
    const char *const stream = secure_getenv("JOURNAL_STREAM");
    char ours[48];
    (void)snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)descriptor->device,
                   (uintmax_t)descriptor->inode);
    return stream && strcmp(stream, ours) == 0;
}

static int host_fd_for(const struct xl_sink_settings *wanted)
{
    /* These two paths cannot be opened when they stand for a socket, as under systemd. */
    const char *const path = wanted->target == XL_TARGET_PATH ? wanted->path : "";
    if (wanted->target == XL_TARGET_STDOUT || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    return wanted->target != XL_TARGET_PATH || strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO
                                                                                : -1;
}

static int open_own(struct xl_file *file, const struct xl_sink_settings *wanted)
{
    int error = xl_make_absolute(file->path, sizeof file->path, wanted->path);
    if (!error)
        error = xl_file_reopen(file);
    /* A FIFO is opened when it has a reader. */
    struct stat status = {0};
    if (error == -ENXIO && XL_SYS(stat(file->path, &status)) == 0 && S_ISFIFO(status.st_mode))
        return 0;
    if (error)
        return xl_fail(error, "Cannot open the file '%s': %s.", wanted->path, strerror(-error));
    return 0;
}

/* Containers can share /dev/shm and yet have different files at one path. */
static uint64_t digest_of(const struct xl_file *file)
{
    char resolved[PATH_MAX];
    const char *const directory =
        XL_SYS(realpath(file->directory, resolved) ? 0 : -1) < 0 ? file->directory : resolved;
    const char *const name = strrchr(file->path, '/');
    struct stat status = {0};
    XL_SYS_SURE(stat(directory, &status));
    const uint64_t place[] = {status.st_dev, status.st_ino};
    const uint64_t digest = xl_digest(XL_DIGEST_SEED, directory, strlen(directory));
    return xl_digest(xl_digest(digest, name, strlen(name)), place, sizeof place);
}

int xl_file_open(struct xl_sink *sink, const struct xl_sink_settings *wanted)
{
    struct xl_file *const file = XL_ALLOC(calloc(1, sizeof *file));
    if (!file)
        return xl_fail(-ENOMEM, "There is no memory for a file sink.");
    sink->kind = &kind;
    sink->state = file;
    file->host_fd = host_fd_for(wanted);
    file->descriptor.fd = -1;
    file->mode = wanted->file_mode;
    sink->is_stderr = file->host_fd == STDERR_FILENO;

    if (file->host_fd >= 0) {
        xl_sink_name(sink, sink->is_stderr ? "stderr" : "stdout");
        /* One that is closed now may be open by the time of the first line. */
        (void)check_host(file);
        xl_stream_want(file->host_fd);
    } else {
        const int error = open_own(file, wanted);
        if (error)
            return error;
        xl_sink_name(sink, file->path);
    }

    const int error = xl_rotation_start(sink, wanted);
    if (error)
        return error;
    if (file->host_fd < 0)
        memcpy(file->directory, file->path, (size_t)(strrchr(file->path, '/') + 1 - file->path));
    const struct xl_descriptor *const descriptor = &file->descriptor;
    sink->sync_level = wanted->sync_level;
    sink->destination.terminal = descriptor->has_reader && XL_SYS(isatty(descriptor->fd)) == 1;
    sink->destination.journal = is_journal(descriptor);
    sink->suits_ring = descriptor->regular && file->host_fd < 0;
    sink->file_digest = sink->suits_ring ? digest_of(file) : 0;
    return 0;
}
