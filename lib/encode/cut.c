#include "encode/cut.h"

#include "text/escape.h"
#include "text/scan.h"
#include "text/utf8.h"

/* What stands for the members that an object lost. */
#define CUT_KEY "\"" XL_CUT_MARK "\":"
#define CUT_MEMBER CUT_KEY "true"

/* A message or a string keeps this part of the limit, however much else there is. */
enum { LEAST_SHARE = 8, SHORTEST_STRING = 48 };

static char *move(char *out, struct xl_span text)
{
    memmove(out, text.data, text.size);
    return out + text.size;
}

/* The longest start of `text`, up to `limit` bytes, with whole characters and escapes. */
static size_t whole_prefix(struct xl_span text, size_t limit)
{
    for (size_t at = 0; at < limit;) {
        const char *const escape = memchr(text.data + at, '\\', limit - at);
        if (!escape)
            break;
        const size_t start = (size_t)(escape - text.data);
        at = start + (escape[1] == 'u' ? 6 : escape[1] == 'x' ? 4 : 2);
        if (at > limit)
            limit = start;
    }
    return xl_utf8_cut(text, limit);
}

static char *cut_end(char *out, struct xl_span text, size_t limit)
{
    if (text.size <= limit)
        return move(out, text);
    text.size = whole_prefix(text, limit - strlen(XL_CUT_MARK));
    return xl_put(move(out, text), XL_SPAN(XL_CUT_MARK));
}

char *xl_cut_text(char *out, struct xl_span line, struct xl_span message, size_t limit)
{
    const size_t rest = line.size - message.size;
    const size_t share = rest + limit / LEAST_SHARE <= limit ? limit - rest : limit / 2;
    char *end = cut_end(move(out, xl_span_between(line.data, message.data)), message, share);
    end = move(end, xl_span_between(message.data + message.size, line.data + line.size));
    return cut_end(out, xl_span_between(out, end), limit);
}

/* The size of the string that starts `text`, with its quotes; 0 if there is none. */
static size_t string_size(struct xl_span text)
{
    if (text.size == 0 || text.data[0] != '"')
        return 0;
    for (size_t at = 1;;) {
        const char *const quote = memchr(text.data + at, '"', text.size - at);
        if (!quote)
            return 0;
        at = (size_t)(quote - text.data) + 1;
        const char *backslashes = quote;
        while (backslashes[-1] == '\\')
            backslashes--;
        if ((quote - backslashes) % 2 == 0)
            return at;
    }
}

struct member {
    struct xl_span key;   /* from the brace or comma before it, up to the value */
    struct xl_span value; /* a string has its quotes */
    bool is_string;
};

/* Takes the first member off an object that lacks its last brace. False if there is none. */
static bool take_member(struct xl_span *object, struct member *member)
{
    if (object->size == 0)
        return false;
    const size_t key_size = string_size(xl_span_after(*object, 1)) + 2;
    if (key_size == 2 || key_size >= object->size || object->data[key_size - 1] != ':')
        return false;
    const struct xl_span rest = xl_span_after(*object, key_size);
    size_t size = string_size(rest);
    member->is_string = size > 0;
    while (!member->is_string && size < rest.size && !strchr(",\"{[", rest.data[size]))
        size++;
    if (size < rest.size && rest.data[size] != ',')
        return false;
    member->key = xl_span_take(object, key_size);
    member->value = xl_span_take(object, size);
    return true;
}

static size_t size_with(const struct member *member, size_t longest)
{
    return member->key.size +
           (member->is_string ? XL_MIN(member->value.size, longest) : member->value.size);
}

/* What an object comes to if no string is longer than some size. */
struct measure {
    size_t size;
    size_t strings_cut;
    bool is_valid;
};

static struct measure measure(struct xl_span object, size_t longest)
{
    struct measure total = {.size = strlen("}")};
    for (struct member member; take_member(&object, &member);) {
        total.size += size_with(&member, longest);
        total.strings_cut += member.is_string && member.value.size > longest;
    }
    total.is_valid = object.size == 0;
    return total;
}

static char *put_member(char *out, const struct member *member, size_t longest)
{
    out = move(out, member->key);
    if (!member->is_string || member->value.size <= longest)
        return move(out, member->value);
    const struct xl_span unclosed = {member->value.data, member->value.size - 1};
    return xl_put(cut_end(out, unclosed, longest - 1), XL_SPAN("\""));
}

/* Keeps the leading members that fit. An earlier cut's member ends them, as keys are unique. */
static char *drop_members(char *start, struct xl_span object, size_t longest, size_t limit)
{
    const char *const last = start + limit - strlen("," CUT_MEMBER "}");
    char *out = start;
    for (struct member member; take_member(&object, &member);) {
        if (size_with(&member, longest) > (size_t)(last - out) ||
            xl_span_equal(xl_span_after(member.key, 1), XL_SPAN(CUT_KEY)))
            break;
        out = put_member(out, &member, longest);
    }
    *out = out == start ? '{' : ',';
    return xl_put(out + 1, XL_SPAN(CUT_MEMBER "}"));
}

char *xl_cut_line(char *out, struct xl_span line, size_t limit)
{
    if (line.size <= limit || line.data[0] != '{' || line.data[line.size - 1] != '}')
        return cut_end(out, line, limit);
    struct xl_span object = {line.data, line.size - 1};
    size_t longest = XL_MAX(limit / LEAST_SHARE, (size_t)SHORTEST_STRING);
    struct measure total = measure(object, longest);
    if (!total.is_valid)
        return cut_end(out, line, limit);
    if (total.size > limit)
        return drop_members(out, object, longest, limit);
    /* The strings that are cut share what is left, until it is too little to share. */
    while (total.strings_cut > 0 && limit - total.size >= total.strings_cut) {
        longest += (limit - total.size) / total.strings_cut;
        total = measure(object, longest);
    }
    for (struct member member; take_member(&object, &member);)
        out = put_member(out, &member, longest);
    return xl_put(out, XL_SPAN("}"));
}
