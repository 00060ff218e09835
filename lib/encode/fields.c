#include "encode/layout.h"

#include "buffer/fields.h"
#include "text/escape.h"
#include "text/format.h"
#include "text/real.h"
#include "text/scan.h"

static XL_NOINLINE char *put_quoted(char *out, struct xl_span text, bool cut,
                                    enum xl_escaping escaping)
{
    *out++ = '"';
    out = xl_escape(out, text, escaping);
    if (cut)
        out = xl_put(out, XL_SPAN(XL_CUT_MARK));
    *out++ = '"';
    return out;
}

XL_INLINE char *put_json_string(char *out, struct xl_span text)
{
    if (XL_UNLIKELY(!xl_copy_if_plain(out + 1, text, XL_STOP_QUOTES)))
        return put_quoted(out, text, false, XL_ESCAPE_JSON);
    out[0] = out[text.size + 1] = '"';
    return out + text.size + 2;
}

static XL_NOINLINE char *put_unusual_word(char *out, struct xl_span text)
{
    const bool bare = text.size > 0 && !memchr(text.data, ' ', text.size) &&
                      !memchr(text.data, '=', text.size) &&
                      xl_escape_span(text, XL_ESCAPE_QUOTED) == text.size;
    return bare ? xl_put(out, text) : put_quoted(out, text, false, XL_ESCAPE_QUOTED);
}

/* A key or a string in text, in quotes if a reader could not tell otherwise where it ends. */
XL_INLINE char *put_word(char *out, struct xl_span text)
{
    if (XL_LIKELY(text.size > 0 && xl_copy_if_plain(out, text, XL_STOP_SEPARATORS)))
        return out + text.size;
    return put_unusual_word(out, text);
}

static XL_NOINLINE char *put_error(char *out, int error, bool json)
{
    char spare[XL_ERROR_SPARE];
    const struct xl_span text = xl_describe_error(error, spare);
    return json ? put_quoted(out, text, false, XL_ESCAPE_JSON) : put_unusual_word(out, text);
}

XL_INLINE char *put_double(char *out, double value, bool json)
{
    const struct xl_real real = xl_real_of(value);
    if (XL_LIKELY(real.finite))
        return xl_put_shortest(out, real);
    if (real.mantissa != 0)
        return xl_put(out, json ? XL_SPAN("\"NaN\"") : XL_SPAN("NaN"));
    if (real.negative)
        return xl_put(out, json ? XL_SPAN("\"-Infinity\"") : XL_SPAN("-Infinity"));
    return xl_put(out, json ? XL_SPAN("\"Infinity\"") : XL_SPAN("Infinity"));
}

XL_INLINE char *put_value(char *out, const struct xl_field *field, bool json)
{
    switch (field->type) {
    case XL_FIELD_INT:
        return xl_put_signed(out, field->integer);
    case XL_FIELD_UINT:
        return xl_put_unsigned(out, field->natural);
    case XL_FIELD_DOUBLE:
        return put_double(out, field->real, json);
    case XL_FIELD_BOOL:
        return field->integer ? xl_put(out, XL_SPAN("true")) : xl_put(out, XL_SPAN("false"));
    case XL_FIELD_STRING:
        return json ? put_json_string(out, field->text) : put_word(out, field->text);
    case XL_FIELD_CUT:
        return put_quoted(out, field->text, true, json ? XL_ESCAPE_JSON : XL_ESCAPE_QUOTED);
    case XL_FIELD_ERRNO:
        return put_error(out, (int)field->integer, json);
    case XL_FIELD_NULL:
        break;
    }
    return xl_put(out, XL_SPAN("null"));
}

struct xl_span xl_value_text(const struct xl_field *field, char room[XL_VALUE_ROOM])
{
    _Static_assert(XL_VALUE_ROOM >= XL_MAX((int)XL_REAL_ROOM, (int)XL_ERROR_SPARE), "each fits");
    if (field->type == XL_FIELD_STRING || field->type == XL_FIELD_CUT)
        return field->text;
    if (field->type == XL_FIELD_ERRNO)
        return xl_describe_error((int)field->integer, room);
    return xl_span_between(room, put_value(room, field, false));
}

char *xl_put_text_fields(char *out, struct xl_span fields)
{
    for (struct xl_field field = {0}; xl_fields_next(&fields, &field);) {
        *out++ = ' ';
        out = put_word(out, field.key);
        *out++ = '=';
        out = put_value(out, &field, false);
    }
    return out;
}

/* Adds a key to the filter, and tells whether it may have been there. Reads 8 bytes at least. */
XL_INLINE bool note_key(struct xl_keys *keys, struct xl_span key)
{
    static const uint8_t masks[16] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
    uint64_t first;
    uint64_t other;
    xl_read_ahead(&first, key.data, sizeof first, key.size);
    if (key.size <= sizeof first) {
        memcpy(&other, masks + sizeof first - key.size, sizeof other);
        first &= other;
    } else {
        memcpy(&other, key.data + key.size - sizeof other, sizeof other);
        first += other * 3;
    }
    const uint64_t hash = (first ^ first >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t bits = UINT64_C(1) << (hash >> 56 & 63) | UINT64_C(1) << (hash >> 50 & 63);
    uint64_t *const word = &keys->words[hash >> 62];
    const bool known = (*word & bits) == bits;
    *word |= bits;
    return known;
}

struct xl_keys xl_own_keys(const struct xl_json_names *names)
{
    struct xl_keys keys = {.logger = names->of[XL_JSON_LOGGER]};
    for (size_t i = 0; i <= XL_JSON_MESSAGE; i++)
        note_key(&keys, xl_span_of(names->of[i]));
    return keys;
}

/*
 * Whether `member`, a comma and a key in quotes, is in the object already. No quote inside a
 * string follows a comma, so a plain search will do for all keys but the first.
 */
static bool is_taken(const char *object, struct xl_span member, const struct xl_keys *keys)
{
    const struct xl_span quoted = xl_span_after(member, 1);
    const char *const first = (const char *)memchr(object, '{', (size_t)(member.data - object)) + 1;
    if (xl_span_equal((struct xl_span){quoted.data + 1, quoted.size - 2},
                      xl_span_of(keys->logger)) ||
        memcmp(first, quoted.data, quoted.size) == 0)
        return true;
    for (const char *at = first; at < member.data; at++) {
        if (*at == ',' && memcmp(at, member.data, member.size) == 0)
            return true;
    }
    return false;
}

/* Writes a key that has escapes or may be a duplicate, after the comma at `comma`. */
static XL_NOINLINE char *put_unique_key(char *comma, struct xl_span key, const char *object,
                                        struct xl_keys *keys)
{
    char *end = put_quoted(comma + 1, key, false, XL_ESCAPE_JSON);
    char *const suffix = end - 1;
    for (size_t number = 2; is_taken(object, xl_span_between(comma, end), keys);) {
        *suffix = '_';
        end = xl_put_unsigned(suffix + 1, number);
        *end++ = '"';
        /* Past a few duplicates it jumps to a number that is likely free, to bound the searches. */
        number = number == 9 ? (size_t)(comma - object) : number + 1;
        /* The filter does not know the new key, so it can vouch for no later one. */
        memset(keys->words, 0xff, sizeof keys->words);
    }
    return end;
}

char *xl_put_json_fields(char *out, struct xl_span fields, const char *object, struct xl_keys *keys)
{
    for (struct xl_field field = {0}; xl_fields_next(&fields, &field);) {
        const struct xl_span key = field.key;
        xl_put(out, XL_SPAN(",\""));
        if (XL_LIKELY(!note_key(keys, key) && xl_copy_if_plain(out + 2, key, XL_STOP_QUOTES))) {
            out = xl_put(out + 2 + key.size, XL_SPAN("\":"));
        } else {
            out = put_unique_key(out, key, object, keys);
            *out++ = ':';
        }
        out = put_value(out, &field, true);
    }
    return out;
}

static char *store_key(char *out, enum xl_field_type type, struct xl_span key)
{
    *out++ = (char)type;
    *out++ = (char)key.size;
    return xl_put(out, key);
}

char *xl_store_number(char *out, struct xl_span key, uint64_t value)
{
    return mempcpy(store_key(out, XL_FIELD_UINT, key), &value, sizeof value);
}

char *xl_store_string(char *out, struct xl_span key, struct xl_span text)
{
    const uint32_t size = (uint32_t)text.size;
    return xl_put(mempcpy(store_key(out, XL_FIELD_STRING, key), &size, sizeof size), text);
}
