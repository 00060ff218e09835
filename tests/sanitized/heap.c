/* Logs strings that end where their blocks do, for valgrind to watch. */
#include <crosslog.h>

#include <stdlib.h>
#include <string.h>

static int log_strings(void)
{
    for (size_t size = 0; size < 40; size++) {
        char *const text = calloc(size + 1, 1);
        if (!text)
            return 1;
        memset(text, 'x', size);
        crosslog_push(crosslog_str("context", text));
        CROSSLOG_INFO("%s", text);
        CROSSLOG_LOG_WITH(NULL, INFO, (crosslog_str("field", text)), "with a field");
        crosslog_printf(CROSSLOG_LEVEL_INFO, "%s", text);
        crosslog_pop();
        free(text);
    }
    return 0;
}

int main(void)
{
    static const char *const settings[] = {
        "file=/dev/null mode=buffered spool=none",
        "file=/dev/null mode=unbuffered format=json source=on",
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        if (crosslog_open(settings[i]) != 0 || log_strings() != 0 || crosslog_close() != 0)
            return 1;
    /* And to stderr. */
    return log_strings();
}
