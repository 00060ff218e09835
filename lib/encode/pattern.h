/* A text layout, such as "{time} {level} {message}", compiled into a list of parts. */
#pragma once

#include "settings/settings.h"

enum xl_item {
    XL_ITEM_TIME,
    XL_ITEM_LEVEL,
    XL_ITEM_THREAD,
    XL_ITEM_LOGGER,
    XL_ITEM_PID,
    XL_ITEM_FILE,
    XL_ITEM_LINE,
    XL_ITEM_FUNCTION,
    XL_ITEM_MESSAGE,
    XL_ITEM_FIELDS,
    XL_ITEMS,
};

/* An item, and the literal text after it. */
struct xl_part {
    enum xl_item item;
    struct xl_span literal;
};

/* It holds each item at most once, and {message} always. */
struct xl_pattern {
    struct xl_span lead;
    size_t count;
    struct xl_part parts[XL_ITEMS];
    char literals[XL_LIST_SIZE];
};

/* `text` is shorter than XL_LIST_SIZE. 0, or -EINVAL with a message. */
int xl_pattern_compile(struct xl_pattern *pattern, const char *text);
