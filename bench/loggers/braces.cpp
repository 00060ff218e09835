/* The request line through <crosslog.hpp>. */
#include <crosslog.hpp>

#include "loggers/paths.h"

void log_in_braces(const struct event *event, long id)
{
    CROSSLOG_INFO_FMT(REQUEST_BRACES, id, event->text, event->status, event->took);
}

void log_view_in_braces(const struct event *event, long id)
{
    const std::string_view user(event->text, event->length);
    CROSSLOG_INFO_FMT(REQUEST_BRACES, id, user, event->status, event->took);
}
