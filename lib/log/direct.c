#include "log/direct.h"

#include <unistd.h>

#include "encode/encoder.h"
#include "os/descriptor.h"
#include "os/memory.h"
#include "os/sys.h"
#include "os/time.h"

void xl_write_direct(struct xl_line *line, int64_t deadline)
{
    char small[2048];
    line->wall = xl_wall();
    const size_t room = xl_encode_plain_room(line);
    char *const text = room <= sizeof small ? small : xl_map(room);
    if (!text)
        return;
    xl_write_without_signals(STDERR_FILENO, text, (size_t)(xl_encode_plain(line, text) - text),
                             deadline);
    if (text != small)
        xl_unmap(text, room);
}
