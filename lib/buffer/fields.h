/* Fields in their stored form: see xl_field_type. All of it is signal-safe. */
#pragma once

#include <crosslog.h>

#include "buffer/format_v1.h"

struct xl_field {
    enum xl_field_type type;
    struct xl_span key;
    union {
        int64_t integer; /* INT, BOOL, ERRNO */
        uint64_t natural;
        double real;
        struct xl_span text; /* STRING, CUT */
    };
};

/* Takes the first field off `fields`, which must be well-formed. False when none is left. */
XL_INLINE bool xl_fields_next(struct xl_span *fields, struct xl_field *field)
{
    if (fields->size == 0)
        return false;
    const char *at = fields->data;
    field->type = (enum xl_field_type)(uint8_t)at[0];
    field->key = (struct xl_span){at + 2, (uint8_t)at[1]};
    at += 2 + field->key.size;
    if (field->type == XL_FIELD_STRING || field->type == XL_FIELD_CUT) {
        uint32_t size;
        memcpy(&size, at, sizeof size);
        field->text = (struct xl_span){at + sizeof size, size};
        at += sizeof size + size;
    } else if (field->type != XL_FIELD_NULL) {
        memcpy(&field->natural, at, sizeof field->natural);
        at += sizeof field->natural;
    }
    fields->size -= (size_t)(at - fields->data);
    fields->data = at;
    return true;
}

/* Whether untrusted bytes are well-formed fields. */
bool xl_fields_check(struct xl_span fields);

/* Stores a list, up to its END, if all of it fits before `limit`. Returns the end, or NULL. */
char *xl_fields_try(char *out, const char *limit, const struct crosslog_field *list);

/* The bytes that a list of fields takes when nothing is cut. */
size_t xl_fields_size(const struct crosslog_field *list);

/*
 * Stores a list in `room` bytes, and returns how many it took. When they do not all fit, the
 * longest strings are cut; fields that still do not fit are left out, with `*incomplete` set.
 */
size_t xl_fields_store(char *out, size_t room, const struct crosslog_field *list, bool *incomplete);
