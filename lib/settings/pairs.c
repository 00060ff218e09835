/*
 * Pairs are separated by white space, commas or semicolons, and `#` where a key would start
 * comments out the rest of the line. A value is a bare word or is in quotes, inside which a
 * backslash escapes the closing quote or another backslash.
 */
#include <errno.h>

#include "os/sys.h"
#include "settings/parser.h"

struct quotes {
    const char *open;
    const char *close;
};

/* Chat programs and word processors curl quotes; kept as text, they would end up in file names. */
static const struct quotes all_quotes[] = {
    {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};

static const struct quotes *take_open_quote(struct xl_span *text)
{
    for (size_t i = 0; i < XL_LENGTH(all_quotes); i++)
        if (xl_take_prefix(text, all_quotes[i].open))
            return &all_quotes[i];
    return NULL;
}

static bool starts_with_any(struct xl_span text, const char *bytes)
{
    return text.size && strchr(bytes, text.data[0]);
}

static struct xl_span between(struct xl_span from, struct xl_span to)
{
    return (struct xl_span){from.data, from.size - to.size};
}

static bool at_separator(struct xl_span text)
{
    return text.size == 0 || xl_blank_size(text) || starts_with_any(text, ",;");
}

static struct xl_span skip_separators(struct xl_span text)
{
    while (text.size && at_separator(text))
        text = xl_span_after(text, XL_MAX(xl_blank_size(text), 1));
    return text;
}

static struct xl_span skip_comments(struct xl_span text)
{
    for (text = skip_separators(text); starts_with_any(text, "#"); text = skip_separators(text))
        while (text.size && !starts_with_any(text, "\r\n"))
            text = xl_span_after(text, 1);
    return text;
}

static struct xl_span skip_key(struct xl_span text)
{
    while (!at_separator(text) && !starts_with_any(text, "="))
        text = xl_span_after(text, 1);
    return text;
}

static bool at_pair(struct xl_span text)
{
    return starts_with_any(xl_skip_blanks(skip_key(text)), "=");
}

/* A semicolon that no key follows, as in `a;b.log`, is part of the word. */
static struct xl_span skip_bare_value(struct xl_span text)
{
    for (;; text = xl_span_after(text, 1)) {
        if (!at_separator(text))
            continue;
        if (!starts_with_any(text, ";"))
            return text;
        const struct xl_span next = xl_span_after(text, 1);
        if (at_separator(next) || at_pair(next))
            return text;
    }
}

static int fail_quoting(const struct xl_pairs *pairs, const char *problem)
{
    return xl_fail(-EINVAL, "The value of %s %s.", xl_quote(pairs->key).text, problem);
}

static int read_quoted(struct xl_pairs *pairs, struct xl_span text, const char *close)
{
    size_t size = 0;
    while (!xl_take_prefix(&text, close)) {
        if (text.size == 0)
            return fail_quoting(pairs, "has no closing quote");
        if (size == sizeof pairs->unescaped)
            return fail_quoting(pairs, "is longer than 4095 bytes");
        struct xl_span next = xl_span_after(text, 1);
        if (text.data[0] == '\\' && (xl_take_prefix(&next, close) || xl_take_prefix(&next, "\\")))
            text = xl_span_after(text, 1);
        pairs->unescaped[size++] = text.data[0];
        text = xl_span_after(text, 1);
    }
    if (!at_separator(text))
        return fail_quoting(pairs, "goes on after its closing quote; put a space or a comma "
                                   "between settings, and a backslash before an inner quote");
    pairs->value = (struct xl_span){pairs->unescaped, size};
    pairs->rest = text;
    return 1;
}

static int read_value(struct xl_pairs *pairs, struct xl_span text)
{
    struct xl_span start = xl_skip_blanks(text);
    const struct quotes *const quotes = take_open_quote(&start);
    pairs->quoted = quotes != NULL;
    if (quotes)
        return read_quoted(pairs, start, quotes->close);
    /* In `file= level=debug`, as an unset shell variable leaves it, the file is missing. */
    if (start.size != text.size && (at_pair(start) || starts_with_any(start, "#")))
        start = text;
    pairs->rest = skip_bare_value(start);
    pairs->value = between(start, pairs->rest);
    return 1;
}

void xl_pairs_begin(struct xl_pairs *pairs, const char *text)
{
    pairs->rest = xl_trim(xl_span_of(text));
    /* Some environment files pass on the quotes around the whole string. */
    struct xl_span inner = pairs->rest;
    const struct quotes *const quotes = take_open_quote(&inner);
    if (!quotes || inner.size < strlen(quotes->close))
        return;
    const struct xl_span end = xl_span_after(inner, inner.size - strlen(quotes->close));
    if (xl_is_word(end, quotes->close))
        pairs->rest = between(inner, end);
}

int xl_pairs_next(struct xl_pairs *pairs)
{
    const struct xl_span start = skip_comments(pairs->rest);
    if (start.size == 0)
        return 0;
    pairs->rest = skip_key(start);
    pairs->key = between(start, pairs->rest);
    struct xl_span after = xl_skip_blanks(pairs->rest);
    pairs->has_value = xl_take_prefix(&after, "=");
    return pairs->has_value ? read_value(pairs, after) : 1;
}

void xl_pairs_skip(struct xl_pairs *pairs)
{
    pairs->rest = skip_bare_value(xl_skip_blanks(xl_span_after(xl_skip_blanks(pairs->rest), 1)));
}

void xl_pairs_extend(struct xl_pairs *pairs, bool (*stands_alone)(struct xl_span word))
{
    while (!pairs->quoted) {
        const struct xl_span next = skip_separators(pairs->rest);
        if (next.size == 0 || starts_with_any(next, "#") || at_pair(next) ||
            xl_span_has_any(between(pairs->rest, next), "\r\n") ||
            (stands_alone && stands_alone(between(next, skip_key(next)))))
            return;
        pairs->rest = skip_key(next);
        pairs->value.size = (size_t)(pairs->rest.data - pairs->value.data);
    }
}
