#include "buffer/fields.h"

#include "text/utf8.h"

_Static_assert((int)XL_FIELD_INT == CROSSLOG_TYPE_INT_ &&
                   (int)XL_FIELD_UINT == CROSSLOG_TYPE_UINT_ &&
                   (int)XL_FIELD_DOUBLE == CROSSLOG_TYPE_DOUBLE_ &&
                   (int)XL_FIELD_BOOL == CROSSLOG_TYPE_BOOL_ &&
                   (int)XL_FIELD_STRING == CROSSLOG_TYPE_STRING_ &&
                   (int)XL_FIELD_ERRNO == CROSSLOG_TYPE_ERRNO_,
               "a field is stored under its public type");

struct xl_span xl_key_of(const struct crosslog_field *field, char room[XL_FIELD_HEAD_SIZE])
{
    if (xl_near_key_size(field) != CROSSLOG_FAR_KEY_) {
        xl_put_field_head(room, field);
        return (struct xl_span){room + XL_FIELD_PREFIX_SIZE, xl_near_key_size(field)};
    }
    struct xl_span key = {field->key_.far_ ? field->key_.far_ : "", (size_t)(field->head_ >> 16)};
    if (XL_UNLIKELY(key.size > UINT8_MAX))
        key.size = xl_utf8_cut(key, UINT8_MAX);
    return key;
}

/* The size of a value, with a string cut at `longest`. */
XL_INLINE size_t value_size(uint8_t type, struct xl_span text, size_t longest)
{
    if (type != CROSSLOG_TYPE_STRING_)
        return sizeof(uint64_t);
    return text.data ? sizeof(uint32_t) + XL_MIN(text.size, longest) : 0;
}

XL_INLINE struct xl_span text_of(const struct crosslog_field *field)
{
    return (struct xl_span){field->value_.text_, field->length_};
}

static size_t stored_size(const struct crosslog_field *field, size_t longest)
{
    char room[XL_FIELD_HEAD_SIZE];
    return XL_FIELD_PREFIX_SIZE + xl_key_of(field, room).size +
           value_size(xl_type_of(field), text_of(field), longest);
}

char *xl_field_store(char *out, const char *limit, const struct crosslog_field *field,
                     size_t longest)
{
    char room[XL_FIELD_HEAD_SIZE];
    const struct xl_span key = xl_key_of(field, room);
    const struct xl_span text = text_of(field);
    const uint8_t type = xl_type_of(field);
    if (XL_FIELD_PREFIX_SIZE + key.size + value_size(type, text, longest) > (size_t)(limit - out))
        return NULL;
    char *const start = out;
    start[0] = (char)type;
    start[1] = (char)key.size;
    out = xl_copy(out + XL_FIELD_PREFIX_SIZE, key.data, key.size);
    if (type != CROSSLOG_TYPE_STRING_)
        return xl_copy(out, &field->value_.unsigned_, sizeof(uint64_t));
    if (!text.data) {
        start[0] = XL_FIELD_NULL;
        return out;
    }
    uint32_t size = (uint32_t)text.size;
    if (text.size > longest) {
        size = (uint32_t)xl_utf8_cut(text, longest);
        start[0] = XL_FIELD_CUT;
    }
    return xl_copy(xl_copy(out, &size, sizeof size), text.data, size);
}

static size_t list_size(const struct crosslog_field *list, size_t longest)
{
    size_t size = 0;
    for (; xl_type_of(list) != CROSSLOG_TYPE_END_; list++)
        size += stored_size(list, longest);
    return size;
}

size_t xl_fields_size(const struct crosslog_field *list)
{
    return list_size(list, UINT32_MAX);
}

/* The greatest length that strings can keep, so that one huge value does not crowd out the rest. */
static size_t fair_length(const struct crosslog_field *list, size_t room)
{
    size_t low = 0;
    size_t high = room;
    if (list_size(list, high) <= room)
        return high;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        *(list_size(list, middle) <= room ? &low : &high) = middle;
    }
    return low;
}

size_t xl_fields_store(char *out, size_t room, const struct crosslog_field *list, bool *incomplete)
{
    const size_t longest = fair_length(list, room);
    size_t used = 0;
    for (; xl_type_of(list) != CROSSLOG_TYPE_END_; list++) {
        const char *const end = xl_field_store(out + used, out + room, list, longest);
        if (end)
            used = (size_t)(end - out);
        else
            *incomplete = true;
    }
    return used;
}

bool xl_fields_check(struct xl_span fields)
{
    while (fields.size > 0) {
        const uint8_t type = (uint8_t)fields.data[0];
        if (fields.size < XL_FIELD_PREFIX_SIZE || type < XL_FIELD_INT || type > XL_FIELD_CUT)
            return false;
        size_t size = XL_FIELD_PREFIX_SIZE + (size_t)(uint8_t)fields.data[1];
        if (type == XL_FIELD_STRING || type == XL_FIELD_CUT) {
            uint32_t length;
            if (size + sizeof length > fields.size)
                return false;
            memcpy(&length, fields.data + size, sizeof length);
            size += sizeof length + length;
        } else if (type != XL_FIELD_NULL) {
            size += sizeof(uint64_t);
        }
        if (size > fields.size)
            return false;
        fields = (struct xl_span){fields.data + size, fields.size - size};
    }
    return true;
}
