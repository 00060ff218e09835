#include "sink/file.h"

#include <errno.h>

#include "os/deadlines.h"
#include "os/uring.h"

static const char not_asked[] = "io=uring was not asked for";

static struct xl_uring *uring;
static bool tried;

/* For any thread to read. They outlast close. */
static _Atomic bool in_use;
static const char *_Atomic reason = not_asked;

static void fall_back(const char *why)
{
    in_use = false;
    reason = why;
}

void xl_ring_consider(const struct xl_settings *settings, bool appends_to_regular_file)
{
    if (tried)
        return;
    if (settings->io != XL_IO_URING) {
        fall_back(not_asked);
    } else if (settings->mode != XL_MODE_AUTO && settings->mode != XL_MODE_BACKGROUND) {
        fall_back("only mode=background uses io_uring");
    } else if (!appends_to_regular_file) {
        fall_back("no sink is the path of a regular file");
    } else if (settings->mode == XL_MODE_AUTO && xl_sinks_have_terminal()) {
        fall_back("mode=auto is unbuffered on a terminal");
    } else {
        const char *why = "";
        tried = true;
        uring = xl_uring_open(&why);
        in_use = uring != NULL;
        reason = why;
    }
}

void xl_ring_close(void)
{
    if (uring)
        xl_uring_close(uring);
    uring = NULL;
    tried = false;
}

ssize_t xl_ring_write(int fd, struct xl_span text)
{
    if (!uring || !in_use)
        return -ENOSYS;
    const ssize_t written = xl_uring_write(uring, fd, text.data, text.size);
    if (written == -ENOSYS)
        fall_back("the ring stopped working");
    return written;
}

void xl_ring_wait(void)
{
    if (uring)
        xl_uring_wait(uring, xl_after(XL_RING_WRITE_LIMIT));
}

void xl_ring_detach(void)
{
    if (!uring)
        return;
    xl_uring_detach(uring);
    uring = NULL;
    fall_back("a forked child uses plain writes");
}

const char *xl_sinks_backend(const char **why)
{
    if (why)
        *why = reason;
    return in_use ? "io_uring" : "writev";
}
