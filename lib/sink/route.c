#include "sink/route.h"
#include "buffer/loggers.h"

#include <string.h>

bool xl_loggers_take(const char *list, struct xl_span logger)
{
    bool only_exclusions = true;
    bool taken = false;
    size_t longest = 0;
    while (*list) {
        const bool excluded = *list == '-';
        list += excluded;
        const struct xl_span name = {list, strcspn(list, " ")};
        list += name.size + (list[name.size] == ' ');
        only_exclusions &= excluded;
        if (name.size >= longest && xl_logger_is_within(logger, name)) {
            longest = name.size;
            taken = !excluded;
        }
    }
    return longest ? taken : only_exclusions;
}
