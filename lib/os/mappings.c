/* Reads the kernel's list of mappings: "START-END PERMISSIONS OFFSET DEVICE INODE   PATH". */
#include "os/modules.h"

#include <fcntl.h>
#include <unistd.h>

#include "os/sys.h"

struct reader {
    int fd;
    ssize_t at, size;
    char room[4096];
};

/* '\0' at the end. */
static char next_byte(struct reader *reader)
{
    if (reader->at == reader->size) {
        reader->at = 0;
        reader->size = XL_SYS(read(reader->fd, reader->room, sizeof reader->room));
    }
    if (reader->size > 0)
        return reader->room[reader->at++];
    reader->size = 0;
    return '\0';
}

/* Takes the byte after the digits too. */
static uintptr_t read_hex(struct reader *reader)
{
    uintptr_t value = 0;
    for (char c; (c = next_byte(reader)) && c != '-' && c != ' ';)
        value = value * 16 + (uintptr_t)(c <= '9' ? c - '0' : c - 'a' + 10);
    return value;
}

static void skip_past(struct reader *reader, char end)
{
    for (char c = next_byte(reader); c && c != end;)
        c = next_byte(reader);
}

/* From PERMISSIONS on. */
static bool read_file_columns(struct reader *reader, struct xl_mapping *mapping)
{
    skip_past(reader, ' ');
    skip_past(reader, ' ');
    size_t size = 0;
    for (int spaces = 0; spaces < 2 && size < sizeof mapping->identity - 1; size++) {
        mapping->identity[size] = next_byte(reader);
        spaces += mapping->identity[size] == ' ';
    }
    mapping->identity[size] = '\0';

    size = 0;
    for (char c; size < sizeof mapping->path - 1 && (c = next_byte(reader)) && c != '\n';)
        if (size > 0 || c != ' ')
            mapping->path[size++] = c;
    mapping->path[size] = '\0';
    return mapping->path[0] == '/';
}

static bool search(uintptr_t address, struct xl_mapping *mapping)
{
    struct reader reader = {.fd = mapping->fd};
    for (;;) {
        const uintptr_t start = read_hex(&reader);
        const uintptr_t end = read_hex(&reader);
        if (end == 0 || address < start)
            return false;
        if (address < end)
            return read_file_columns(&reader, mapping);
        skip_past(&reader, '\n');
    }
}

bool xl_mapping_at(const void *address, struct xl_mapping *mapping)
{
    const int fd = XL_SYS(open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC));
    mapping->fd = fd;
    if (fd < 0)
        return false;
    const bool found = search((uintptr_t)address, mapping);
    mapping->fd = -1;
    XL_SYS_SURE(close(fd));
    return found;
}
