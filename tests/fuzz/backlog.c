/* Any bytes as a backlog file. The reader gives as many whole lines as it counted. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/line.h"
#include "spool/backlog.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static int fd;
    if (!fd)
        fd = memfd_create("backlog", MFD_CLOEXEC);
    /* The first byte is the number of lines that have gone, and the rest are the chunks. */
    const struct xl_backlog_header header = {
        .magic = XL_BACKLOG_MAGIC, .version = 1, .gone = size ? data[0] % 4 : 0};
    const size_t rest = size ? size - 1 : 0;
    CHECK(ftruncate(fd, 0) == 0 && pwrite(fd, &header, sizeof header, 0) == sizeof header);
    CHECK(rest == 0 || pwrite(fd, data + 1, rest, sizeof header) == (ssize_t)rest);

    struct xl_backlog_reader reader;
    CHECK(xl_backlog_read(&reader, fd) == 0);
    uint64_t lines = 0;
    struct xl_span line;
    for (unsigned level; xl_backlog_next(&reader, &line, &level); lines++)
        CHECK(level <= CROSSLOG_LEVEL_FATAL && line.size > 0 && line.data[line.size - 1] == '\n');
    CHECK(lines == reader.lines);
    free(reader.bytes);
    return 0;
}
