#include "encode/layout.h"

#include <errno.h>

#include "os/sys.h"
#include "text/escape.h"

static const char *const names[XL_ITEMS] = {
    "{time}", "{level}", "{thread}",   "{logger}",  "{pid}",    "{tid}",
    "{file}", "{line}",  "{function}", "{message}", "{fields}",
};

static bool has_item(const struct xl_pattern *pattern, enum xl_item item)
{
    for (size_t i = 0; i < pattern->count; i++) {
        if (pattern->parts[i].item == item)
            return true;
    }
    return false;
}

/* Takes the item that `*text` starts with. */
static int add_item(struct xl_pattern *pattern, const char **text)
{
    for (enum xl_item item = 0; item < XL_ITEMS; item++) {
        if (strncmp(*text, names[item], strlen(names[item])) != 0)
            continue;
        if (has_item(pattern, item))
            return xl_fail(-EINVAL, "The pattern has %s twice; an item may appear once.",
                           names[item]);
        pattern->parts[pattern->count++].item = item;
        *text += strlen(names[item]);
        return 0;
    }
    const char *const brace = strchr(*text, '}');
    return xl_fail(-EINVAL,
                   "The pattern has \"%.*s\", which is not one of {time}, {level}, {thread}, "
                   "{logger}, {pid}, {tid}, {file}, {line}, {function}, {message} and {fields}; "
                   "write {{ or }} for a brace.",
                   brace ? (int)(brace - *text) + 1 : (int)strlen(*text), *text);
}

/* Copies text up to the next single brace, and returns where that is. */
static const char *take_literal(struct xl_span *literal, char *out, const char *text)
{
    *literal = (struct xl_span){out, 0};
    for (; *text; text++) {
        if (*text == '{' || *text == '}') {
            if (text[1] != *text)
                break;
            text++;
        }
        out[literal->size++] = *text;
    }
    return text;
}

static int check_characters(const char *text)
{
    for (const char *at = text;; at++) {
        at += xl_escape_span(xl_span_of(at), XL_ESCAPE_TEXT);
        if (*at == '\0')
            return 0;
        if (*at != '\t')
            return xl_fail(-EINVAL,
                           "The pattern has a control character or invalid UTF-8 at byte %td; "
                           "it takes printable text and tabs.",
                           at - text + 1);
    }
}

int xl_pattern_compile(struct xl_pattern *pattern, const char *text)
{
    int error = check_characters(text);
    struct xl_span *literal = &pattern->lead;
    char *out = pattern->literals;
    pattern->count = 0;
    while (!error) {
        text = take_literal(literal, out, text);
        out += literal->size;
        if (*text == '\0')
            break;
        literal = &pattern->parts[XL_MIN(pattern->count, XL_ITEMS - 1)].literal;
        error = add_item(pattern, &text);
    }
    if (!error && !has_item(pattern, XL_ITEM_MESSAGE))
        return xl_fail(-EINVAL, "The pattern has no {message}, which every pattern needs.");
    return error;
}
