#include <errno.h>

#include "sink/sink.h"

int xl_journald_open(struct xl_sink *sink, const struct xl_sink_settings *wanted,
                     const struct xl_settings *settings)
{
    (void)sink, (void)wanted, (void)settings;
    return xl_fail(-ENOSYS, "This build has no journal sink.");
}
