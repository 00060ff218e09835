/* With the default settings: starts, or dies with a line pending, as $FATE says. */
#include <signal.h>
#include <stdlib.h>

#include "log/log.h"

int main(void)
{
    const char *const fate = getenv("FATE");
    if (!fate || crosslog_open(NULL) < 0)
        return 1;
    if (strcmp(fate, "die") != 0)
        return 0;
    while (xl_log_is_quiet())
        CROSSLOG_INFO("busy");
    /* So that the flusher writes nothing more. */
    xl_owner_acquire(XL_URGENT, XL_NEVER);
    xl_context_set(0);
    CROSSLOG_INFO("last words");
    return raise(SIGKILL);
}
