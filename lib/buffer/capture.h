/* Copying a call's fields and printf arguments, as its site lists them. */
#pragma once

#include <stdarg.h>
#include <string.h>

#include "buffer/sites.h"
#include "os/base.h"

/* The bytes that are stored of a string. */
XL_INLINE size_t xl_string_size(const char *text)
{
    return XL_LIKELY(text) ? strlen(text) : 0;
}

XL_INLINE char *xl_capture_string(char *out, const char *text, size_t size)
{
    const uint16_t length = text ? (uint16_t)size : (uint16_t)XL_NULL_STRING;
    return xl_copy(xl_copy(out, &length, sizeof length), text, size);
}

/* Writes the payload of a site's record, and consumes `values`. Returns its end, or NULL. */
char *xl_capture(char *out, const char *limit, const struct xl_site *site,
                 const struct crosslog_field *fields, va_list values);
