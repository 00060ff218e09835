/*
 * Stored fields as text or as JSON. Each one is led by its separator, a space or a comma. The
 * fields need XL_READ_SLACK after them. All of it is signal-safe.
 */
#pragma once

#include "os/base.h"

/* The most bytes of output for one stored byte, and the room needed beyond that. */
enum { XL_FIELDS_GROWTH = 9, XL_FIELDS_SLACK = 128 };

char *xl_put_text_fields(char *out, struct xl_span fields);

/* A Bloom filter of the keys in one JSON object, which spares most keys a search. */
struct xl_keys {
    uint64_t words[4];
};

/* The keys that the object has, or may have, of its own. */
struct xl_keys xl_own_keys(void);

/*
 * Adds members to the object that starts at `object` and so far ends at `out`. A key that is
 * taken gets a number: the second `id` is `id_2`.
 */
char *xl_put_json_fields(char *out, struct xl_span fields, const char *object,
                         struct xl_keys *keys);

/* These make stored fields, for what the library itself shows as a field. */
char *xl_store_number(char *out, struct xl_span key, uint64_t value);
char *xl_store_string(char *out, struct xl_span key, struct xl_span text);
