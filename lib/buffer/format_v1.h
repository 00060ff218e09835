/*
 * What a page holds. Pages describe themselves, and point at nothing but call sites by
 * number, so that a spool file can be read without its program. This is the spool's
 * format too: it is frozen, in the machine's byte order, and docs/spool-format.md has it.
 *
 *     page:    header | ORIGIN record | record | record | ... | unused
 *     record:  header | payload, unaligned
 */
#pragma once

#include "os/base.h"

enum { XL_PAGE_SIZE = 4096, XL_SLOT_SIZE = 1024, XL_SLOTS = 1024 };

/*
 * The marks are offsets into `records`, with done <= staged <= committed. An emergency
 * slot is a short page that holds one line.
 */
struct xl_page {
    uint64_t sequence;          /* a lane's pages, and the slots, are in this order */
    uint16_t lane;              /* XL_EMERGENCY_LANE in a slot */
    _Atomic uint16_t committed; /* published by the caller; 0 in a free page */
    _Atomic uint16_t staged;    /* encoded into a sealed batch */
    _Atomic uint16_t done;      /* written */
    char records[];
};

enum { XL_PAGE_ROOM = XL_PAGE_SIZE - sizeof(struct xl_page), XL_EMERGENCY_LANE = UINT16_MAX };

struct __attribute__((packed)) xl_record {
    uint32_t ticks; /* since the `base` of the latest ORIGIN record */
    uint16_t site;  /* an xl_record_kind, or the number of a call site */
    uint16_t size;  /* with this header; and the flag below */
};

/* The line is below the root level, and goes only to sinks with a level of their own. */
enum { XL_RECORD_BELOW_ROOT = 0x8000, XL_RECORD_SIZE_MASK = 0x1fff };

enum xl_record_kind {
    /* Who logs the records that follow: xl_origin_header | thread name | context fields. */
    XL_RECORD_ORIGIN,
    /*
     * A TEXT payload that is larger than a page comes in parts, one in each of the lane's next
     * pages, straight after the ORIGIN. The line counts as staged or done once its first part is.
     */
    XL_RECORD_MIDDLE_PART,
    XL_RECORD_LAST_PART,
    XL_RECORD_FIRST_PART,
    /* A finished line: xl_text_header | logger | file | function | fields | message. */
    XL_RECORD_TEXT,
    /* The arguments of a site's format; with XL_SITE_FIELDS, after a uint16_t size and fields. */
    XL_FIRST_SITE,
};

enum { XL_THREAD_NAME_MAX = 31, XL_CONTEXT_MAX = 512 };

struct __attribute__((packed)) xl_origin_header {
    uint64_t base;
    uint32_t thread;
    uint8_t name_size;
};

enum { XL_TEXT_CUT = 1, XL_TEXT_FROM_CALLBACK = 2 };

struct __attribute__((packed)) xl_text_header {
    uint32_t line;
    uint32_t fields_size;
    uint8_t level;
    uint8_t flags;
    uint8_t logger_size;
    uint8_t file_size;
    uint8_t function_size;
};

/* A field is: a byte for its type | a byte for the key's size | key | value. */
enum xl_field_type {
    XL_FIELD_INT = 1, /* 8 bytes */
    XL_FIELD_UINT,    /* 8 bytes */
    XL_FIELD_DOUBLE,  /* 8 bytes */
    XL_FIELD_BOOL,    /* 8 bytes, zero for false */
    XL_FIELD_STRING,  /* a uint32_t size, then the bytes */
    XL_FIELD_ERRNO,   /* 8 bytes, signed */
    XL_FIELD_NULL,    /* no value: a null string */
    XL_FIELD_CUT,     /* as STRING, but its end did not fit */
};

/*
 * The catalog lists the call sites, numbered from XL_FIRST_SITE, each as:
 * xl_site_header | logger | file | function | format.
 */
enum { XL_CATALOG_SIZE = 1 << 20, XL_SITE_FIELDS = 1 };

struct __attribute__((packed)) xl_site_header {
    uint32_t line;
    uint16_t format_size;
    uint8_t level;
    uint8_t flags;
    uint8_t logger_size;
    uint8_t file_size;
    uint8_t function_size;
};

struct xl_catalog {
    _Atomic uint32_t size; /* of the whole entries */
    char entries[XL_CATALOG_SIZE - sizeof(uint32_t)];
};
