#include "buffer/fields.h"

#include "text/utf8.h"

_Static_assert((int)XL_FIELD_INT == CROSSLOG_TYPE_INT_ &&
                   (int)XL_FIELD_UINT == CROSSLOG_TYPE_UINT_ &&
                   (int)XL_FIELD_DOUBLE == CROSSLOG_TYPE_DOUBLE_ &&
                   (int)XL_FIELD_BOOL == CROSSLOG_TYPE_BOOL_ &&
                   (int)XL_FIELD_STRING == CROSSLOG_TYPE_STRING_ &&
                   (int)XL_FIELD_ERRNO == CROSSLOG_TYPE_ERRNO_,
               "a field is stored under its public type");

enum { PREFIX_SIZE = 2 };

XL_INLINE bool is_string(const struct crosslog_field *field)
{
    return field->type_ == CROSSLOG_TYPE_STRING_;
}

XL_INLINE size_t key_size(const struct crosslog_field *field)
{
    if (XL_LIKELY(field->key_length_ <= UINT8_MAX))
        return field->key_length_;
    return xl_utf8_cut((struct xl_span){field->key_, field->key_length_}, UINT8_MAX);
}

/* With strings cut at `longest`. */
XL_INLINE size_t stored_size(const struct crosslog_field *field, size_t longest)
{
    size_t value = sizeof(uint64_t);
    if (is_string(field))
        value = field->value_.text_ ? sizeof(uint32_t) + XL_MIN(field->length_, longest) : 0;
    return PREFIX_SIZE + key_size(field) + value;
}

XL_INLINE char *store(char *out, const struct crosslog_field *field, size_t longest)
{
    char *const type = out;
    const size_t key = key_size(field);
    out[0] = (char)field->type_;
    out[1] = (char)key;
    out = xl_copy(out + PREFIX_SIZE, field->key_, key);
    if (!is_string(field))
        return xl_copy(out, &field->value_.unsigned_, sizeof(uint64_t));
    if (!field->value_.text_) {
        *type = XL_FIELD_NULL;
        return out;
    }
    uint32_t size = (uint32_t)field->length_;
    if (field->length_ > longest) {
        size =
            (uint32_t)xl_utf8_cut((struct xl_span){field->value_.text_, field->length_}, longest);
        *type = XL_FIELD_CUT;
    }
    return xl_copy(xl_copy(out, &size, sizeof size), field->value_.text_, size);
}

char *xl_fields_try(char *out, const char *limit, const struct crosslog_field *list)
{
    for (; list->type_ != CROSSLOG_TYPE_END_; list++) {
        if (XL_UNLIKELY(stored_size(list, UINT32_MAX) > (size_t)(limit - out)))
            return NULL;
        out = store(out, list, SIZE_MAX);
    }
    return out;
}

static size_t list_size(const struct crosslog_field *list, size_t longest)
{
    size_t size = 0;
    for (; list->type_ != CROSSLOG_TYPE_END_; list++)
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
    for (; list->type_ != CROSSLOG_TYPE_END_; list++) {
        if (stored_size(list, longest) <= room - used)
            used = (size_t)(store(out + used, list, longest) - out);
        else
            *incomplete = true;
    }
    return used;
}

bool xl_fields_check(struct xl_span fields)
{
    while (fields.size > 0) {
        const uint8_t type = (uint8_t)fields.data[0];
        if (fields.size < PREFIX_SIZE || type < XL_FIELD_INT || type > XL_FIELD_CUT)
            return false;
        size_t size = PREFIX_SIZE + (size_t)(uint8_t)fields.data[1];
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
