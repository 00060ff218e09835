/* Logs strings that end where their blocks do, for valgrind to watch. */
#include <crosslog.h>

#include <stdlib.h>
#include <string.h>

int main(void)
{
    if (crosslog_open("file=/dev/null mode=buffered spool=none") != 0)
        return 1;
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
    return crosslog_close() != 0;
}
